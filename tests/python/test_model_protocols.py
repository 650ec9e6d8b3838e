"""Our model client and the official ones read the same streams from the loopback model."""

import json
import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import anthropic
import openai
import pytest

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT / "tests/support"))

import loopback_model as script
from loopback_model import Json, LoopbackModel, Reply, say, status, think, use

KEY = "sk-loopback-only"
TEXT = "Grüße, 世界 🌍\u2028\n\ndata: not an event"
ARGUMENTS = {"query": 'thé "vert" 🍵', "within": {"days": [1, 2.5]}}
CALLS = say("Looking.") + use("recall", ARGUMENTS) + use("now")
HELLO: Any = [{"role": "user", "content": "Hello"}]
REQUEST: Json = {
    "system": {"stable": "Be brief.", "varying": "It is noon."},
    "messages": [{"role": "user", "blocks": [{"text": "Hello"}]}],
    "tools": [{"name": "recall", "description": "Finds.", "schema": {"type": "object"}}],
    "max_tokens": 100,
}

pytestmark = pytest.mark.parametrize("protocol", ["anthropic", "openai"])


class Ours:
    """Runs the `ask` example."""

    def __init__(self) -> None:
        # With no package named, this is the build that `cargo test` made.
        build = ["cargo", "build", "-q", "--example", "ask"]
        built = subprocess.check_output([*build, "--message-format=json"], cwd=ROOT, text=True)
        artifacts = map(json.loads, built.splitlines())
        self.program = next(each["executable"] for each in artifacts if each.get("executable"))

    @contextmanager
    def start(
        self, protocol: str, url: str, request: Json = REQUEST, **env: str
    ) -> Iterator[subprocess.Popen[bytes]]:
        command, pipe = [self.program, protocol, url, "m"], subprocess.PIPE
        env = {**os.environ, "MODEL_KEY": KEY, **env}
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, bufsize=0, env=env) as process:
            assert process.stdin
            process.stdin.write(json.dumps(request).encode() + b"\n")
            yield process

    def ask(self, protocol: str, url: str, request: Json = REQUEST, **env: str) -> list[Json]:
        with self.start(protocol, url, request, **env) as process:
            return [json.loads(line) for line in process.communicate(timeout=60)[0].splitlines()]


@pytest.fixture(scope="module")
def ours() -> Ours:
    return Ours()


def summary(reply: Json, protocol: str) -> Json:
    calls = [block["tool_use"] for block in reply["blocks"] if "tool_use" in block]
    return {
        "text": "".join(block.get("text", "") for block in reply["blocks"]),
        "calls": [(call["id"], call["name"], call["input"]["complete"]) for call in calls],
        "stop": reply["stop"] if protocol == "anthropic" else script.FINISH_REASONS[reply["stop"]],
        "usage": tuple(reply["usage"][name] for name in script.USAGE),
    }


def official(protocol: str, url: str, messages: Any = HELLO) -> Json:
    return (from_anthropic if protocol == "anthropic" else from_openai)(url, messages)


def from_anthropic(url: str, messages: Any) -> Json:
    with (
        anthropic.Anthropic(base_url=url, api_key=KEY) as client,
        client.messages.stream(model="m", max_tokens=100, messages=messages) as stream,
    ):
        message = stream.get_final_message()
    usage, blocks = message.usage, message.content
    cache = (usage.cache_read_input_tokens, usage.cache_creation_input_tokens)
    return {
        "text": "".join(block.text for block in blocks if block.type == "text"),
        "calls": [(each.id, each.name, each.input) for each in blocks if each.type == "tool_use"],
        "stop": message.stop_reason,
        "usage": (usage.input_tokens, usage.output_tokens, *cache),
    }


def from_openai(url: str, messages: Any) -> Json:
    with (
        openai.OpenAI(base_url=f"{url}/v1", api_key=KEY) as client,
        client.chat.completions.stream(
            model="m", messages=messages, stream_options={"include_usage": True}
        ) as stream,
    ):
        completion: Any = stream.until_done().current_completion_snapshot
    choice, usage = completion.choices[0], completion.usage
    cache = (
        usage.prompt_tokens_details.cached_tokens,
        usage.prompt_tokens_details.cache_write_tokens,
    )
    calls = choice.message.tool_calls or []
    whole = choice.finish_reason != "length"
    return {
        "text": choice.message.content or "",
        "calls": [
            (c.id, c.function.name, json.loads(c.function.arguments)) for c in calls if whole
        ],
        "stop": choice.finish_reason,
        "usage": (usage.prompt_tokens - sum(cache), usage.completion_tokens, *cache),
    }


SCRIPTS = {
    "text": [say(TEXT)],
    "split mid-character": [(say(TEXT) + CALLS).byte_by_byte()],
    "parallel calls in partial JSON": [CALLS],
    "thinking": [think("Hm.") + think("c2VjcmV0", redacted=True) + say("Yes.")],
    "max_tokens": [say("Once upon").stopping("max_tokens")],
    "429": [status(429, retry_after=0.05), CALLS],
    "529": [status(529), CALLS],
    "dropped before the headers": [script.drop(), CALLS],
}


@pytest.mark.parametrize("case", SCRIPTS)
def test_both_clients_get_the_same_reply(ours: Ours, protocol: str, case: str) -> None:
    with LoopbackModel(SCRIPTS[case], key=KEY) as model:
        expected = official(protocol, model.url)
    with LoopbackModel(SCRIPTS[case], key=KEY) as model:
        *events, outcome = ours.ask(protocol, model.url)
    assert summary(outcome["reply"], protocol) == expected
    assert "".join(event.get("text", "") for event in events) == expected["text"] != ""
    started = [event["tool_use_started"]["id"] for event in events if "tool_use_started" in event]
    assert started == [call[0] for call in expected["calls"]]
    assert len(model.requests) == len(SCRIPTS[case])


@pytest.mark.parametrize(
    ("broken", "words"),
    [(CALLS.then_error(), "Overloaded"), (CALLS.then_drop(), "(?i)connection")],
    ids=["error", "drop"],
)
def test_a_broken_stream_gives_no_call(
    ours: Ours, protocol: str, broken: Reply, words: str
) -> None:
    with LoopbackModel([broken]) as model, pytest.raises(Exception, match=words):
        official(protocol, model.url)
    with LoopbackModel([broken, use("recall", ARGUMENTS)]) as model:
        *events, outcome = ours.ask(protocol, model.url)
    assert summary(outcome["reply"], protocol)["calls"] == [("call_2_0", "recall", ARGUMENTS)]
    assert sum("retrying" in event for event in events) == 1


def test_truncated_input_is_marked(ours: Ours, protocol: str) -> None:
    partial = '{"path": "/obj", "keep": ["a'
    with LoopbackModel(lambda _: script.truncated("delete", partial)) as model:
        assert official(protocol, model.url)["stop"] in ("max_tokens", "length")
        reply = ours.ask(protocol, model.url)[-1]["reply"]
    assert reply["stop"] == "max_tokens"
    assert reply["blocks"][0]["tool_use"]["input"] == {"truncated": partial}


def test_every_published_stop_reason_is_known(ours: Ours, protocol: str) -> None:
    published: Any = anthropic.types.StopReason
    reasons = published.__args__ if protocol == "anthropic" else script.FINISH_REASONS.values()
    with LoopbackModel([say("A").stopping(each) for each in [*reasons, "novel"]]) as model:
        *known, novel = [
            ours.ask(protocol, model.url)[-1]["reply"]["stop"] for _ in range(len(reasons) + 1)
        ]
    assert all(isinstance(stop, str) for stop in known), known
    assert novel == {"unknown": "novel"}


@pytest.mark.parametrize("silence", [script.hang(), say("So").then_hang()], ids=["head", "body"])
def test_cancelling_hangs_up(ours: Ours, protocol: str, silence: Reply) -> None:
    with LoopbackModel([silence]) as model, ours.start(protocol, model.url) as process:
        assert process.stdin and process.stdout
        request = model.wait_for(1)
        if silence.parts:
            assert json.loads(process.stdout.readline()) == {"text": "So"}
        assert not request.hung_up.is_set()
        process.stdin.write(b"cancel\n")
        assert request.hung_up.wait(20)
        assert "cancelled" in json.loads(process.stdout.readline())["error"]
        assert process.poll() is None


def test_an_awkward_history_is_sent_back_validly(ours: Ours, protocol: str) -> None:
    first = think("Hm.") + think("eA==", redacted=True) + say("\n") + CALLS + use("now", "{oops")
    with LoopbackModel([first, say("Done.")]) as model:
        blocks = ours.ask(protocol, model.url)[-1]["reply"]["blocks"]
        ids = [block["tool_use"]["id"] for block in blocks if "tool_use" in block]
        image = {"media_type": "image/png", "base64": "iVBORw0K"}
        results = [
            {"id": ids[0], "text": "Green.", "is_error": False, "image": image},
            {"id": ids[1], "text": "", "is_error": False, "image": None},
            {"id": ids[2], "text": "", "is_error": True, "image": None},
        ]
        messages = [
            *REQUEST["messages"],
            {"role": "assistant", "blocks": blocks},
            {"role": "user", "blocks": [{"text": "Hurry."}]},
            {"role": "assistant", "blocks": []},
            {"role": "user", "blocks": [{"tool_result": result} for result in results]},
        ]
        ours.ask(protocol, model.url, {**REQUEST, "messages": messages})
    assert model.refusals == []
    sent = model.requests[1]
    assert [(r.id, r.is_error) for r in sent.tool_results] == list(zip(ids, [False, False, True]))
    assert (sent.system, sent.tools) == ("Be brief.\n\nIt is noon.", ["recall"])
    body = json.dumps(sent.body)
    assert "iVBORw0K" in body and "{oops" in body and sent.user_text.endswith("Hurry.")
    if protocol == "anthropic":
        cached = [sent.body["tools"][-1], sent.body["system"][0], sent.messages[-1]["content"][-1]]
        assert all("cache_control" in each for each in cached)
        assert sent.messages[1]["content"][:2] == [
            {"type": "thinking", "thinking": "Hm.", "signature": script.SIGNATURE},
            {"type": "redacted_thinking", "data": "eA=="},
        ]


def test_the_server_refuses_a_malformed_conversation(ours: Ours, protocol: str) -> None:
    call = {"tool_use": {"id": "a", "name": "recall", "input": {"complete": {}}}}
    spoken = {"role": "assistant", "blocks": [call]}
    faults: list[tuple[Json, str]] = [
        ({"messages": [spoken]}, "user speaks first"),
        ({"messages": [*REQUEST["messages"], spoken, *REQUEST["messages"]]}, "straight after"),
        ({"tools": [{**REQUEST["tools"][0], "name": "a.b"}]}, "invalid tool name"),
    ]
    with LoopbackModel([]) as model:
        for fault, rule in faults:
            assert rule in ours.ask(protocol, model.url, {**REQUEST, **fault})[-1]["error"]


def test_key_faults_are_explained(ours: Ours, protocol: str) -> None:
    with LoopbackModel([], key="another") as model:
        assert "Incorrect API key: [key]" in ours.ask(protocol, model.url)[-1]["error"]
        assert "needs an API key" in ours.ask(protocol, model.url, MODEL_KEY="")[-1]["error"]


def test_a_closed_port_is_unreachable_and_is_not_used_as_a_proxy(ours: Ours, protocol: str) -> None:
    with socket.socket() as closed, LoopbackModel([say("Direct.")]) as model:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert "cannot reach" in ours.ask(protocol, url)[-1]["error"]
        assert "reply" in ours.ask(protocol, model.url, ALL_PROXY=url, NO_PROXY="", no_proxy="")[-1]
