"""Forecasts as a Python program gets them."""

import itertools
import json
import random

import cortexel
import pytest

CRISIS = {"velocity": 0.2, "coherence": 0.2, "frustration": 0.88, "sleep": "poor"}


def test_a_forecast_comes_with_the_third_exchange_and_reaches_the_coach():
    runtime = cortexel.Runtime.in_memory()
    calm = [runtime.observe("calm", frustration=0.05, coherence=0.7) for _ in range(4)]
    assert [sorted(state.forecast) for state in calm] == [[], [], [1, 5], [1, 5]]
    assert calm[-1].forecast[5].burnout == "green"
    assert calm[-1].forecast[5].red_risk < 0.05

    tense = [runtime.observe("tense", **CRISIS) for _ in range(4)][-1]
    assert (tense.burnout, tense.forecast[5].red_risk > 0.5) == ("orange", True)
    coached = runtime.call("coach", {"session_id": "tense"})
    assert "within five exchanges" in coached["coach_block"]
    assert coached["forecast"]["5"] == vars(tense.forecast[5])


def test_a_model_goes_out_and_in_and_a_missing_one_warns_once(tmp_path):
    runtime = cortexel.Runtime.in_memory()
    scores = runtime.forecast.eval(generated=50, plot=tmp_path / "plot.svg")
    assert (tmp_path / "plot.svg").read_text("utf-8").lstrip().startswith("<")
    runtime.forecast.export(tmp_path / "model")
    runtime.forecast.install(tmp_path / "model")
    assert runtime.forecast.eval(generated=50)["sets"] == scores["sets"]
    with pytest.raises(cortexel.Error, match="too little|too few"):
        runtime.forecast.train()
    runtime.forecast.reset()

    with pytest.warns(UserWarning, match="forecasts are off") as warned:
        without = cortexel.Runtime.in_memory(forecast_model=tmp_path / "none")
    states = [without.observe("tense", **CRISIS) for _ in range(5)]
    assert (len(warned), states[-1].forecast) == (1, {})


def test_a_calm_history_does_not_unlearn_a_crisis():
    runtime, draw = cortexel.Runtime.in_memory(), random.Random(0)
    before = runtime.forecast.eval(generated=300)["sets"][0]["warnings"]
    for session, _ in itertools.product(range(70), range(15)):
        runtime.observe(str(session), frustration=0.2 * draw.random(), coherence=draw.random())
    training = runtime.forecast.train()
    assert (training["installed"], training["learnt_risks"]) == (True, False)
    after = runtime.forecast.eval(generated=300, all_sessions=True)["sets"][0]
    assert after["warnings"] == before


def test_an_export_replaces_only_an_export(tmp_path):
    forecast = cortexel.Runtime.in_memory().forecast
    forecast.export(tmp_path)
    forecast.export(tmp_path)
    theirs = tmp_path / "energy_5.json"
    theirs.write_text(json.dumps(json.loads(theirs.read_text()), indent=1))
    with pytest.raises(cortexel.Error, match="did not write"):
        forecast.export(tmp_path)
    assert theirs.read_text().startswith("{\n")


def test_a_named_model_goes_with_a_stage_and_outlasts_a_replay(tmp_path):
    with cortexel.Runtime.open(tmp_path / "store") as first:
        first.forecast.export(tmp_path / "model")
        first.observe("s")
        first.forecast.reset()
        first.export(tmp_path / "world.usda", personal=True)
    staged, replayed = (cortexel.Runtime.in_memory(forecast_model=tmp_path / "model") for _ in "ab")
    staged.load_stage(tmp_path / "world.usda")
    (skipped,) = replayed.replay(tmp_path / "store")["skipped"]
    assert "forecast model" in skipped["reason"]
    assert staged.state("s").id == replayed.state("s").id
