"""The installed package, as a program uses it."""

import doctest
import json
import re
import subprocess
import sys
from datetime import datetime, timezone
from pathlib import Path

import cortexel
import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
START = 1_780_000_000.0


@pytest.fixture
def clock():
    return cortexel.ManualClock(START)


@pytest.fixture
def runtime(clock):
    with cortexel.Runtime.in_memory(settings={"memory.half_life_seconds": 3600}, clock=clock) as it:
        yield it


def test_the_examples_in_the_docs_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert doctest.testmod(cortexel) == (0, 2)
    for page in ["README.md", "docs/python.md", "docs/tools.md"]:
        blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
        assert blocks
        for block in blocks:
            exec(block, {})  # noqa: S102


def test_a_memory_fades_takes_attention_and_is_forgotten(runtime, clock):
    fog = runtime.deposit("Fog \0 光 🎬", session="monday", scope="alley", tags=["fx"], frame=7)
    key = runtime.deposit("The key is 4300 K", type="decision", reasons=["the plate"])
    clock.advance(4 * 3600)
    report = runtime.run_sleep_pass()
    assert (report.pruned, report.staged, report.attention_updated) == ([fog], [], 0)

    runtime.signal_attention({fog: 0.5, "unknown": 1.0})
    assert runtime.run_sleep_pass().revived == [fog]
    hit = runtime.query("fog", scope="alley", tags=["fx"], frame=7)[0]
    assert (hit.payload, hit.state, hit.attended_count) == ("Fog \0 光 🎬", "volatile", 1)
    assert hit.utility == pytest.approx(0.5625) and hit.explanation["words"] == hit.relevance
    assert runtime.query("fog", scope="harbour") == []
    assert runtime.get(key).to_dict()["details"]["reasons"] == ["the plate"]

    assert runtime.forget(fog)["memories"] == [fog]
    assert (runtime.get(fog), runtime.get("no id"), len(runtime)) == (None, None, 1)


def test_a_superseded_fact_is_found_as_of_its_time(runtime, clock):
    old = runtime.deposit("The key is 4300 K")
    clock.advance(60)
    new = runtime.deposit("The key is 5600 K", supersedes=old)
    then = datetime.fromtimestamp(START + 1, timezone.utc)
    found = [[hit.id for hit in runtime.query("key", **it)] for it in ({}, {"as_of": then})]
    assert (found, len(runtime)) == ([[new], [old]], 2)


@pytest.mark.parametrize(
    "form",
    [np.float32, np.float64, np.asfortranarray, np.ndarray.tolist, lambda it: it.astype(">f4")],
)
def test_vector_queries_equal_a_numpy_scan(runtime, form):
    random = np.random.default_rng(1)
    rows, queries = (random.standard_normal((count, 24), np.float32) for count in (500, 9))
    ids = runtime.deposit_many([str(row) for row in range(500)], form(rows))
    unit = [it / np.linalg.norm(it, axis=1, keepdims=True) for it in (queries, rows)]
    for query, cosines, hits in zip(
        queries, unit[0] @ unit[1].T, runtime.query_many(form(queries))
    ):
        best = np.argsort(-cosines)[:5]
        assert [hit.id for hit in hits] == [ids[row] for row in best]
        assert [hit.score for hit in runtime.query(form(query))] == pytest.approx(
            cosines[best], 1e-5
        )


def test_sessions_follow_the_reference(runtime):
    header, *rows = map(
        json.loads, (ROOT / "tests/data/transitions.jsonl").read_text().splitlines()[:6]
    )
    for session in rows:
        for given, out in zip(session["in"], session["out"]):
            signals = dict(zip(header["in"], given))
            if signals["inj_profile"]:
                break
            names = [*header["in"][:8], "override_ratio", "token_ratio"]
            state = runtime.observe(
                session["id"],
                **{name: signals[name] for name in names},
                sleep=["poor", "good"][signals["sleep"]],
                exogenous_red=bool(signals["exogenous_red"]),
                burst_exchanges=np.int64(signals["session_count"]),
            )
            assert (
                state.momentum == ["crashed", "cold_start", "building", "rolling", "peak"][out[0]]
            )
            assert (state.burnout, state.load) == (
                ["green", "yellow", "orange", "red"][out[1]],
                out[5],
            )
    assert runtime.correct(rows[0]["id"], energy="high") == runtime.state(rows[0]["id"])
    assert len(runtime) == 0


@pytest.mark.parametrize(
    ("call", "word"),
    [
        (lambda it: it.deposit(""), "empty"),
        (lambda it: it.deposit(3), "str"),
        (lambda it: it.deposit("x" * 2**21), "limit"),
        (lambda it: it.deposit("\ud800"), "surrogate"),
        (lambda it: it.deposit("x", [0, 0]), "zero"),
        (lambda it: it.deposit("x", [1, 2, 3]), "dimensions"),
        (lambda it: it.deposit("x", []), "empty"),
        (lambda it: it.deposit("x", np.ones((1, 2))), "shape"),
        (lambda it: it.deposit("x", [1, 2], tags="fx"), "list"),
        (lambda it: it.deposit("x", [1, 2], colour="red"), "colour"),
        (lambda it: it.deposit_many(["x"], np.ones((2, 2))), "embeddings"),
        (lambda it: it.query([1, float("nan")]), "finite"),
        (lambda it: it.query("x", -1), "negative"),
        (lambda it: it.query("x", sesion="a"), "session"),
        (lambda it: it.forget("0" * 31 + "1"), "no memory"),
        (lambda it: it.forget(), "exactly one"),
        (lambda it: it.observe("s", consent=True), "consent"),
        (lambda it: it.observe("s", frustration=2), "between 0 and 1"),
        (lambda it: it.configure({"memory.halflife": 1}), "memory.half_life_seconds"),
    ],
)
def test_a_bad_call_says_why_and_changes_nothing(runtime, call, word):
    runtime.deposit("note", [1, 0])
    before = runtime.state_hash()
    with pytest.raises(cortexel.Error, match=word):
        call(runtime)
    assert runtime.state_hash() == before


def test_a_full_quota_has_an_error_of_its_own():
    runtime = cortexel.Runtime.in_memory("moneta", {"memory.protected_quota": 0})
    with pytest.raises(cortexel.ProtectedQuotaExceededError):
        runtime.deposit("note", protected_floor=0.5)


def test_a_store_and_its_stage_keep_the_world(tmp_path):
    with cortexel.Runtime.open(tmp_path / "store") as runtime:
        account = runtime.run(ROOT / "scenes/studio_day.ron")
        runtime.export(tmp_path / "world.usda", personal=True)
    with pytest.raises(cortexel.Error, match="closed"):
        len(runtime)
    loaded, replayed = cortexel.Runtime.in_memory(), cortexel.Runtime.in_memory()
    loaded.load_stage(tmp_path / "world.usda")
    assert (
        loaded.state_hash()
        == replayed.replay(tmp_path / "store")["state_hash"]
        == account["state_hash"]
    )


def test_the_tools_of_the_mcp_server_are_callable_here_and_by_the_command(tmp_path):
    def command(*arguments):
        line = [sys.executable, "-m", "cortexel", "--json", "--store", tmp_path, *arguments]
        return json.loads(subprocess.run(line, capture_output=True, check=False).stdout)

    with cortexel.Runtime.open(tmp_path) as runtime:
        assert runtime.tools() == command("tools")
        assert {it["name"]: it["gate"] for it in runtime.tools()}["recall"] == "none"
        id = runtime.call("store", {"message": "The fog is cached"})["trace_id"]
        found = command("call", "query_past_experience", '{"query": "fog"}')
        assert [it["trace_id"] for it in found["results"]] == [id]
        assert runtime.call("recall", {"query": "fog"}, project=tmp_path)["traces"] == []
        with pytest.raises(cortexel.InvalidInputError, match="the nearest are"):
            runtime.call("remember")
    assert "missing field `query`" in command("call", "recall")["error"]


def test_an_approximate_query_finds_a_near_copy_with_its_exact_score():
    rows = np.random.default_rng(0).standard_normal((2000, 64))
    runtime = cortexel.Runtime.in_memory(clock=cortexel.ManualClock(1e9))
    ids = runtime.deposit_many(map(str, range(len(rows))), rows)
    near = rows[7] + 0.1 * rows[8]
    (hit,), (exact,) = runtime.query(near, 1, approximate=True), runtime.query(near, 1)
    assert (hit.id, hit.score) == (ids[7], exact.score)


def test_a_model_changes_only_what_its_project_sees_and_the_person_can_undo_it(tmp_path):
    runtime, here = cortexel.Runtime.in_memory(), tmp_path / "here"
    theirs = runtime.deposit("The budget is 4M", scope=str(tmp_path / "there"))
    everyones = runtime.deposit("The budget is secret")
    for tool, arguments, why in [
        ("forget", {"trace_id": theirs}, "another project"),
        ("store", {"message": "5M", "supersedes": theirs}, "another project"),
        ("store", {"message": "5M", "supersedes": everyones}, "global: true"),
    ]:
        with pytest.raises(cortexel.InvalidInputError, match=why):
            runtime.call(tool, arguments, project=here)

    runtime.call("store", {"message": "5M", "supersedes": everyones, "global": True}, project=here)
    assert [hit.id for hit in runtime.query("budget")] == [theirs]
    runtime.restore(everyones)
    assert len(runtime.query("budget")) == 2


def test_the_store_tool_redacts_every_text_and_recall_says_what_did_not_fit():
    runtime, key = cortexel.Runtime.in_memory(), "sk-ant-api03-" + "aB3dE" * 16
    runtime.call("store", {"message": key, "tags": [key], "injection_state": {"k": key}})
    assert key not in repr([memory.to_dict() for memory in runtime.memories()])

    runtime.deposit("runbook " + "<&" * 100)
    recalled = runtime.call("recall", {"query": "runbook", "budget": 100})
    assert (recalled["trace_count"], recalled["left_out"]) == (0, 1)
