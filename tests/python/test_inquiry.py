"""Patterns and inquiry, from Python and from the command."""

from __future__ import annotations

import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import cortexel
import pytest

sys.path.insert(0, str(Path(__file__).parents[1] / "support"))

from loopback_model import LoopbackModel, say

DAY = 86_400


def command(store: Path, *arguments: str) -> Any:
    line = [sys.executable, "-m", "cortexel", "--store", str(store), "--json", *arguments]
    return json.loads(subprocess.run(line, capture_output=True, text=True, check=False).stdout)


@pytest.fixture
def store(tmp_path: Path) -> Path:
    """Ten days up to the day before yesterday, each with a calm morning and a cross evening."""
    start = (time.time() // DAY - 11) * DAY
    clock = cortexel.ManualClock(start)
    with cortexel.Runtime.open(tmp_path / "store", clock=clock) as rt:
        for day in range(10):
            for hour, frustration in [(9, 0.1), (19, 0.5 + day % 3 / 20)]:
                clock.set(start + day * DAY + hour * 3600)
                rt.observe(f"day {day}", frustration=frustration)
    return tmp_path / "store"


def test_a_pattern_is_put_once_and_answered(store: Path) -> None:
    with cortexel.Runtime.open(store) as rt:
        pattern = rt.patterns()["patterns"][0]
        assert (pattern["kind"], pattern["days"]) == ("time_of_day", 10)
        asked = rt.ask_inquiry()
        assert asked is not None
        assert rt.ask_inquiry() is None
        assert rt.answer_inquiry(asked["id"], "I feel pressure at work")["answer"] is None
        assert rt.answer_inquiry(asked["id"], "Yes, that's right")["status"] == "accepted"
        assert rt.patterns()["patterns"][0]["confirmed"]


def test_a_boundary_outlasts_a_restart(store: Path) -> None:
    with cortexel.Runtime.open(store) as rt:
        boundary = rt.set_boundary("Evenings")
        with pytest.raises(ValueError, match="^kind: .*time_of_day"):
            rt.set_boundary(kind="moods")
    assert command(store, "patterns")["count"] == 0
    assert command(store, "inquiry", "boundaries", "--lift", boundary[:8]) == []
    assert command(store, "patterns")["count"] > 0


def test_the_command_asks_and_takes_a_rejection(store: Path) -> None:
    asked = command(store, "inquiry", "ask")
    assert "evening" in asked["question"]
    assert "id:" in command(store, "inquiry", "answer", "zz", "yes")["error"]
    command(store, "inquiry", "answer", asked["id"][:8], "No,", "that", "is", "wrong")
    assert command(store, "inquiry")["inquiries"][0]["status"] == "rejected"
    assert command(store, "patterns")["count"] == 0


def test_a_turn_carries_the_question_once_the_session_has_settled(store: Path) -> None:
    clock = cortexel.ManualClock(time.time())
    with LoopbackModel(lambda _: say("Done")) as model:
        command(store, "configure", f"model.base_url={model.url}", "model.key_variable=none")
        with cortexel.Runtime.open(store, clock=clock) as rt:
            for prompt in ["Add a key light", "How busy is the farm?", "Publish the layout"]:
                rt.submit_turn(prompt).result(30)
                clock.advance(300)
    carried = [json.dumps(it.messages[-1]).count("<inquiry ") for it in model.requests]
    assert carried == [0, 1, 0]
