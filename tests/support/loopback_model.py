"""A scripted model on 127.0.0.1, speaking Anthropic's Messages API and OpenAI's chat completions.

    with LoopbackModel([status(529), use("recall", {"query": "tea"}), say("Green.")]) as model:
        ...  # give model.url as the base URL, for either protocol
    assert model.requests[-1].tool_results[0].text == "..."

Replies add up: `say("Looking.") + use("a") + use("b")` is one reply with two parallel calls.
A request that breaks the protocol's rules gets a 400, takes nothing from the script, and is
listed in `model.refusals`. Only streaming requests are served.
"""

from __future__ import annotations

import json
import re
import select
import socket
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Literal

Json = dict[str, Any]
Protocol = Literal["anthropic", "openai"]

ROUTES: dict[str, Protocol] = {"/v1/messages": "anthropic", "/v1/chat/completions": "openai"}
# What every reply reports.
USAGE = {"input": 11, "output": 7, "cache_read": 100, "cache_write": 20}
ERROR_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    429: "rate_limit_error",
    500: "api_error",
    529: "overloaded_error",
}
FINISH_REASONS = {
    "end_turn": "stop",
    "stop_sequence": "stop",
    "tool_use": "tool_calls",
    "max_tokens": "length",
    "refusal": "content_filter",
}
VERSIONS = ("2023-06-01", "2026-10-21")
SIGNATURE = "c2lnbmF0dXJl"


@dataclass(frozen=True)
class Part:
    kind: Literal["text", "thinking", "redacted_thinking", "tool_use"]
    text: str
    name: str = ""

    def pieces(self) -> list[str]:
        size = max(5, len(self.text) // 50)
        return [self.text[at : at + size] for at in range(0, len(self.text), size)]


@dataclass(frozen=True)
class Reply:
    """One answer. Make it with `say`, `use`, `think`, `status`, `drop` or `hang`."""

    parts: tuple[Part, ...] = ()
    stop: str | None = None
    code: int = 200
    error: tuple[str, str] = ("", "")
    headers: Mapping[str, str] = field(default_factory=dict)
    ending: Literal["whole", "error", "drop", "hang"] = "whole"
    bytewise: bool = False

    def __add__(self, other: Reply) -> Reply:
        return replace(other, parts=self.parts + other.parts)

    def stopping(self, reason: str) -> Reply:
        """Takes Anthropic's name for the reason, and translates it for OpenAI."""
        return replace(self, stop=reason)

    def then_error(self, kind: str = "overloaded_error", message: str = "Overloaded") -> Reply:
        """Sends the content, then an error event in place of the end."""
        return replace(self, ending="error", error=(kind, message))

    def then_drop(self) -> Reply:
        """Sends the content, then closes the connection."""
        return replace(self, ending="drop")

    def then_hang(self) -> Reply:
        """Sends the content, then nothing until the client hangs up."""
        return replace(self, ending="hang")

    def byte_by_byte(self) -> Reply:
        """Sends each byte as an HTTP chunk of its own."""
        return replace(self, bytewise=True)

    def stop_reason(self) -> str:
        calls = any(part.kind == "tool_use" for part in self.parts)
        return self.stop or ("tool_use" if calls else "end_turn")


def say(text: str) -> Reply:
    return Reply((Part("text", text),))


def think(text: str, *, redacted: bool = False) -> Reply:
    return Reply((Part("redacted_thinking" if redacted else "thinking", text),))


def use(tool: str, arguments: Mapping[str, Any] | str = "") -> Reply:
    """A call. A string is sent as it is, so it need not be JSON."""
    if not isinstance(arguments, str):
        arguments = json.dumps(arguments, ensure_ascii=False)
    return Reply((Part("tool_use", arguments, tool),))


def truncated(tool: str, partial_json: str) -> Reply:
    """A call that max_tokens cut off."""
    return use(tool, partial_json).stopping("max_tokens")


def status(
    code: int,
    message: str = "Scripted failure",
    *,
    retry_after: float | str | None = None,
    kind: str | None = None,
    headers: Mapping[str, str] | None = None,
) -> Reply:
    wait = {} if retry_after is None else {"retry-after": str(retry_after)}
    kind = kind or ERROR_TYPES.get(code, "invalid_request_error" if code < 500 else "api_error")
    return Reply(code=code, error=(kind, message), headers={**wait, **(headers or {})})


def drop() -> Reply:
    """Closes the connection before any header."""
    return Reply(ending="drop")


def hang() -> Reply:
    """Sends no header until the client hangs up."""
    return Reply(ending="hang")


@dataclass(frozen=True)
class ToolResult:
    id: str
    text: str
    # OpenAI's protocol has no such flag: there the text starts with "Error: ".
    is_error: bool


@dataclass
class Request:
    """What a client sent. The properties read the same for both protocols."""

    protocol: Protocol
    headers: dict[str, str]
    body: Json
    # Set when the client closes the connection before the reply has ended.
    hung_up: threading.Event = field(default_factory=threading.Event)

    @property
    def messages(self) -> list[Json]:
        return [each for each in self.body["messages"] if each["role"] != "system"]

    @property
    def system(self) -> str:
        prompts = [each["content"] for each in self.body["messages"] if each["role"] == "system"]
        return "\n\n".join(map(_text, prompts or [self.body.get("system")]))

    @property
    def tools(self) -> list[str]:
        return [tool.get("function", tool)["name"] for tool in self.body.get("tools", [])]

    @property
    def user_text(self) -> str:
        """The last thing that the user said."""
        texts = [_text(each["content"]) for each in self.messages if each["role"] == "user"]
        return next((text for text in reversed(texts) if text), "")

    @property
    def tool_results(self) -> list[ToolResult]:
        """The results sent since the model last spoke."""
        results: list[ToolResult] = []
        for message in self.messages:
            results = [] if message["role"] == "assistant" else results + _results(message)
        return results


def _blocks(content: Any) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(content or [])


def _text(content: Any) -> str:
    return "\n\n".join(block["text"] for block in _blocks(content) if block["type"] == "text")


def _results(message: Json) -> list[ToolResult]:
    if message["role"] == "tool":
        text = _text(message["content"])
        return [ToolResult(message["tool_call_id"], text, text.startswith("Error: "))]
    return [
        ToolResult(block["tool_use_id"], _text(block.get("content")), block.get("is_error", False))
        for block in _blocks(message.get("content"))
        if block["type"] == "tool_result"
    ]


def _require(condition: object, rule: str) -> None:
    if not condition:
        raise ValueError(rule)


def _validate(request: Request) -> None:
    body = request.body
    _require(request.headers.get("content-type", "").startswith("application/json"), "send JSON")
    _require(body["model"], "model is required")
    _require(body["stream"] is True, "only streaming requests are served")
    _require(request.messages and request.messages[0]["role"] == "user", "the user speaks first")
    for name in request.tools:
        _require(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name), f"invalid tool name {name!r}")
    _require(len(set(request.tools)) == len(request.tools), "tool names must be unique")
    (_validate_anthropic if request.protocol == "anthropic" else _validate_openai)(request)


def _validate_anthropic(request: Request) -> None:
    body, tools = request.body, request.body.get("tools", [])
    _require(request.headers.get("anthropic-version") in VERSIONS, "anthropic-version header")
    _require(body["max_tokens"] >= 1, "max_tokens must be positive")
    _require(all(tool["input_schema"]["type"] == "object" for tool in tools), "input_schema")
    blocks = _blocks(body.get("system"))
    waiting: list[str] = []
    for message in body["messages"]:
        content = _blocks(message["content"])
        _require(message["role"] in ("user", "assistant"), "roles are user and assistant")
        _require(content, "messages must have content")
        answers = [result.id for result in _results(message)]
        leading = all(block["type"] == "tool_result" for block in content[: len(answers)])
        _require(
            leading and sorted(answers) == sorted(waiting),
            "each tool_use needs one tool_result straight after, and each tool_result a tool_use",
        )
        waiting = [block["id"] for block in content if block["type"] == "tool_use"]
        _require(message["role"] == "user" or not answers, "tool_result is the user's")
        _require(message["role"] == "assistant" or not waiting, "tool_use is the assistant's")
        blocks += content + [inner for each in content for inner in _blocks(each.get("content"))]
    _require(not waiting, "the last tool_use has no tool_result")
    ids = [block["id"] for block in blocks if block["type"] == "tool_use"]
    _require(len(set(ids)) == len(ids), "tool_use ids must be unique")
    for block in blocks:
        if block["type"] == "text":
            _require(block["text"].strip(), "text blocks must not be empty")
        elif block["type"] == "tool_use":
            _require(isinstance(block["input"], dict), "tool_use input must be an object")
        elif block["type"] == "tool_result":
            _require(block.get("content") or not block.get("is_error"), "an error needs content")
        elif block["type"] == "thinking":
            _require(block["signature"] == SIGNATURE, "invalid signature in thinking block")
            _require("cache_control" not in block, "thinking blocks take no cache_control")
    _require(sum("cache_control" in each for each in blocks + tools) <= 4, "over 4 cache_control")


def _validate_openai(request: Request) -> None:
    _require(request.body.get("tools") != [], "tools must not be an empty array")
    waiting: list[str] = []
    for message in request.body["messages"]:
        if message["role"] == "tool":
            _require(message["tool_call_id"] in waiting, "a tool message must answer a call")
            _require(isinstance(message["content"], str), "a tool message holds text")
            waiting.remove(message["tool_call_id"])
            continue
        _require(message["role"] in ("system", "user", "assistant"), "unknown role")
        _require(not waiting, "each tool call needs a tool message straight after")
        _require(message.get("tool_calls") != [], "tool_calls must not be an empty array")
        for call in message.get("tool_calls", []):
            json.loads(call["function"]["arguments"])
            waiting.append(call["id"])
        _require(waiting or message.get("content") is not None, "content is required")
    _require(not waiting, "the last tool call has no tool message")


def _error(protocol: Protocol, kind: str, message: str) -> Json:
    if protocol == "anthropic":
        return {"type": "error", "error": {"type": kind, "message": message}}
    return {"error": {"message": message, "type": kind, "param": None, "code": kind}}


def _anthropic_events(reply: Reply, model: str, number: int) -> Iterator[Json]:
    usage = {
        "input_tokens": USAGE["input"],
        "output_tokens": 1,
        "cache_read_input_tokens": USAGE["cache_read"],
        "cache_creation_input_tokens": USAGE["cache_write"],
    }
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": model}
    yield {"type": "message_start", "message": {**message, "content": [], "usage": usage}}
    yield {"type": "ping"}
    for index, part in enumerate(reply.parts):
        starts: dict[str, Json] = {
            "text": {"text": ""},
            "thinking": {"thinking": "", "signature": ""},
            "redacted_thinking": {"data": part.text},
            "tool_use": {"id": f"call_{number}_{index}", "name": part.name, "input": {}},
        }
        block = {"type": part.kind, **starts[part.kind]}
        yield {"type": "content_block_start", "index": index, "content_block": block}
        deltas: list[Json] = []
        if part.kind == "tool_use":
            deltas = [{"type": "input_json_delta", "partial_json": p} for p in ["", *part.pieces()]]
        elif part.kind != "redacted_thinking":
            deltas = [{"type": f"{part.kind}_delta", part.kind: piece} for piece in part.pieces()]
        if part.kind == "thinking":
            deltas.append({"type": "signature_delta", "signature": SIGNATURE})
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    if reply.ending == "whole":
        end = {"stop_reason": reply.stop_reason(), "stop_sequence": None}
        yield {"type": "message_delta", "delta": end, "usage": {"output_tokens": USAGE["output"]}}
        yield {"type": "message_stop"}


def _openai_events(reply: Reply, body: Json, number: int) -> Iterator[Json]:
    head = {"id": f"chatcmpl-{number}", "object": "chat.completion.chunk", "created": 1}
    head["model"] = body["model"]

    def chunk(delta: Json, finish: str | None = None) -> Json:
        return {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    yield chunk({"role": "assistant", "content": ""})
    calls = 0
    for index, part in enumerate(reply.parts):
        if part.kind == "tool_use":
            call = {"index": calls, "id": f"call_{number}_{index}", "type": "function"}
            function = {"name": part.name, "arguments": ""}
            yield chunk({"tool_calls": [{**call, "function": function}]})
            for piece in part.pieces() or ["{}"]:
                yield chunk({"tool_calls": [{"index": calls, "function": {"arguments": piece}}]})
            calls += 1
        elif part.kind != "redacted_thinking":
            name = "content" if part.kind == "text" else "reasoning_content"
            yield from (chunk({name: piece}) for piece in part.pieces())
    if reply.ending == "whole":
        yield chunk({}, FINISH_REASONS.get(reply.stop_reason(), reply.stop_reason()))
        if body.get("stream_options", {}).get("include_usage"):
            cache = {
                "cached_tokens": USAGE["cache_read"],
                "cache_write_tokens": USAGE["cache_write"],
            }
            usage = {
                "prompt_tokens": USAGE["input"] + sum(cache.values()),
                "completion_tokens": USAGE["output"],
                "total_tokens": sum(USAGE.values()),
                "prompt_tokens_details": cache,
            }
            yield {**head, "choices": [], "usage": usage}


def _frames(reply: Reply, request: Request, number: int) -> Iterator[str]:
    if request.protocol == "anthropic":
        events = list(_anthropic_events(reply, request.body["model"], number))
    else:
        events = list(_openai_events(reply, request.body, number))
    if reply.ending == "error":
        events.append(_error(request.protocol, *reply.error))
    for event in events:
        name = f"event: {event['type']}\n" if "type" in event else ""
        yield f"{name}data: {json.dumps(event, ensure_ascii=False)}\n\n"
    if request.protocol == "openai" and reply.ending == "whole":
        yield "data: [DONE]\n\n"


class LoopbackModel:
    """Serves a list of replies in order, or those that a function of the request returns.

    With `key`, any other key gets a 401. A request past the end of the list gets a 400.
    """

    def __init__(
        self, script: Iterable[Reply] | Callable[[Request], Reply], *, key: str | None = None
    ) -> None:
        self.requests: list[Request] = []
        self.refusals: list[str] = []
        self._script = script if callable(script) else iter(script)
        self._key = key
        self._arrived = threading.Condition()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self._server.closing = threading.Event()
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> LoopbackModel:  # noqa: PYI034 (Python 3.10 has no Self)
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def wait_for(self, count: int = 1, timeout: float = 30) -> Request:
        """Waits until `count` requests have arrived, and returns the last of them."""
        with self._arrived:
            if not self._arrived.wait_for(lambda: len(self.requests) >= count, timeout):
                raise TimeoutError(f"{len(self.requests)} of {count} requests arrived")
            return self.requests[count - 1]

    def _answer(self, request: Request) -> tuple[Reply, int]:
        with self._arrived:
            self.requests.append(request)
            number = len(self.requests)
            self._arrived.notify_all()
        key = request.headers.get("authorization", "").partition("Bearer ")[2]
        if request.protocol == "anthropic":
            key = request.headers.get("x-api-key", key)
        if self._key not in (None, key):
            return status(401, f"Incorrect API key: {key}"), number
        try:
            _validate(request)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            self.refusals.append(repr(error))
            return status(400, repr(error)), number
        if callable(self._script):
            return self._script(request), number
        with self._arrived:
            return next(self._script, status(400, "The script has no more replies")), number


class _Server(ThreadingHTTPServer):
    model: LoopbackModel
    closing: threading.Event


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_POST(self) -> None:
        self.close_connection = True
        sent = self.rfile.read(int(self.headers.get("content-length", 0)))
        protocol = ROUTES.get(self.path)
        if protocol is None:
            return self._fail("anthropic", status(404, f"No route {self.path}"))
        try:
            body = json.loads(sent)
        except ValueError:
            return self._fail(protocol, status(400, "The body is not JSON"))
        request = Request(protocol, {k.lower(): v for k, v in self.headers.items()}, body)
        reply, number = self.server.model._answer(request)
        try:
            if reply.code != 200:
                self._fail(protocol, reply)
            elif reply.parts or reply.ending in ("whole", "error"):
                self._stream(reply, _frames(reply, request, number))
            if reply.ending == "hang" and self._client_hangs_up():
                request.hung_up.set()
        except ConnectionError:
            request.hung_up.set()

    def _head(self, code: int, headers: Mapping[str, str]) -> None:
        self.send_response(code)
        for name, value in {**headers, "connection": "close"}.items():
            self.send_header(name, value)
        self.end_headers()

    def _fail(self, protocol: Protocol, reply: Reply) -> None:
        body = json.dumps(_error(protocol, *reply.error)).encode()
        framing = {"content-type": "application/json", "content-length": str(len(body))}
        self._head(reply.code, {**framing, **reply.headers})
        self.wfile.write(body)

    def _stream(self, reply: Reply, frames: Iterable[str]) -> None:
        self._head(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        for frame in map(str.encode, frames):
            for chunk in [bytes([byte]) for byte in frame] if reply.bytewise else [frame]:
                self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        if reply.ending in ("whole", "error"):
            self.wfile.write(b"0\r\n\r\n")

    def _client_hangs_up(self) -> bool:
        connection: socket.socket = self.connection
        while not self.server.closing.is_set():
            if select.select([connection], [], [], 0.02)[0] and not connection.recv(1):
                return True
        return False
