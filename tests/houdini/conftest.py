"""Puts the doubles of Houdini's modules on the path, and gives each test a new Houdini."""

import json
import os
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
sys.path[:0] = [str(HERE / "double"), str(HERE.parent / "support")]

import cortexel
import hou
import proof
from cortexel import _native
from cortexel import houdini as plugin
from cortexel.houdini.pump import Pump
from cortexel.houdini.workspace import stand_in_for_the_job
from sessions import set_job


def pytest_collection_modifyitems(items):
    items.sort(key=lambda it: it.path.name == "test_tool_table.py")


@pytest.fixture(autouse=True)
def houdini(tmp_path):
    hou._control.reset()
    stand_in_for_the_job.cache_clear()
    hou.putenv("JOB", str(tmp_path))
    yield
    assert hou._base.off_thread_calls == []


class Tools:
    """Houdini's tools on a runtime in memory. `tools(name, **arguments)` gives one's result."""

    def __init__(self, **options):
        self.runtime, self.project = cortexel.Runtime.in_memory(), options["project"]
        self.bridge = _native.Bridge(self.runtime._native, json.dumps(options))
        self.pump, self.asked = Pump(self.bridge), []

    def submit(self, tool, /, **arguments):
        return self.runtime.submit_call(tool, arguments, project=self.project)

    def __call__(self, tool, /, **arguments):
        """Approve the call if it asks, and pump until it is done."""
        with proof.noting(tool):
            return self._result(self.submit(tool, **arguments), tool)

    def _result(self, call, tool):
        if call.state == "awaiting_approval":
            self.asked.append(tool)
            self.runtime.approve(call.id)
        assert self.pump.until(call.done, 60)
        return call.result()

    def close(self):
        self.bridge.close()
        self.runtime.close()


@pytest.fixture
def tools(tmp_path):
    made = Tools(project=str(tmp_path), houdini=str(tmp_path / "hfs"))
    yield made
    made.close()


@pytest.fixture
def home(houdini, tmp_path, monkeypatch):
    for name in [it for it in os.environ if it.startswith("CORTEXEL_") or it.endswith("_API_KEY")]:
        monkeypatch.delenv(name)
    for name in ("HOME", "XDG_DATA_HOME", "CORTEXEL_STORE"):
        monkeypatch.setenv(name, str(tmp_path / "home" / name))
    set_job(tmp_path / "harbour")
    yield tmp_path / "home"
    plugin.stop()
