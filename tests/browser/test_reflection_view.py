"""What the reflection systems concluded: live, in the past and in a report."""

import json
from pathlib import Path

import pytest
from conftest import ROOT, Serve, cortexel, figure, open_view, settle, visit
from playwright.sync_api import Locator, Page, expect

SCENES = ROOT / "scenes" / "reflection"
PARTS = ["associations", "facts", "claims", "patterns", "profile"]
MARKUP = "<img src=x onerror=alert(1)></script>"
KEY = "sk-ant-api03-" + "aB3dE6gH9" * 10


def section(page: Page, title: str) -> Locator:
    return page.locator(f".stage section[data-key='{title}']")


def lines(page: Page, title: str) -> Locator:
    return section(page, title).locator("li")


def show(page: Page, url: str, part: str) -> None:
    visit(page, url, f"view=reflection&kind={part}")


def test_links_and_merges_lead_to_their_memories(page: Page, serve: Serve) -> None:
    visit(page, serve(SCENES / "association.ron").url)
    open_view(page, "Reflection")
    expect(figure(page, "Merged")).to_have_text("1")
    expect(lines(page, "Merges").get_by_role("link")).to_contain_text(["frame 240"] * 2)
    lines(page, "Strongest links").get_by_role("link", name="Raise substeps").click()
    expect(page.locator(".detail blockquote")).to_have_text(
        "Raise substeps to 4 and clamp velocity"
    )


def test_facts_show_who_won_now_and_at_a_past_input(page: Page, serve: Serve) -> None:
    url = serve(SCENES / "composition.ron").url
    show(page, url, "facts")
    expect(figure(page, "Conflicts")).to_have_text("3")
    fps = lines(page, "Resolved facts").filter(has_text="fps")
    expect(fps.locator("b")).to_have_text("25")
    expect(fps.locator("p")).to_have_text(
        ["From show bible (inherits)", "Overrides 24 from studio defaults (specializes)"]
    )
    expect(lines(page, "Resolved facts").filter(has_text="denoiser")).to_contain_text("blocked")
    root = section(page, "Merkle root").locator("code")
    latest = root.inner_text()

    fps.get_by_role("link", name="show bible").click()
    page.locator(".detail a.jump").click()
    open_view(page, "Reflection")
    page.get_by_role("navigation", name="Parts").get_by_role("link", name="Facts").click()
    expect(figure(page, "Conflicts")).to_have_text("0")
    expect(fps.locator("p")).to_have_text(["From show bible (inherits)"])
    expect(root).not_to_have_text(latest)


def test_verdicts_move_trust_and_make_reflexes(page: Page, serve: Serve) -> None:
    show(page, serve(SCENES / "verification.ron").url, "claims")
    expect(lines(page, "Newest claims").locator(".flag").first).to_have_text("rejected")
    expect(lines(page, "Newest claims")).to_contain_text(["the practical lamp", "5600 K"])
    expect(lines(page, "Reflexes")).to_contain_text(["How warm is the rim light?"])
    expect(figure(page, "Verified")).to_have_text("1")
    expect(figure(page, "Refuted")).to_have_text("1")


def test_a_pattern_has_its_evidence_and_its_inquiry(page: Page, serve: Serve) -> None:
    show(page, serve(SCENES / "inquiry.ron").url, "patterns")
    expect(lines(page, "Inquiries").locator(".flag")).to_have_text(["accepted"])
    pattern = lines(page, "Patterns found").filter(has_text="confirmed")
    expect(pattern).to_contain_text("higher in the evening")
    expect(pattern).to_contain_text("the hours already worked")
    pattern.get_by_role("link").first.click()
    expect(page.locator(".detail h2")).to_have_text("Observation")


def test_the_profile_shows_the_thresholds_in_force(page: Page, serve: Serve) -> None:
    source = SCENES / "profile.ron"
    show(page, serve(source).url, "profile")
    expect(lines(page, "Advice to agents").filter(has_text="stay calm")).to_have_count(1)
    expect(lines(page, "Layers")).to_have_count(3)
    load = lines(page, "Thresholds").filter(has_text="Depleting load").locator("b")
    calibrated = float(load.inner_text())
    show(page, serve(source, "--set", "profile.enabled=false").url, "profile")
    expect(page.locator(".stage")).to_contain_text("switched off by profile.enabled")
    assert calibrated < float(load.inner_text())


def test_a_live_store_and_its_report_keep_words_as_text(
    page: Page, serve: Serve, tmp_path: Path
) -> None:
    store, report = tmp_path / "store", tmp_path / "report.html"
    cortexel("remember", "A start", "--store", store)
    url = serve("--store", store).url
    show(page, url, "claims")
    expect(section(page, "Safeguards")).to_contain_text("A safety or consent decision")
    cortexel("safeguard", "forbid", "delete", MARKUP, "--store", store)
    expect(lines(page, "Safeguards").get_by_role("link")).to_have_text(MARKUP)

    cortexel("inquiry", "boundaries", "--topic", MARKUP, "--store", store)
    # The second key lies across the place where a text is cut.
    for source, value in [(MARKUP, KEY), ("long", f"{'x' * 350} {KEY}")]:
        cortexel("fact", "set", MARKUP, "key", value, "--source", source, "--store", store)
    many = [{"subject": "s", "key": f"k{n}", "value": n, "source": "a"} for n in range(210)]
    (tmp_path / "many.jsonl").write_text("\n".join(map(json.dumps, many)))
    cortexel("fact", "load", tmp_path / "many.jsonl", "--store", store)
    cortexel("inspect", "--store", store, "--report", report)
    assert KEY[13:35] not in report.read_text()

    page.set_viewport_size({"width": 360, "height": 700})
    for address in (url, report.as_uri()):
        show(page, address, "facts")
        expect(lines(page, "Resolved facts")).to_have_count(200)
        expect(section(page, "Resolved facts")).to_contain_text("The first 200 of 211.")
        expect(lines(page, "Resolved facts").first).to_contain_text(f"{MARKUP} · key")
        show(page, address, "patterns")
        expect(lines(page, "Boundaries").get_by_role("link")).to_have_text(MARKUP)
        for part in PARTS:
            show(page, address, part)
            expect(page.locator(".stage img, .stage button, .stage input")).to_have_count(0)
            assert overflowing(page) == [], part


def overflowing(page: Page) -> object:
    too_wide = "all => all.filter(it => it.scrollWidth > it.clientWidth).map(it => it.className)"
    return page.locator(".top, .tabs, .stage").evaluate_all(too_wide)


@pytest.mark.parametrize("width", [360, 481, 641, 801])
def test_all_seven_tabs_fit(page: Page, serve: Serve, width: int) -> None:
    page.set_viewport_size({"width": width, "height": 700})
    visit(page, serve(SCENES / "composition.ron", "--set-b", "composition.enabled=false").url)
    page.keyboard.press("6")
    settle(page)
    expect(page.locator(".tabs a")).to_have_count(7)
    expect(page.locator(".tabs [aria-current='true']")).to_have_text("Reflection")
    assert overflowing(page) == []
