"""A session's turns, folded from their events into what the faces show."""

from __future__ import annotations

import json
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from cortexel.houdini.history import Request
from cortexel.houdini.panel.look import one_line
from cortexel.turns import Event, Turn

MARKS = {"running": "•", "done": "✓", "failed": "✗"}


@dataclass
class Step:
    """One tool call of a turn. Its `state` is a key of `MARKS`."""

    tool: str
    summary: str
    state: str = "running"
    error: str = ""

    @property
    def title(self) -> str:
        """The tool, in words."""
        return self.tool.removeprefix("houdini_").removeprefix("synapse_").replace("_", " ")


@dataclass
class Exchange:
    """One turn. Its `status` is empty until it ends."""

    prompt: str
    turn: Turn
    steps: dict[str, Step] = field(default_factory=dict)
    status: str = ""
    error: str = ""
    reply: list[str] = field(default_factory=list)
    seen: int = 0


class Conversation:
    """Reads turns in order, and tells `heard` of each event, after one of type "prompt"."""

    def __init__(self, heard: Callable[[Exchange, Event], None]) -> None:
        self._heard = heard
        self._events = deque[Event]()
        self.latest: Exchange | None = None
        self.latest_work: Exchange | None = None
        self.begun = self.tokens = 0

    @property
    def is_running(self) -> bool:
        """Whether a turn's end is still to be read."""
        return self.latest is not None and not self.latest.status

    def advance(self, requests: Sequence[Request], seconds: float) -> bool:
        """Read for about `seconds` at most, and say whether there may be more to read now."""
        end = time.perf_counter() + seconds
        while True:
            if self.latest is None or self.latest.status:
                if self.begun >= len(requests):
                    return False
                request, self.begun = requests[self.begun], self.begun + 1
                self.latest = Exchange(request.prompt, request.turn)
                self._heard(self.latest, {"type": "prompt"})
            elif self._events:
                self._fold(self.latest, self._next_event())
            else:
                self._events.extend(self.latest.turn.poll(self.latest.seen))
                self.latest.seen += len(self._events)
                if not self._events:
                    return False
            if time.perf_counter() >= end:
                return True

    def _next_event(self) -> Event:
        """A run of text is taken as one event, to be laid out once."""
        if self._events[0]["type"] != "text":
            return self._events.popleft()
        pieces = []
        while self._events and self._events[0]["type"] == "text":
            pieces.append(self._events.popleft()["text"])
        return {"type": "text", "text": "".join(pieces)}

    def _fold(self, exchange: Exchange, event: Event) -> None:
        match event["type"]:
            case "text":
                exchange.reply.append(event["text"])
            case "retry":
                exchange.reply.clear()
            case "usage":
                self.tokens += sum(event["tokens"].values())
            case "tool_requested":
                exchange.steps[event["id"]] = Step(event["tool"], _summary(event["arguments"]))
                exchange.reply.clear()
                self.latest_work = exchange
            case "tool_result" if step := exchange.steps.get(event["id"]):
                step.state = "failed" if event["is_error"] else "done"
                step.error = _message(event["text"]) if event["is_error"] else ""
            case "end":
                exchange.status, exchange.error = event["status"], event["error"] or ""
                for step in exchange.steps.values():
                    if step.state == "running":
                        step.state, step.error = "failed", "stopped"
        self._heard(exchange, event)


def _summary(arguments: Any) -> str:
    values = arguments.values() if isinstance(arguments, dict) else [arguments]
    return one_line(" ".join(it[:200] for it in values if isinstance(it, str)), 48)


def _message(text: str) -> str:
    """The words of a tool's error, which may be structured."""
    try:
        return one_line(str(json.loads(text)["error"]), 200)
    except (ValueError, KeyError, TypeError):
        return one_line(text, 200)


def ending(exchange: Exchange) -> str:
    """Why a turn ended early, in words, or nothing if it did not."""
    words = {
        "": "",
        "complete": "",
        "cancelled": "Stopped.",
        "max_iterations": "It reached its limit of steps. Ask it to go on.",
        "max_tokens": "It reached its limit of tokens.",
        "context_full": "The conversation no longer fits in the model's context.",
        "refusal": "The model declined.",
    }
    return words.get(exchange.status, exchange.error or f"It ended with {exchange.status}.")
