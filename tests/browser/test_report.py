"""The offline report, and other people's text in it and in the served page."""

import json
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
    open_view,
    press,
    scene,
    visit,
)
from playwright.sync_api import Page, expect

MARKUP = '</script><!--<img src=x><u id="stray">{script}</u>&amp;'
# Invented, and in two parts so that no scanner takes it for a real one.
CREDENTIAL = "ghp_" + "a1B2c3D4e5F6" * 3


def scene_saying(folder: Path, text: str) -> Path:
    quoted = json.dumps(text)
    steps = f"Session(name: {quoted}), Prompt(text: {quoted}), Remember(text: {quoted}),"
    return scene(folder, f"{steps} Tool(name: {quoted}, target: {quoted}, error: {quoted})")


def report_of(source: Path, folder: Path) -> Path:
    cortexel("run", source, "--report", folder / "report.html")
    return folder / "report.html"


def test_a_report_shows_every_view_and_asks_for_nothing(
    page: Page, tmp_path: Path, day: Any
) -> None:
    url, asked = report_of(STUDIO_DAY, tmp_path).as_uri(), []
    page.on("request", lambda it: asked.append(it.url))
    visit(page, url)
    expect_totals(page, day)
    expect(page.get_by_role("slider")).to_have_count(0)
    press(page, "]", "+")
    expect(page.locator(".cause")).to_contain_text(changes_of(day)[0]["changes"][0]["reason"])
    expect(page.locator(".range")).to_contain_text("of 26")

    open_view(page, "Memories")
    expect_memory_counts(page, day["memories"])
    page.get_by_role("searchbox").fill("BURNER kettle")
    expect(page.locator(".row")).to_have_count(1)
    expect(page.locator(".stage")).to_contain_text("A report filters by words")
    expect(page.locator(".curve")).to_be_visible()
    open_view(page, "Systems")
    expect(page.locator(".node.slowest")).to_be_visible()
    open_view(page, "Entities")
    expect(page.locator(".component").first).to_be_visible()
    assert asked == [url]


def test_a_report_says_where_a_list_was_cut(page: Page, tmp_path: Path) -> None:
    report = report_of(scene(tmp_path, "Memories(count: 700)"), tmp_path)
    visit(page, report.as_uri(), "view=memories")
    expect(page.locator(".pager")).to_contain_text("The report holds 600 of 700")


@pytest.mark.parametrize("form", ["served", "report"])
def test_markup_stays_text(page: Page, serve: Serve, tmp_path: Path, form: str) -> None:
    source = scene_saying(tmp_path, MARKUP)
    url = serve(source).url if form == "served" else report_of(source, tmp_path).as_uri()
    places = {
        "timeline": [".detail blockquote", ".detail .lines a", ".excerpt"],
        "memories": [".payload", ".detail blockquote"],
        "entities&kind=tool_call": [".row", ".component .text"],
    }
    for view, selectors in places.items():
        visit(page, url, f"view={view}&input=1")
        for selector in selectors:
            expect(page.locator(selector, has_text=MARKUP).first).to_be_visible()
        expect(page.locator("img, #stray")).to_have_count(0)


def test_a_report_leaves_out_a_credential(page: Page, serve: Serve, tmp_path: Path) -> None:
    source = scene_saying(tmp_path, f"push with {CREDENTIAL} please")
    visit(page, serve(source).url, "view=memories")
    expect(page.locator(".payload")).to_contain_text(CREDENTIAL)

    report = report_of(source, tmp_path)
    assert CREDENTIAL[:12] not in report.read_text()
    visit(page, report.as_uri(), "view=memories")
    expect(page.locator(".payload")).to_have_text("push with [redacted] please")
