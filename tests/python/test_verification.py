"""Verifiers, reflexes in turns on the loopback model, and the command line."""

import json
import subprocess
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import cortexel
import pytest
from cortexel import Question, Runtime
from test_turns import command, first, talking

from loopback_model import say, use  # isort: skip

COOK = "Cook the mist"


def eventually(holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + 30
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_verifier_sees_no_reasoning_and_is_not_run_by_a_replay(tmp_path: Path) -> None:
    asked: list[dict[str, str]] = []

    def verify(question: Question) -> Any:
        asked.append(asdict(question))
        verdicts = {"Paris": True, "Lyon": {"outcome": "fixable", "reason": "Not that"}, "?": "yes"}
        return verdicts[question.answer]

    with Runtime.open(tmp_path / "store") as runtime:
        runtime.register_verifier(verify)
        raised, odd, lyon = (runtime.claim("Capital?", it)["claim_id"] for it in ["x", "?", "Lyon"])
        eventually(lambda: runtime.get_claim(lyon)["state"] == "fixable")
        runtime.revise(lyon, "Paris")
        eventually(lambda: runtime.get_claim(lyon)["reflex"])
        assert "KeyError" in runtime.get_claim(raised)["reason"]
        assert "outcome" in runtime.get_claim(odd)["reason"]
        assert [it["state"] for it in runtime.claims()] == ["pending", "pending"]
        with pytest.raises(TypeError, match="reasoning"):
            runtime.claim("q", "a", reasoning="because")  # type: ignore[call-arg]
    assert asked[-1] == {"intent": "Capital?", "answer": "Paris", "domain": "general"}
    with Runtime.in_memory() as again:
        again.replay(tmp_path / "store")
        assert (again.trust()["score"], len(asked)) == (0.02, 4)


def test_a_motor_reflex_skips_the_model_until_one_failure() -> None:
    script = [
        use("cook", {"node": "mist"}),
        use("store", {"message": "Cooking the mist node does it", "intent": COOK}),
        *(say(it) for it in ["Cooked.", "Hello.", "Another node.", "It broke.", "Still."]),
    ]
    ran: list[Any] = []

    def cook(arguments: Any) -> str:
        ran.append(arguments)
        if len(ran) > 2:
            raise OSError("no such node")
        return "cooked"

    with talking("anthropic", script) as (runtime, model):
        runtime.register_tool("cook", cook, gate="review")
        runtime.submit_turn(COOK).result(30)
        (claim,) = runtime.claims()
        runtime.submit_turn("Hello").result(30)
        assert claim["id"] in model.requests[-1].user_text
        runtime.resolve_verifications([{"claim_id": claim["id"], "verdict": True}])

        fast = runtime.submit_turn("cook the mist.").result(30)
        assert (fast.status, fast.iterations, fast.reflex) == ("complete", 0, claim["id"])
        assert ran == [{"node": "mist"}] * 2
        guided = runtime.submit_turn(COOK, context="Selected: /obj/fog").result(30)
        assert (guided.reflex, len(ran)) == (None, 2)
        assert "<served_by>cook" in model.requests[-1].user_text

        assert runtime.submit_turn(COOK).result(30).text == "It broke."
        assert "no such node" in model.requests[-1].user_text
        assert runtime.get_claim(claim["id"])["retired"]
        assert (runtime.submit_turn(COOK).result(30).text, len(ran)) == ("Still.", 3)


def test_a_reflex_still_passes_the_gate() -> None:
    ran: list[Any] = []
    with talking("anthropic", []) as (runtime, _):
        runtime.register_tool("render", ran.append, gate="approve")
        call = runtime.submit_call("render", {"frame": 1})
        runtime.approve(call.id)
        call.result()
        claim = runtime.claim("Render it", "Frame 1 is rendered", call=call)["claim_id"]
        runtime.judge(claim, True)

        turn = runtime.submit_turn("Render it")
        first(turn, "awaiting_approval")
        runtime.reject(runtime.approvals()[0].call, "later")
        assert "did not finish" in turn.result(30).text
        runtime.add_safeguard("Not on my machine", kind="consent", effect="forbid", tool="render")
        assert "forbidden" in runtime.submit_turn("Render it").result(30).text
        assert (len(ran), runtime.get_claim(claim)["reflex"]) == (1, True)
        with pytest.raises(cortexel.InvalidInputError, match="effect"):
            runtime.add_safeguard("Go", kind="consent", effect="grant")  # type: ignore[arg-type]


def test_only_a_verified_answer_is_given_at_once() -> None:
    direct = {"verification.answer_directly": True}
    with talking("openai", [say("Hm.")], more=direct) as (runtime, _):
        claim = runtime.claim("How warm is the rim?", "5600 K")["claim_id"]
        assert runtime.submit_turn("How warm is the rim?").result(30).text == "Hm."
        runtime.judge(claim, "verified")
        assert runtime.submit_turn("How warm is the rim?").result(30).text == "5600 K"


def test_the_command_line(tmp_path: Path) -> None:
    def run(*arguments: str, given: str = "") -> str:
        line = command(tmp_path / "store", *arguments)
        return subprocess.run(line, input=given, capture_output=True, text=True, check=True).stdout

    claim = run("claim", "add", "How warm?", "It is 3200 K").strip()
    assert "fixable" in run("claim", "judge", claim[:6], "fixable", "--reason", "too warm")
    run("claim", "revise", claim[:6], "It is 5600 K")
    assert "a reflex" in run("claim", "judge", claim, "verified")
    assert "0.02 (new)" in run("claim")
    assert json.loads(run("--json", "claim", "retire", claim))["retired"]
    kept = run("--json", "claim", "keep", given='\ufeff{"core_memory": {"facts": ["Mist"]}}')
    assert len(json.loads(kept)["facts"]) == 1
    guard = run("safeguard", "forbid", "render", "Use the farm").strip()
    assert "forbid render: Use the farm" in run("safeguard")
    run("safeguard", "lift", guard)
    assert json.loads(run("--json", "safeguard")) == []


def test_coach_draws_on_every_system_and_a_verdict_changes_tags_at_once():
    with cortexel.Runtime.in_memory() as rt:
        assert rt.coach() is None
        rt.deposit("The fog is thin", tags=["fx"])
        assert len(rt.query("fog")) == 1
        claim = rt.claim("How thick is the fog?", "The fog has density 0.2")
        assert len(rt.query("fog", tags=["unverified"])) == 1
        rt.set_fact("shot 40", "lens", "<35 mm>", source="layout")
        block = rt.call("coach")["coach_block"]
        assert "density 0.2" in block and "35 mm" in block and "<35" not in block
        rt.judge(claim["claim_id"], "verified")
        assert rt.query("fog", tags=["unverified"]) == [] and len(rt.query("fog")) == 2
        assert len(rt.query("fog", tags=["fx"])) == 1 and "Trust is 0.02" in rt.coach()
