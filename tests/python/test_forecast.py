"""Forecasts as a Python program gets them."""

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
