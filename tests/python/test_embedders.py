"""Switching a store's embedder, with the real model."""

import json
import os
import subprocess
import sys
from pathlib import Path

import cortexel
import pytest

MODELS = Path(__file__).resolve().parents[2] / "target" / "models"
DOG = "My dog has been unwell since Tuesday"


def command(*arguments, models=MODELS):
    line = [sys.executable, "-m", "cortexel", "--json", *map(str, arguments)]
    environment = {**os.environ, "CORTEXEL_MODELS": str(models)}
    return json.loads(
        subprocess.run(line, env=environment, capture_output=True, check=False).stdout
    )


@pytest.fixture(autouse=True)
def model(monkeypatch):
    assert "error" not in command("model", "pull", "minilm")
    monkeypatch.setenv("CORTEXEL_MODELS", str(MODELS))


def test_an_interrupted_switch_goes_on_in_another_process(tmp_path):
    store = tmp_path / "store"

    def interrupt(done, total):
        assert total == 301
        if done:
            raise KeyboardInterrupt

    with cortexel.Runtime.open(store) as runtime:
        own = runtime.deposit("A kitten is ill", [1.0] * 384)
        runtime.deposit_many([*(f"Shot {number} is approved" for number in range(300)), DOG])
        with pytest.raises(KeyboardInterrupt):
            runtime.configure({"embedder": "minilm"}, progress=interrupt)
        vectors = runtime.status()["vectors"]
        assert (vectors["embedded"], vectors["waiting"], vectors["own"]) == (128, 173, 1)
        assert runtime.query("unwell", 1)[0].payload == DOG
        assert runtime.query("sick puppy") == []

        command("--store", store, "configure", "embedder=minilm")
        assert runtime.status()["vectors"]["waiting"] == 0
        assert [hit.payload for hit in runtime.query("sick puppy", 1)] == [DOG]
        (hit,) = runtime.query([1.0] * 384)
        assert (hit.id, hit.relevance) == (own, pytest.approx(1))

        runtime.export(tmp_path / "world.usda", personal=True)
        loaded = command("run", tmp_path / "world.usda", models=tmp_path / "none")
        assert loaded["state_hash"] == runtime.state_hash()
    assert command("--store", store, "doctor")["ok"]


def test_without_the_model_the_error_says_what_to_do_and_nothing_changes(tmp_path):
    def without(*arguments):
        return command("--store", tmp_path / "store", *arguments, models=tmp_path / "none")

    without("remember", DOG)
    assert "cortexel model pull minilm" in without("configure", "embedder=minilm")["error"]
    assert without("configure")["embedder"] == "hash"

    command("--store", tmp_path / "store", "configure", "embedder=minilm")
    for call in ["remember", "a note"], ["recall", "dog"]:
        assert "cortexel model pull minilm" in without(*call)["error"]
    transcript = tmp_path / "session.jsonl"
    said = {"role": "user", "content": "Always deliver the renders in ACEScg from now on"}
    line = {"type": "user", "uuid": "u", "sessionId": "s", "timestamp": "2026-03-09T14:30:00Z"}
    transcript.write_text(json.dumps({**line, "message": said}) + "\n")
    assert "cortexel model pull minilm" in without("replay", transcript)["error"]
    without("configure", "embedder=hash")
    assert [hit["payload"] for hit in without("recall", "dog")] == [DOG]
