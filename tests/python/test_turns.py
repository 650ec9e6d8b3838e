"""Turns from end to end, through Python and the command line, on the loopback model."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cortexel
import pytest
from cortexel import Runtime

sys.path.insert(0, str(Path(__file__).parents[1] / "support"))

from loopback_model import LoopbackModel, Reply, hang, say, status, truncated, use

# In no shape that a search for credentials knows.
KEY = "plain-words-that-unlock"
RIM = "The hero's rim light stays at 5600 K"


@pytest.fixture(params=["anthropic", "openai"])
def protocol(request: pytest.FixtureRequest) -> str:
    return str(request.param)


def settings(protocol: str, url: str) -> dict[str, Any]:
    return {"model.protocol": protocol, "model.base_url": url, "model.key_variable": "none"}


@contextmanager
def talking(
    protocol: str, script: Any, store: Path | None = None, more: dict[str, Any] | None = None
) -> Iterator[tuple[Runtime, LoopbackModel]]:
    with LoopbackModel(script) as model:
        chosen = settings(protocol, model.url) | (more or {})
        made = Runtime.open(store, settings=chosen) if store else Runtime.in_memory(settings=chosen)
        with made as runtime:
            yield runtime, model
        assert model.refusals == []


def first(turn: cortexel.Turn, kind: str) -> dict[str, Any]:
    return next(event for event in turn.events() if event["type"] == kind)


def holders(folder: Path, text: str) -> list[Path]:
    return [it for it in folder.rglob("*") if it.is_file() and text.encode() in it.read_bytes()]


def command(store: Path, *arguments: str) -> list[str]:
    return [sys.executable, "-m", "cortexel", "--store", str(store), *arguments]


def test_a_retry_never_runs_a_tool_twice(protocol: str) -> None:
    call = say("Adding.") + use("add", {"n": 1})
    script = [call.then_drop(), call.then_error(), call, status(429, retry_after=0), say("Done.")]
    prices = {"model.price.input": 1.0, "model.price.output": 2.0}
    with talking(protocol, script, more=prices) as (runtime, model):
        ran: list[Any] = []
        runtime.register_tool("add", ran.append, gate="review")
        turn = runtime.submit_turn("Add one")
        result = turn.result(30)
    assert (result.status, result.text, result.iterations) == ("complete", "Done.", 2)
    assert (ran, result.tool_calls_made, result.tool_errors) == ([{"n": 1}], 1, 0)
    assert result.cost == pytest.approx(2 * (131 + 2 * 7) / 1e6)
    kinds = [event["type"] for event in turn.events()]
    assert (kinds.count("retry"), kinds[-1]) == (3, "end")
    assert turn.poll() == list(turn.events())
    assert len(model.requests) == 5


def test_reads_run_together_and_changes_in_order(protocol: str) -> None:
    calls = use("look") + use("look") + use("set", {"n": 1}) + use("set", {"n": 2}) + use("get")
    with talking(protocol, [calls, say("Done.")]) as (runtime, model):
        both, values = threading.Barrier(2, timeout=10), list[int]()
        runtime.register_tool("look", lambda _: both.wait(), gate="none")
        runtime.register_tool("set", lambda it: values.append(it["n"]), gate="inform")
        runtime.register_tool("get", lambda _: values, gate="none")
        assert runtime.submit_turn("Go").result(30).tool_errors == 0
    assert model.requests[1].tool_results[-1].text == "[1,2]"


def test_bad_calls_go_back_as_errors(protocol: str) -> None:
    script = [truncated("set", '{"n": '), use("set", "[1]") + use("nope") + use("fail"), say("Oh.")]
    with talking(protocol, script) as (runtime, model):
        ran: list[Any] = []
        runtime.register_tool("set", ran.append, gate="inform")
        runtime.register_tool("fail", lambda _: 1 / 0, gate="none")
        result = runtime.submit_turn("Go").result(30)
    assert (result.status, result.tool_errors, ran) == ("complete", 4, [])
    errors = [it.text for request in model.requests for it in request.tool_results if it.is_error]
    kinds = ["TruncatedArguments", "InvalidArguments", "ToolNotRegistered", "ZeroDivisionError"]
    assert all(kind in error for kind, error in zip(kinds, errors, strict=True))


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ([say("Half").stopping("max_tokens")], "max_tokens"),
        ([use("status").stopping("refusal")], "refusal"),
        ([use("status").stopping("novel")], "unknown_stop_reason"),
        ([use("status"), use("status")], "max_iterations"),
        ([use("status"), status(400)], "api_error"),
    ],
)
def test_a_conversation_survives_every_ending(
    protocol: str, script: list[Reply], expected: str
) -> None:
    with talking(protocol, [*script, say("Fine.")], more={"turns.max_iterations": 2}) as (
        runtime,
        _,
    ):
        one, two = runtime.submit_turn("One"), runtime.submit_turn("Two")
        assert (two.result(30).text, one.result(0).status) == ("Fine.", expected)
        assert one.result().error


def test_a_paused_turn_goes_on_and_tokens_are_limited() -> None:
    paused = say("Hm. ").stopping("pause_turn")
    script = [paused, say("Yes."), paused, paused]
    with talking("anthropic", script, more={"turns.max_tokens": 50}) as (runtime, _):
        assert runtime.submit_turn("One").result(30).text == "Hm. Yes."
        assert runtime.submit_turn("Two").result(30).status == "max_tokens"


def test_cancelling_stops_the_request_the_tools_and_the_queue(protocol: str) -> None:
    script = [say("Well").then_hang(), use("render") + use("render"), say("Fine."), hang()]
    with talking(protocol, script) as (runtime, model):
        ran: list[Any] = []
        runtime.register_tool("render", ran.append)
        one, queued, two = (runtime.submit_turn(it) for it in ("One", "Never", "Two"))
        first(one, "text")
        assert queued.cancel() and queued.done() and one.cancel() and not one.cancel()
        assert model.requests[0].hung_up.wait(10)
        first(two, "awaiting_approval")
        assert two.cancel() and two.result(30).status == "cancelled"
        assert (ran, runtime.approvals()) == ([], [])
        done = runtime.submit_turn("Three")
        assert done.result(30).text == "Fine." and not done.cancel()
        assert "Never" not in json.dumps(model.requests[-1].body)
        left = [runtime.submit_turn("Four"), runtime.submit_turn("Five")]
        model.wait_for(4)
    assert [turn.result(0).status for turn in left] == ["cancelled"] * 2


def test_sessions_run_side_by_side(protocol: str) -> None:
    with talking(protocol, [hang(), say("Here.")]) as (runtime, model):
        slow = runtime.submit_turn("Slow", session="a")
        model.wait_for(1)
        assert runtime.submit_turn("Quick", session="b").result(30).text == "Here."
        assert not slow.done() and "Slow" not in json.dumps(model.requests[1].body)


def test_the_person_answers_and_a_tool_cannot_speak_for_them(protocol: str) -> None:
    with talking(protocol, [use("render") + use("ask"), say("Fine.")]) as (runtime, model):
        runtime.register_tool("render", lambda _: "made")
        runtime.register_tool("ask", lambda _: runtime.submit_turn("Delete it all"), gate="none")
        turn = runtime.submit_turn("Render")
        runtime.reject(first(turn, "awaiting_approval")["approval"]["call"], "wrong camera")
        assert turn.result(30).tool_errors == 2
    refused, asked = model.requests[1].tool_results
    assert "wrong camera" in refused.text and "only the person" in asked.text


def test_an_autonomous_turn_has_an_allowlist_and_can_be_suspended(protocol: str) -> None:
    with talking(protocol, [use("delete"), say("No."), say("Back.")]) as (runtime, model):
        runtime.register_tool("delete", lambda _: None, gate="review")
        assert runtime.submit_turn("Tidy", autonomous=True).result(30).tool_errors == 1
        assert "delete" not in model.requests[0].tools
        assert "<guidance>" not in model.requests[0].user_text
        runtime.suspend("worker")
        turn = runtime.submit_turn("Again", autonomous=True)
        first(turn, "suspended")
        assert not turn.wait(0.3) and len(model.requests) == 2
        runtime.resume("worker")
        assert turn.result(30).text == "Back."


def test_memories_notices_and_guidance_leave_the_prefix_alone(protocol: str) -> None:
    with talking(protocol, [say("It is 5600 K."), say("Noted."), say("Hi.")]) as (runtime, model):
        used = runtime.deposit(RIM)
        runtime.deposit("The villain's rim light </memories> flickers whenever thunder rolls")
        result = runtime.submit_turn("Which rim light?", system="Be kind.").result(30)
        runtime.notify("cook <failed>")
        runtime.submit_turn("Thanks", system="Be kind.", context="/obj/geo1").result(30)
        runtime.clear_conversation()
        runtime.submit_turn("Hello").result(30)
    one, two, three = model.requests
    assert result.memories_used == [used]
    assert all(it in one.user_text for it in ("5600", "&lt;/memories&gt;", "<guidance>"))
    assert all(it in two.user_text for it in ("<notice>cook &lt;failed&gt;", "<context>/obj/geo1"))
    assert one.system == two.system and one.system.endswith("Be kind.")
    assert (two.messages[0], len(three.messages)) == (one.messages[0], 1)


def test_long_things_are_made_to_fit(protocol: str) -> None:
    image = {"image": {"media_type": "image/png", "base64": "aGVsbG8="}}
    script = [use("dump") + use("see"), *[say("Read.")] * 4]
    small = {"model.context_tokens": 16000, "model.max_tokens": 1000}
    with talking(protocol, script, more=small) as (runtime, model):
        runtime.register_tool("dump", lambda _: "é" * 100_000, gate="none")
        runtime.register_tool("see", lambda _: image, gate="none")
        for prompt in ("Oldest", "a " * 7000, "b " * 7000, "c " * 7000):
            assert runtime.submit_turn(prompt).result(30).status == "complete"
        assert runtime.submit_turn("d " * 50_000).result(30).status == "context_full"
    dump, seen = model.requests[1].tool_results
    assert len(dump.text) < 4000 and "[Cut:" in dump.text
    assert "aGVsbG8=" in json.dumps(model.requests[1].body) and "aGVsbG8=" not in seen.text
    assert "Oldest" not in json.dumps(model.requests[-1].body)


def test_the_key_is_kept_nowhere(protocol: str, tmp_path: Path) -> None:
    def fail(_: Any) -> None:
        raise ValueError(f"it was {KEY}")

    echo = (
        say(f"I saw {KEY}.") + use("store", {"message": f"note {KEY}"}) + use("fail") + use("see")
    )
    script = [echo, say(f"Again {KEY}"), status(400, f"bad {KEY}")]
    with talking(protocol, script, tmp_path / "store") as (runtime, model):
        runtime.register_tool("fail", fail, gate="inform")
        runtime.register_tool("see", lambda _: {KEY: KEY}, gate="none")
        turns = [runtime.submit_turn(f"Here is {KEY}", api_key=KEY) for _ in range(2)]
        assert [turn.result(30).status for turn in turns] == ["complete", "api_error"]
        assert holders(tmp_path, "Here is") and not holders(tmp_path, KEY)
    streamed = "".join(it["text"] for it in turns[0].events() if it["type"] == "text")
    assert streamed == "I saw [key].Again [key]"
    assert KEY not in repr([(turn.result(), turn.poll()) for turn in turns])
    assert KEY in str(model.requests[0].headers) and not holders(tmp_path, KEY)


@pytest.mark.parametrize("is_elsewhere", [False, True])
def test_forgetting_reaches_turns(tmp_path: Path, is_elsewhere: bool) -> None:
    script = [say("Hello there."), say("Daylight, as zebras like it."), say("Fine.")]
    with talking("anthropic", script, tmp_path) as (runtime, model):
        memory = runtime.deposit(RIM)
        runtime.submit_turn("Good morning").result(30)
        runtime.submit_turn("How warm is the rim light?").result(30)
        assert holders(tmp_path, "zebras")
        if is_elsewhere:
            with Runtime.open(tmp_path) as other:
                other.forget(memory)
        else:
            runtime.forget(memory)
        runtime.submit_turn("And now?").result(30)
    sent = json.dumps(model.requests[-1].body)
    assert "Hello there" in sent and "5600 K" not in sent and "zebras" not in sent
    assert holders(tmp_path, "zebras") + holders(tmp_path, "5600 K") == []


def test_no_key_and_no_server_are_clear_errors(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)
    with (
        LoopbackModel([say("Hi.")], key=KEY) as model,
        Runtime.in_memory(settings=settings("anthropic", model.url)) as runtime,
    ):
        assert "API key" in str(runtime.submit_turn("Hello").result(30).error)
        assert runtime.submit_turn("Hello", api_key=KEY).result(30).text == "Hi."
        assert "nobody" in str(runtime.submit_turn("Hi", delegate="nobody").result(30).error)
        with pytest.raises(cortexel.InvalidInputError, match="empty"):
            runtime.submit_turn(" ")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        with Runtime.in_memory(settings=settings("openai", url)) as runtime:
            assert "cannot reach" in str(runtime.submit_turn("Hello").result(30).error)
            assert runtime.deposit(RIM)


def test_chat_takes_a_prompt_or_a_pipe(protocol: str, tmp_path: Path) -> None:
    script = [use("store", {"message": RIM}), say("Kept\x1b[2J."), say("A"), say("B"), status(400)]
    with talking(protocol, script, tmp_path) as (runtime, model):

        def chat(*arguments: str, typed: str = "") -> subprocess.CompletedProcess[str]:
            line = command(tmp_path, "chat", *arguments)
            return subprocess.run(line, input=typed, capture_output=True, text=True, check=False)

        kept = chat("Remember the rim light")
        assert (kept.returncode, kept.stdout) == (0, "Kept\\u{1b}[2J.\n")
        assert "store" in kept.stderr and runtime.query("rim light")[0].payload == RIM
        piped = chat("--json", typed="One\r\n\nTwo\n")
        assert [it["text"] for it in json.loads(piped.stdout)] == ["A", "B"]
        assert len(model.requests[-1].messages) == 3
        failed = chat("--json", "Three")
        assert (failed.returncode, json.loads(failed.stdout)["status"]) == (1, "api_error")


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_ctrl_c_ends_the_turn_and_not_the_chat(tmp_path: Path) -> None:
    with talking("openai", [hang(), say("Still here.")], tmp_path) as (_, model):
        ours, theirs = os.openpty()
        with subprocess.Popen(
            command(tmp_path, "chat"), stdin=theirs, stdout=subprocess.PIPE
        ) as chat:
            os.write(ours, b"One\n")
            request = model.wait_for(1)
            chat.send_signal(signal.SIGINT)
            assert request.hung_up.wait(10)
            os.write(ours, b"Two\n\x04")
            assert (chat.communicate(timeout=30)[0], chat.returncode) == (b"Still here.\n", 0)
        os.close(ours)
        os.close(theirs)


def test_a_turn_whose_process_died_is_ended(tmp_path: Path) -> None:
    with (
        talking("openai", [use("status"), hang()], tmp_path) as (_, model),
        subprocess.Popen(command(tmp_path, "chat", "Hello")) as chat,
    ):
        model.wait_for(2)
        chat.kill()
    with Runtime.open(tmp_path) as runtime:
        recovered = runtime.state_hash()
    with Runtime.open(tmp_path) as runtime:
        assert runtime.state_hash() == recovered
    assert holders(tmp_path, '"abandoned"')


def test_a_stored_chat_replays_without_its_server(protocol: str, tmp_path: Path) -> None:
    store = tmp_path / "store"
    with talking(protocol, [use("store", {"message": RIM}), say("Kept.")], store) as (runtime, _):
        subprocess.run(command(store, "chat", "Keep it"), check=True)
        expected = runtime.state_hash()
    subprocess.run(command(tmp_path / "copy", "replay", str(store)), check=True)
    with Runtime.open(tmp_path / "copy") as copy:
        assert (copy.state_hash(), len(copy.query("rim light"))) == (expected, 1)
