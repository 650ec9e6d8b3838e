"""Each view shows what the command line says."""

import re
from pathlib import Path
from typing import Any

import pytest
from conftest import (
    STUDIO_DAY,
    Serve,
    changes_of,
    cortexel,
    expect_memory_counts,
    expect_totals,
    fact,
    figure,
    open_view,
    scene,
    settle,
    visit,
)
from playwright.sync_api import Page, expect

VIEWS = ["Timeline", "Memories", "Systems", "Entities"]


def test_each_change_shows_its_rule_reason_and_prompt(page: Page, studio: str, day: Any) -> None:
    visit(page, studio)
    expect_totals(page, day)
    rows, moments = page.locator(".changes .row"), changes_of(day)
    expect(rows).to_have_count(len(moments))
    for place, moment in enumerate(reversed(moments)):
        rows.nth(place).click()
        settle(page)
        expect(page.locator(".cause code")).to_have_text([it["rule"] for it in moment["changes"]])
        for change in moment["changes"]:
            expect(page.locator(".detail")).to_contain_text(change["reason"])
        expect(page.locator(".detail")).to_contain_text(moment["prompt"] or "No text")


def test_a_click_on_a_lane_selects_the_step_under_it(page: Page, studio: str, day: Any) -> None:
    visit(page, studio)
    mark = page.locator(".plot [data-key='Burnout'] .tone-orange .line").first.bounding_box()
    assert mark
    page.mouse.click(mark["x"] + 5, mark["y"])
    changes = (change for moment in changes_of(day) for change in moment["changes"])
    orange = next(it for it in changes if it["to"] == "orange")
    expect(page.locator(".cause.tone-orange")).to_contain_text(orange["reason"])
    expect(page.locator(".cause.tone-orange")).to_contain_text(f"limit {orange['limits'][0]:.3f}")
    expect(page.locator(".detail [data-key='Advice']")).to_be_visible()


def test_a_lasting_burnout_leads_back_to_its_cause(
    page: Page, serve: Serve, tmp_path: Path
) -> None:
    crisis = scene(tmp_path, "Trajectories(count: 1, profiles: [crisis])")
    changes = (
        it for moment in changes_of(cortexel("run", crisis, "--all")) for it in moment["changes"]
    )
    cause = [it for it in changes if it["facet"] == "burnout"][-1]
    visit(page, serve(crisis).url)
    page.locator(".origin a").click()
    expect(page.locator(f".cause.tone-{cause['to']}")).to_contain_text(cause["reason"])


def test_a_wait_for_a_render_is_not_drawn_as_a_break(page: Page, studio: str) -> None:
    # She is away for lunch and in the afternoon; three long gaps of the morning are renders.
    visit(page, studio)
    expect(page.locator(".plot .break")).to_have_count(2)


def test_the_lanes_zoom_at_the_pointer_and_pan_with_a_drag(page: Page, studio: str) -> None:
    visit(page, studio)
    plot = page.locator(".plot").bounding_box()
    assert plot
    page.mouse.move(plot["x"] + 1, plot["y"] + 100)
    page.keyboard.down("Control")
    page.mouse.wheel(0, -100)
    page.keyboard.up("Control")
    expect(page.locator(".range")).to_have_text("Steps 1–19 of 26")
    page.mouse.move(plot["x"] + plot["width"] - 1, plot["y"] + 100)
    page.mouse.down()
    page.mouse.move(plot["x"], plot["y"] + 100, steps=5)
    page.mouse.up()
    expect(page.locator(".range")).to_have_text("Steps 8–26 of 26")
    expect(page.locator(".pane.chosen")).to_have_count(0)


def test_a_faded_memory_says_why(page: Page, studio: str, day: Any) -> None:
    visit(page, studio, "view=memories")
    expect_memory_counts(page, day["memories"])
    figure(page, "Archived").click()
    expect(page.locator(".row")).to_have_count(day["faded"]["total"])
    memory = day["faded"]["items"][-1]
    page.locator(".row", has_text=memory["payload"]).click()
    expect(page.locator(".detail blockquote")).to_have_text(memory["payload"])
    expect(fact(page, "Utility")).to_have_text(f"{memory['utility']:.3f}")
    expect(fact(page, "Layer")).to_have_text("cortex_working")
    expect(page.locator(".why")).to_contain_text("A sleep pass archived it")
    expect(page.locator(".curve")).to_contain_text("prune 0.1")
    expect(page.locator(".curve .change title").last).to_contain_text("Archived")


def test_a_deleted_memory_says_why(page: Page, serve: Serve, day: Any) -> None:
    deleting = (STUDIO_DAY, "--set", "memory.on_prune=delete")
    left = sum(cortexel("run", *deleting)["memories"].values())
    visit(page, serve(*deleting).url, "view=memories")
    figure(page, "Deleted").click()
    expect(page.locator(".row")).to_have_count(sum(day["memories"].values()) - left)
    expect(page.locator(".why")).to_contain_text("A sleep pass deleted it")


def test_a_search_explains_the_scores_of_recall(page: Page, serve: Serve, tmp_path: Path) -> None:
    cortexel("run", STUDIO_DAY, "--store", tmp_path)
    hits = cortexel("recall", "key sun", "--everywhere", "--store", tmp_path)
    visit(page, serve("--store", tmp_path).url, "view=memories")
    page.get_by_role("searchbox").fill("key sun")
    assert len(hits) > 1
    for place, hit in enumerate(hits):
        row = page.locator(".row").nth(place)
        expect(row).to_contain_text(f"score {hit['score']:.3f}")
        expect(row).to_contain_text(hit["payload"])
        for name in ["words", "neighbours", "meaning", "date"]:
            expect(row).to_contain_text(f"{name} {hit['explanation'][name]:.3f}")


def test_entities_are_paged_and_linked(page: Page, studio: str, day: Any) -> None:
    visit(page, studio, "view=entities")
    expect(figure(page, "Tool call")).to_have_text(str(day["tool_calls"]))
    expect(page.locator(".pager")).to_contain_text(f"of {figure(page, 'All').inner_text()}")
    first = page.locator(".row").first.inner_text()
    page.get_by_role("button", name="Next page").click()
    expect(page.locator(".pager")).to_contain_text("51–")
    assert page.locator(".row").first.inner_text() != first

    session = day["session_list"]["items"][0]
    figure(page, "Session").click()
    page.locator(f".row[data-key='{session['id']}']").click()
    expect(fact(page, "title")).to_have_text(session["title"])
    page.get_by_role("link", name=re.compile("List all")).first.click()
    settle(page)
    page.locator(".row").last.click()
    page.locator(f".detail [data-key='Points at'] a[title='{session['id']}']").click()
    expect(page.locator(".heading code")).to_have_text(session["id"])


def test_systems_show_their_runs_and_the_slowest(page: Page, studio: str, day: Any) -> None:
    with page.expect_response(re.compile("/api/systems")) as answer:
        visit(page, studio, "view=systems")
    systems = [it for it in answer.value.json()["systems"] if "Inputs" not in it["sets"]]
    expect(page.locator(".node b")).to_have_text([it["name"] for it in systems])
    slowest = max(systems, key=lambda it: it["total"])["name"]
    expect(page.locator(".node.slowest b")).to_have_text(slowest)
    expect(page.locator(".costs td").first).to_have_text(slowest)

    system = next(it for it in systems if it["sets"][:1] == ["Sleep"] and it["writes"])
    page.locator(f".node[title='{system['name']}']").click()
    expect(page.locator(".detail [data-key='Writes'] code")).to_have_text(system["writes"])
    expect(page.locator(".detail [data-key='Runs'] b")).to_have_text(str(day["sleep_passes"]))


def test_two_runs_stand_side_by_side(page: Page, serve: Serve, day: Any) -> None:
    setting = "memory.half_life_seconds=3600"
    visit(page, serve(STUDIO_DAY, "--set-b", setting).url, "view=memories")
    other = cortexel("run", STUDIO_DAY, "--set", setting)
    assert other["memories"] != day["memories"]
    expect_memory_counts(page.locator(".pane").first, day["memories"])
    expect_memory_counts(page.locator(".pane").last, other["memories"])

    open_view(page, "Differences")
    diff = cortexel("diff", STUDIO_DAY, "--set-b", setting)
    states = page.locator("[data-key='memory.state'] tbody tr")
    for item in diff["ends"]["memory.state"]["items"]:
        cells = states.filter(has=page.locator(f"[title='{item['id']}']")).locator("td")
        expect(cells).to_contain_text([item["fields"][0]["a"], item["fields"][0]["b"]])

    parting = diff["parting"]["input"][0]["number"]
    for at, count in [(parting - 1, 0), (parting, 3)]:
        page.get_by_label("Position of run A").fill(str(at))
        settle(page)
        expect(page.get_by_label("Input of run B")).to_have_value(str(at))
        expect(states).to_have_count(count)


def test_a_store_under_two_settings_is_level_at_each_input(
    page: Page, serve: Serve, tmp_path: Path
) -> None:
    for number in range(3):
        cortexel("remember", f"note {number}", "--store", tmp_path)
    url = serve("--store", tmp_path, "--set-b", "recall.utility_weight=0.5").url
    visit(page, url, "view=memories&at=2")
    for pane in page.locator(".pane").first, page.locator(".pane").last:
        expect(pane.locator(".row")).to_have_count(2)


def test_forgotten_text_leaves_a_page_that_shows_the_past(
    page: Page, serve: Serve, tmp_path: Path
) -> None:
    secret = cortexel("remember", "a secret", "--store", tmp_path)["id"]
    cortexel("remember", "a note", "--store", tmp_path)
    visit(page, serve("--store", tmp_path).url, "view=memories&at=1")
    expect(page.locator("body")).to_contain_text("a secret")
    cortexel("forget", secret, "--store", tmp_path)
    expect(page.locator("body")).not_to_contain_text("a secret")


def test_an_empty_store_says_what_to_do(page: Page, serve: Serve, tmp_path: Path) -> None:
    cortexel("run", scene(tmp_path, ""), "--store", tmp_path / "store")
    visit(page, serve("--store", tmp_path / "store").url)
    expect(page.locator(".empty")).to_contain_text("cortexel mcp")
    open_view(page, "Memories")
    expect(page.locator(".empty")).to_contain_text("cortexel remember")


@pytest.mark.parametrize(("width", "fragment"), [(360, ""), (1360, "compact")])
def test_the_compact_layout_fits(page: Page, studio: str, width: int, fragment: str) -> None:
    page.set_viewport_size({"width": width, "height": 700})
    visit(page, studio, fragment)
    overflowing = "all => all.filter(it => it.scrollWidth > it.clientWidth).map(it => it.className)"
    for view in VIEWS:
        open_view(page, view)
        expect(page.locator("html")).to_have_class(re.compile("compact"))
        page.locator(".row, .node").first.click()
        settle(page)
        expect(page.locator(".detail")).to_be_in_viewport()
        parts = page.locator(".top, .tabs, .stage, .detail, footer")
        assert parts.evaluate_all(overflowing) == [], view
        expect(page.get_by_text("not a diagnosis")).to_be_in_viewport()
