"""Turns, calls and the gate's decisions: live, in the past and in a report."""

import re
from collections.abc import Iterator
from pathlib import Path

import pytest
from conftest import fact, figure, settle, visit
from cortexel import Runtime
from playwright.sync_api import Locator, Page, expect

from tests.support.loopback_model import USAGE, LoopbackModel, say, use

MARKUP = "<img src=x onerror=alert(1)></script>"
KEY = "sk-ant-api03-" + "aB3dE6gH9" * 10


@pytest.fixture
def host(tmp_path: Path) -> Iterator[Runtime]:
    with Runtime.open(tmp_path / "store") as runtime:
        runtime.register_tool("render", lambda _: "rendered")
        runtime.register_tool("nudge", lambda _: "nudged", gate="review")
        runtime.register_tool("cook", lambda _: 1 / 0, gate="inform")
        runtime.register_tool(
            "arrange",
            lambda _, context: list(context.run_steps()),
            gate="inform",
            steps=lambda _: [("nudge", {}), ("nudge", {})],
        )
        yield runtime


def checks(page: Page) -> Locator:
    return fact(page, "Checks").locator(".flag")


def test_a_call_is_followed_from_waiting_to_its_record(page: Page, host: Runtime) -> None:
    call = host.submit_call("render", {"path": MARKUP})
    url = host.inspect().url
    visit(page, url, "view=agents")
    expect(figure(page, "Waiting")).to_have_text("1")
    expect(checks(page)).to_have_text(["pass", "waiting", "pass", "pass", "pass"])
    expect(fact(page, "To answer")).to_have_text(f"cortexel approve {call.id}")
    expect(page.locator(".detail blockquote")).to_contain_text(MARKUP)

    host.approve(call.id)
    expect(fact(page, "Status")).to_have_text("done")
    expect(checks(page)).to_have_text(["pass"] * 5)
    expect(fact(page, "Consent")).to_have_text("Approved")
    expect(fact(page, "Given by")).not_to_be_empty()
    expect(fact(page, "Hash")).to_have_text(re.compile("^[0-9a-f]{64}$"))

    fact(page, "Began").get_by_role("link").click()
    expect(fact(page, "Status")).to_have_text("awaiting approval")
    expect(fact(page, "Hash")).to_have_count(0)


def test_a_turn_shows_its_calls_nested(page: Page, host: Runtime) -> None:
    with LoopbackModel([use("arrange", {}), say(MARKUP)]) as model:
        settings = {"protocol": "openai", "base_url": f"{model.url}/v1", "name": "scripted"}
        host.configure({f"model.{name}": value for name, value in settings.items()})
        host.submit_turn("Tidy the lights").result(60)
    visit(page, host.inspect().url, "view=agents")
    expect(page.locator(".stage .row")).to_contain_text(f"{2 * sum(USAGE.values())} tokens")
    expect(fact(page, "Status")).to_have_text("complete")
    expect(page.locator(".detail blockquote")).to_have_text(["Tidy the lights", MARKUP])
    calls = page.locator(".detail [data-key='Calls'] li")
    expect(calls.get_by_role("link")).to_have_text(["arrange", "nudge", "nudge"])
    expect(calls.last).to_have_css("padding-left", "16px")
    calls.first.get_by_role("link").click()
    expect(fact(page, "Consent")).to_have_text("The person's own request")


def test_a_report_pages_through_calls_with_health_and_no_credential(
    page: Page, host: Runtime, tmp_path: Path
) -> None:
    for number in range(60):
        host.submit_call("cook", {"n": f"#{number}#"}, agent=MARKUP).wait()
    host.submit_call("render", {"note": KEY}, allowlist="strict").wait()
    report = tmp_path / "report.html"
    host.write_report(report)
    assert KEY[20:] not in report.read_text()

    for url in (report.as_uri(), host.inspect().url):
        visit(page, url, "view=agents")
        expect(figure(page, "Calls")).to_have_text("61")
        expect(figure(page, "Refused")).to_have_text("1")
        expect(checks(page).last).to_have_text("fail")
        expect(fact(page, "Refusal")).to_contain_text("allowlist")
        expect(fact(page, "Hash")).to_have_text(re.compile("^[0-9a-f]{64}$"))
        health = page.locator(".stage [data-key='Health']")
        expect(health.locator("li", has_text=MARKUP).first).to_contain_text("50 of the last 50")
        page.get_by_role("button", name="Next page").click()
        settle(page)
        expect(page.locator(".stage .row")).to_contain_text([f"#{n}#" for n in range(10, -1, -1)])
