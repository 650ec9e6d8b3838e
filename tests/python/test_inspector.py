"""The inspector of an embedded runtime, and the command's trace."""

import json
import subprocess
import sys
from pathlib import Path
from urllib.error import URLError
from urllib.request import ProxyHandler, build_opener

import cortexel
import pytest

STUDIO_DAY = Path(__file__).parents[2] / "scenes" / "studio_day.ron"


def view(inspector, name, query=""):
    url = inspector.url.replace("/?", f"/api/{name}?{query}&")
    with build_opener(ProxyHandler({})).open(url) as answer:
        return json.load(answer)


@pytest.mark.parametrize(("history", "first"), [(False, 1), (True, 0)])
def test_an_embedded_runtime_is_served_until_it_is_closed(history, first):
    settings = {"memory.auto_sleep": False}
    with cortexel.Runtime.in_memory(settings=settings, history=history) as runtime:
        inspector = runtime.inspect()
        assert runtime.inspect().url == inspector.url
        runtime.deposit_many(["fog", "rim light"])
        (run,) = view(inspector, "runs")["runs"]
        assert (run["first"], run["last"]) == (first, 3)
        assert [it["payload"] for it in view(inspector, "memories", "at=2")["items"]] == ["fog"]
        assert view(inspector, "summary", "hash=1")["state_hash"] == runtime.state_hash()
    with pytest.raises(URLError):
        view(inspector, "runs")


def test_a_report_is_written_and_never_over_the_store(tmp_path):
    with cortexel.Runtime.open(tmp_path / "store") as runtime:
        runtime.deposit("The fog is cached")
        runtime.write_report(tmp_path / "report.html")
    assert "The fog is cached" in (tmp_path / "report.html").read_text("utf-8")
    with pytest.raises(cortexel.Error, match="not a report"):
        cortexel.Runtime.in_memory().write_report(tmp_path / "store" / "store.db")
    assert len(cortexel.Runtime.open(tmp_path / "store")) == 1


def test_the_command_traces_the_systems(tmp_path):
    trace = tmp_path / "trace.json"
    command = [sys.executable, "-m", "cortexel", "run", STUDIO_DAY, "--trace", trace]
    subprocess.run(command, check=True, capture_output=True)
    names = " ".join({event["name"] for event in json.loads(trace.read_text("utf-8"))})
    assert all(system in names for system in ["ingest", "burnout", "move_faded"])
