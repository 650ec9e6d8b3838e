"""Moving through time, by the URL and by the keyboard, and following a live store."""

import re
from pathlib import Path
from typing import Any

from conftest import (
    STUDIO_DAY,
    Serve,
    changes_of,
    cortexel,
    expect_memory_counts,
    expect_totals,
    figure,
    open_view,
    press,
    settle,
    visit,
)
from playwright.sync_api import Locator, Page, Route, expect


def position(page: Page) -> Locator:
    return page.get_by_role("spinbutton", name="Input")


def test_a_past_input_shows_the_run_that_stopped_there(page: Page, studio: str, day: Any) -> None:
    visit(page, studio)
    moment = next(it for it in changes_of(day) if any(c["to"] == "orange" for c in it["changes"]))
    page.locator(".row", has_text=moment["prompt"][:40]).click()
    settle(page)
    page.locator(".heading .jump").click()
    expect(page.locator(".input")).to_contain_text(moment["prompt"][:40])

    # `--until` takes every input of that second, so go to the last of them.
    second = page.locator(".input time").inner_text()
    while page.locator(".input time").inner_text() == second:
        press(page, ".")
    press(page, ",")
    until = cortexel("run", STUDIO_DAY, "--until", moment["time"])
    assert until["exchanges"] < day["exchanges"]
    expect_totals(page, until)
    open_view(page, "Memories")
    expect_memory_counts(page, until["memories"])
    page.get_by_role("button", name="To the end").click()
    expect_memory_counts(page, day["memories"])


def test_play_advances_and_ends_at_the_present(page: Page, studio: str) -> None:
    visit(page, studio)
    press(page, ",", ",", ",")
    last = position(page).get_attribute("max")
    assert last and position(page).input_value() == str(int(last) - 3)
    page.get_by_role("button", name="Play").click()
    expect(page.get_by_role("button", name="End", exact=True)).to_be_visible()
    expect(page.locator(".input")).to_contain_text(f"Input {last}")
    expect(page.get_by_role("button", name="Play")).to_be_visible()


def test_a_slow_seek_keeps_the_view_and_is_the_only_one(page: Page, studio: str, day: Any) -> None:
    visit(page, studio)
    held: list[Route] = []
    page.route(re.compile("/api/summary"), lambda route: held.append(route))
    for at in range(20, 80, 10):
        page.get_by_role("slider").fill(str(at))
    expect(page.get_by_role("progressbar")).to_be_visible()
    expect_totals(page, day)
    assert len(held) == 1
    with page.expect_request(re.compile("/api/summary")) as following:
        held[0].continue_()
    assert following.value.url.endswith("at=70")
    page.unroute_all()
    expect(page.locator(".input")).to_contain_text("Input 70")


def test_the_url_holds_everything_and_back_works(page: Page, studio: str) -> None:
    visit(page, studio)
    start = page.locator("main").inner_text()
    page.get_by_role("slider").fill("120")
    settle(page)
    press(page, "]", "+")
    url, shown = page.url, page.locator("#app").inner_text()
    assert all(f"{key}=" in url for key in ["at", "step", "id", "to"])
    open_view(page, "Entities")
    page.go_back()
    settle(page)
    assert (page.url, page.locator("#app").inner_text()) == (url, shown)
    page.reload()
    settle(page)
    assert page.locator("#app").inner_text() == shown
    for _ in range(3):
        page.go_back()
    settle(page)
    assert page.locator("main").inner_text() == start


def test_a_garbled_url_still_shows_something(page: Page, studio: str, day: Any) -> None:
    visit(page, studio, "view=nowhere&at=99999999&from=-1&to=x&id=nothing&offset=1e99")
    expect_totals(page, day)
    visit(page, studio, "view=timeline&stream=nothing")
    page.locator(".empty a").click()
    expect(page.locator(".plot")).to_be_visible()


def test_the_keyboard_reaches_everything(page: Page, studio: str, day: Any) -> None:
    visit(page, studio)
    press(page, "Tab")
    expect(page.locator(":focus")).to_have_css("outline-style", "solid")
    press(page, "]", "]")
    expect(page.locator(".detail blockquote")).to_have_text(changes_of(day)[1]["prompt"])
    press(page, "2", "j", "ArrowDown")
    expect(page.locator(".row").nth(1)).to_be_focused()
    expect(page.locator(".row").nth(1)).to_have_attribute("aria-current", "true")
    press(page, "Escape")
    expect(page.locator(".pane.chosen")).to_have_count(0)

    press(page, "/")
    page.keyboard.type("kettle 1")
    expect(page.locator(".row").first).to_contain_text("kettle")
    expect(page.get_by_role("searchbox")).to_have_value("kettle 1")
    press(page, "Escape", "f", ".", ".", "i")
    expect(position(page)).to_have_value("2")
    expect(page.locator(".drawer [aria-current='true']")).to_contain_text("input 2")

    press(page, "?")
    expect(page.get_by_role("dialog")).to_contain_text("Play or pause")
    press(page, "Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)


def test_the_theme_follows_the_system_until_it_is_switched(page: Page, studio: str) -> None:
    page.emulate_media(color_scheme="dark")
    visit(page, studio)
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    press(page, "t")
    page.reload()
    expect(page.locator("html")).to_have_css("color-scheme", "light")


def test_a_live_store_is_followed_gently(page: Page, serve: Serve, tmp_path: Path) -> None:
    cortexel("run", STUDIO_DAY, "--store", tmp_path)
    inspector = serve("--store", tmp_path)
    page.set_viewport_size({"width": 1360, "height": 500})
    page.clock.install()
    visit(page, inspector.url, "view=memories")
    row = page.locator(".row", has_text="Dailies are in")
    row.click()
    settle(page)
    page.locator(".detail blockquote").evaluate("it => getSelection().selectAllChildren(it)")
    top = row.evaluate("it => it.getBoundingClientRect().top")

    asked: list[str] = []
    page.on("request", lambda it: asked.append(it.url.split("/api/")[1].split("?")[0]))
    for _ in range(3):
        with page.expect_response(re.compile("/api/runs")):
            page.clock.run_for(1000)
    assert set(asked) == {"runs"}

    cortexel("remember", "The client wants more steam", "--store", tmp_path)
    expect(page.locator(".row").first).to_contain_text("more steam")
    expect(figure(page, "All")).to_have_text("12")
    expect(row).to_be_focused()
    assert abs(row.evaluate("it => it.getBoundingClientRect().top") - top) < 2
    assert page.evaluate("String(getSelection())").startswith("Dailies are in")

    page.evaluate("Object.defineProperty(document, 'hidden', {value: true, configurable: true})")
    settle(page)
    page.wait_for_timeout(100)
    asked.clear()
    page.clock.run_for(5000)
    page.wait_for_timeout(100)
    assert asked == []
    page.evaluate("delete document.hidden")

    inspector.close()
    expect(page.get_by_role("status")).to_contain_text("The inspector has closed")
    expect(row).to_be_visible()
