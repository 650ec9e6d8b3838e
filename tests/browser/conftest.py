"""The `cortexel` binary, its inspector, and a real Chromium to look at it."""

import json
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest
from playwright.sync_api import Browser, Locator, Page, expect, sync_playwright

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "debug" / "cortexel"
STUDIO_DAY = ROOT / "scenes" / "studio_day.ron"
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "CORTEXEL_STORE"}
OFFLINE_FLAGS = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]

# Nothing is timed here, and the machine may be busy.
expect.set_options(timeout=30_000)


def cortexel(*arguments: object) -> Any:
    """Run a command, and return what it prints with `--json`."""
    command = [str(BINARY), *map(str, arguments), "--json"]
    done = subprocess.run(command, capture_output=True, env=ENVIRONMENT, check=False)
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(done.stdout)


def scene(folder: Path, script: str) -> Path:
    path = folder / "scene.ron"
    path.write_text(f'Scene(start: "2026-03-09T09:00:00Z", script: [{script}])')
    return path


@dataclass
class Inspector:
    process: subprocess.Popen[bytes]
    url: str

    @classmethod
    def start(cls, *arguments: object) -> "Inspector":
        command = [str(BINARY), "inspect", *map(str, arguments), "--no-open", "--json"]
        process = subprocess.Popen(command, stdout=subprocess.PIPE, env=ENVIRONMENT)
        assert process.stdout
        return cls(process, json.loads(process.stdout.readline())["url"])

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()


Serve = Callable[..., Inspector]


@pytest.fixture
def serve() -> Iterator[Serve]:
    started: list[Inspector] = []

    def start(*arguments: object) -> Inspector:
        started.append(Inspector.start(*arguments))
        return started[-1]

    yield start
    for inspector in started:
        if inspector.process.returncode is None:
            inspector.close()


@pytest.fixture(scope="session")
def studio() -> Iterator[str]:
    """The address of an inspector of the studio day."""
    inspector = Inspector.start(STUDIO_DAY)
    yield inspector.url
    inspector.close()


@pytest.fixture(scope="session")
def day() -> Any:
    """What `cortexel run` says of the studio day."""
    return cortexel("run", STUDIO_DAY, "--all")


@pytest.fixture(scope="session")
def browser() -> Iterator[Browser]:
    chromium = os.environ.get("CORTEXEL_CHROMIUM") or shutil.which("chromium")
    assert chromium, "install chromium, or set CORTEXEL_CHROMIUM to a Chrome or Chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE_FLAGS)


@pytest.fixture
def page(browser: Browser) -> Iterator[Page]:
    """A tab, whose test fails if a script throws or the page breaks its own policy."""
    page = browser.new_page(viewport={"width": 1360, "height": 860}, timezone_id="UTC")
    faults: list[str] = []
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda it: faults.append(it.text) if it.type == "error" else None)
    yield page
    page.close()
    # Asking for what does not exist yet is no fault.
    assert [it for it in faults if not it.startswith("Failed to load resource")] == []


def settle(page: Page) -> None:
    expect(page.locator("main")).to_have_attribute("aria-busy", "false")


def visit(page: Page, url: str, fragment: str = "") -> None:
    page.goto(f"{url}#{fragment}")
    settle(page)


def open_view(page: Page, name: str) -> None:
    page.get_by_role("navigation", name="Views").get_by_role("link", name=name).click()
    settle(page)


def press(page: Page, *keys: str) -> None:
    for key in keys:
        page.keyboard.press(key)
        settle(page)


def figure(within: Page | Locator, label: str) -> Locator:
    """The number on a tile or a filter."""
    return within.locator(f".stage [data-key='{label}'] b")


def fact(page: Page, name: str) -> Locator:
    return page.locator(f".detail .facts > [data-key='{name}'] > dd").first


def expect_memory_counts(within: Page | Locator, counts: dict[str, int]) -> None:
    for state, count in counts.items():
        expect(figure(within, state.split("_")[0].title())).to_have_text(str(count))


def expect_totals(within: Page | Locator, report: Any) -> None:
    labels = {"Exchanges": "exchanges", "Tool calls": "tool_calls", "Errors": "tool_errors"}
    for label, key in {**labels, "Sessions": "sessions", "Sleep passes": "sleep_passes"}.items():
        expect(figure(within, label)).to_have_text(str(report[key]))


def changes_of(report: Any) -> list[Any]:
    """The moments at which a level changed, in the first timeline of a report."""
    return [it for it in report["timelines"]["items"][0]["moments"] if it["changes"]]
