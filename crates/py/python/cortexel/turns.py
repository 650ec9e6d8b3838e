"""Turns: a prompt, and the model calls and tool calls that answer it."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from cortexel import _native, _waiting
from cortexel._convert import Path
from cortexel._handle import Handle
from cortexel.acting import requester
from cortexel.errors import NotDoneError, checked

Event = dict[str, Any]


@dataclass(frozen=True)
class TurnResult:
    """What came of a turn. `text` is what the model said after its last tool call.

    `status` is "complete", "cancelled", "api_error", "max_iterations", "max_tokens",
    "context_full", "refusal", "unknown_stop_reason" or "failed".
    """

    status: str
    text: str
    iterations: int
    messages: list[dict[str, Any]]
    tool_calls_made: int
    tool_errors: int
    tokens: dict[str, int]
    cost: float | None
    delegate: str
    expert: str
    memories_used: list[str]
    error: str | None
    reflex: str | None = None


class Turn(Handle[_native.Turn]):
    """A handle to a turn. Dropping it does not cancel the turn."""

    def result(self, timeout: float | None = None) -> TurnResult:
        """Wait for its result. A turn that failed or was cancelled has one too."""
        if not self.wait(timeout):
            raise NotDoneError("the turn is still running")
        return TurnResult(**json.loads(self._native.result()))

    def cancel(self) -> bool:
        """Stop its request and its pending tools. If this says True, it ends as cancelled."""
        return self._native.cancel()

    @checked
    def poll(self, seen: int = 0) -> list[Event]:
        """The events after the first `seen`, without waiting."""
        return self._events_after(seen, 0.0)

    def events(self) -> Iterator[Event]:
        """Every event from the first to "end", waiting for each. Each is a dict with a `type`."""
        arrived: list[Event] = []

        def look(seconds: float) -> bool:
            arrived.extend(self._events_after(len(arrived), seconds))
            return len(arrived) > seen

        seen = 0
        while not arrived or arrived[-1]["type"] != "end":
            _waiting.wait(look, None)
            yield from arrived[seen:]
            seen = len(arrived)

    def _events_after(self, seen: int, seconds: float) -> list[Event]:
        events: list[Event] = json.loads(self._native.events_after(seen, seconds))
        return events


class Conversing:
    """The part of `Runtime` that concerns turns."""

    _native: _native.Runtime

    @checked
    def submit_turn(
        self,
        prompt: str,
        *,
        system: str = "",
        context: str = "",
        delegate: str | None = None,
        api_key: str | None = None,
        **who: Any,
    ) -> Turn:
        """Ask the model, and return at once. A session's turns run in order, as one conversation.

        `system` is your own instructions, and `context` is data for this turn. The other keywords
        are those of `submit_call`. Unless `autonomous=True`, the prompt counts as the person's
        request, and so as consent to reversible edits. A tool cannot do this.
        """
        texts, conversations = (prompt, system, context), _native.Conversations(self._native)
        return Turn(conversations.submit(texts, delegate, api_key, requester(**who)))

    @checked
    def notify(self, notice: str, *, session: str | None = None, project: Path = ".") -> None:
        """Give the session's next model call, in a running turn or a later one, news as data."""
        who = requester(session=session, project=project)
        _native.Conversations(self._native).notify(notice, who)

    @checked
    def clear_conversation(self, *, session: str | None = None, project: Path = ".") -> None:
        """Make the session's next turn start a new conversation. Memories and the record stay."""
        _native.Conversations(self._native).clear(requester(session=session, project=project))
