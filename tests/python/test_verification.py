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
from cortexel import ManualClock, Question, Runtime
from test_inquiry import store as patterned  # noqa: F401
from test_turns import command, first, holders, talking

from loopback_model import say, use  # isort: skip

COOK = "Cook the mist"
RIM = "The rim light is 3200 K"
START = 1_780_000_000.0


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
        runtime.judge(claim["id"], True)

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
        return cli(tmp_path / "store", *arguments, given=given).stdout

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


def texts(runtime: Runtime, query: str) -> list[str]:
    return sorted(hit.payload for hit in runtime.query(query))


def cli(store: Path, *arguments: str, given: str = "") -> subprocess.CompletedProcess[str]:
    line = command(store, *arguments)
    return subprocess.run(line, input=given, capture_output=True, text=True, check=True)


def test_an_answer_never_merges() -> None:
    with Runtime.in_memory(clock=ManualClock(START)) as rt:
        own = rt.deposit(RIM, protected_floor=0.9)
        good, bad, flawed = (rt.claim(it, RIM)["claim_id"] for it in "abc")
        rt.judge(good, True)
        rt.judge(flawed, "fixable", reason="Which?")
        again = rt.deposit(RIM)
        assert rt.run_sleep_pass().merged == [{"id": again, "into": own}]
        rt.judge(bad, False)
        rt.revise(flawed, "The key is 5600 K")
        assert rt.get_claim(good)["reflex"] and texts(rt, "rim") == [RIM, RIM]


@pytest.mark.parametrize("by", ["model", "person"])
def test_a_call_is_repeated_only_on_anothers_word_and_in_its_project(
    tmp_path: Path, by: str
) -> None:
    script = [
        use("wipe", {"node": "/obj/hero"}),
        use("store", {"message": "Done", "intent": "ok", "global": True}),
        *[say("Spoken.")] * 3,
    ]
    ran: list[Any] = []
    here, there = tmp_path / "a", tmp_path / "b"
    here.mkdir()
    there.mkdir()
    with talking("anthropic", script, more={"verification.answer_directly": True}) as (rt, _):
        rt.register_tool("wipe", ran.append, gate="review")
        rt.submit_turn("ok", project=here).result(30)
        claim = rt.claims()[0]["id"]
        if by == "model":
            rt.call("resolve_verifications", {"verdicts": [{"claim_id": claim, "verdict": True}]})
        else:
            rt.judge(claim, True)
        assert (rt.get_claim(claim)["judged_by"], rt.get_claim(claim)["reflex"]) == (by, True)
        assert rt.submit_turn("OK!", session="b", project=there).result(30).text == "Spoken."
        assert len(ran) == 1
        rt.submit_turn("OK!", project=here).result(30)
        assert len(ran) == (1 if by == "model" else 2)


def test_a_pruned_answer_takes_its_claims_words(tmp_path: Path) -> None:
    clock, deleting = ManualClock(START), {"memory.on_prune": "delete"}
    with Runtime.open(tmp_path / "store", clock=clock, settings=deleting) as rt:
        made = rt.claim("Where is the zebrafish?", "In the quokka folder")
        rt.judge(made["claim_id"], "fixable", reason="Ask the wombat")
        assert holders(tmp_path, "zebrafish")
        clock.advance(3 * 86_400)
        assert rt.run_sleep_pass().pruned == [made["trace_id"]]
        rt.compact()
        rt.export(tmp_path / "all.usda", personal=True)
    assert [holders(tmp_path, it) for it in ["zebrafish", "quokka", "wombat"]] == [[], [], []]


def test_coaching_and_the_hook_keep_to_one_budget(tmp_path: Path) -> None:
    with Runtime.open(tmp_path / "store") as rt:
        for it in range(8):
            rt.claim(f"q{it} " + "<" * 8000, f"a{it} " + "&" * 8000)
            rt.deposit(f"Harbour fog {it}. " + "The harbour fog is dense. " * 20)
        for it in range(100):
            rt.set_fact(f"shot {it}", "lens", "35 mm", source="layout")
        rt.add_safeguard("Mind the hero rig", kind="safety", effect="warn")
        block = rt.coach() or ""
        assert len(block) <= 4800 and "&amp;<cut/></answer>" in block
        assert block.index("hero rig") < block.index("<facts>") < block.index("<claim ")
    event = {"hook_event_name": "UserPromptSubmit", "cwd": str(tmp_path), "prompt": "harbour fog"}
    said = cli(tmp_path / "store", "hook", given=json.dumps(event)).stdout
    assert len(said) < 4900 and all(it in said for it in ["<memory ", "hero rig", "<claim "])
    with Runtime.open(tmp_path / "store") as rt:
        for it in range(20):
            rt.add_safeguard(f"{it} " + "&" * 8000, kind="safety", effect="warn")
    said = cli(tmp_path / "store", "hook", given=json.dumps(event)).stdout
    assert len(said) < 4900 and "more safeguards hold" in said


def test_a_question_is_not_crowded_out(patterned: Path) -> None:  # noqa: F811
    with Runtime.open(patterned) as rt:
        for it in range(100):
            rt.add_safeguard(f"{it} " + "careful " * 10, kind="safety", effect="warn")
        block = rt.coach() or ""
        assert len(block) <= 4800 and block.index("</inquiry>") < block.index("<warning>")


def test_a_verifier_holds_for_every_program_on_the_store(tmp_path: Path) -> None:
    def verdict() -> str:
        verdicts = json.dumps({"verdicts": [{"claim_id": claim, "verdict": True}]})
        said = cli(tmp_path / "store", "--json", "call", "resolve_verifications", verdicts)
        return str(json.loads(said.stdout)["resolved"][0]["status"])

    with Runtime.open(tmp_path / "store") as rt:
        rt.register_verifier(lambda _: "no verdict")
        claim = rt.claim("q", "a")["claim_id"]
        assert verdict() == "left_to_the_verifier"
        assert "<claim" not in cli(tmp_path / "store", "call", "coach", "{}").stdout
        rt.register_tool("vouch", lambda _: rt.judge(claim, True), gate="inform")
        with pytest.raises(Exception, match="models_may_judge"):
            rt.submit_call("vouch").result()
        rt.register_verifier(None)
        assert verdict() == "verified"


def test_forgetting_keeps_and_reports_safeguards_and_facts(tmp_path: Path) -> None:
    with Runtime.open(tmp_path / "store") as rt:
        guard = rt.add_safeguard("Ask before touching the hero rig", kind="safety", effect="warn")
        rt.set_fact("sh1", "note", "use the hero rig v3", source="sup")
        kept = rt.forget(rt.deposit("hero rig"))["also_in"]
        assert guard in kept and len(kept) == 2
        assert (rt.coach() or "").count("hero rig") == 2
        again = rt.deposit("hero rig")
    said = cli(tmp_path / "store", "forget", again).stdout
    assert f"the safeguard {guard}" in said and 'the fact "sh1" "note" from "sup"' in said


def test_a_claim_follows_an_update_of_its_answer() -> None:
    with Runtime.in_memory() as rt:
        made = rt.claim("How is the fog?", "fog is dense", domain="legal")
        thin = rt.update(made["trace_id"], "fog is thin")
        assert rt.judge(made["claim_id"], "fixable", reason="No")["memory"] == thin
        rt.update(thin, "fog is medium")
        last = rt.judge(made["claim_id"], "unprovable", reason="No", what_would_help="A render")
        assert last["answer"] == "fog is medium"
        rt.update(last["memory"], "fog is gone")
        assert [(it.payload, it.tags) for it in rt.query("fog")] == [("fog is gone", [])]


@pytest.mark.parametrize("intent", ["Where is it?", "Is it in the quokka folder?"])
def test_a_claim_outlives_an_earlier_answer(tmp_path: Path, intent: str) -> None:
    with Runtime.open(tmp_path / "store") as rt:
        made = rt.claim(intent, "In the quokka folder")
        rt.judge(made["claim_id"], "fixable", reason="Ask the wombat")
        rt.revise(made["claim_id"], "On the farm")
        rt.forget(made["trace_id"])
        expected = rt.state_hash(), rt.claims()
    assert holders(tmp_path, "quokka") == holders(tmp_path, "wombat") == []
    with Runtime.in_memory() as again:
        again.replay(tmp_path / "store")
        assert again.claims() == expected[1]
    with Runtime.open(tmp_path / "store") as rt:
        assert (rt.state_hash(), rt.claims()) == expected
        claim = rt.judge(made["claim_id"], True)
        assert claim["intent"] == ("(forgotten)" if "quokka" in intent else intent)
        assert rt.query("farm")[0].tags == []


def test_only_verified_answers_are_shared(tmp_path: Path) -> None:
    with Runtime.in_memory() as rt:
        rt.claim("a", "pendinganswer")
        rt.judge(rt.claim("b", "refutedanswer")["claim_id"], False)
        claim = rt.claim("c", "earlieranswer")["claim_id"]
        rt.judge(claim, "fixable", reason="No")
        rt.revise(claim, "goodanswer")
        rt.judge(claim, True)
        rt.export(tmp_path / "shared" / "w.usda")
        rt.export(tmp_path / "own" / "w.usda", personal=True)
    for it in ["pendinganswer", "refutedanswer", "earlieranswer"]:
        assert holders(tmp_path / "own", it) and not holders(tmp_path / "shared", it)
    cli(tmp_path / "theirs", "import", str(tmp_path / "shared" / "w.usda"))
    assert "goodanswer" in cli(tmp_path / "theirs", "recall", "goodanswer").stdout


def test_a_safeguard_on_an_unknown_tool_says_so(tmp_path: Path) -> None:
    assert '"stoer"' in cli(tmp_path / "s", "safeguard", "forbid", "stoer", "No").stderr
    assert cli(tmp_path / "s", "safeguard", "forbid", "store", "No").stderr == ""
    with Runtime.in_memory() as rt, pytest.warns(UserWarning, match="stoer"):
        rt.add_safeguard("No", kind="consent", effect="forbid", tool="stoer")
