"""What the artist has asked for in one project. Any thread may use it."""

from __future__ import annotations

import json
import threading
from typing import NamedTuple

from cortexel import Turn, _native


class Request(NamedTuple):
    """What the artist asked for and when, and the turn that answers it."""

    prompt: str
    turn: Turn
    time: float


class History:
    """Its list only grows. When a request has to go, the others get a new list."""

    def __init__(self, store: _native.ProjectStore) -> None:
        self._store, self._lock = store, threading.Lock()
        self._requests: list[Request] = []
        self._open: list[Turn] = []

    def add(self, request: Request) -> None:
        """Keep a request that has just been made."""
        with self._lock:
            self._requests.append(request)
            self._open.append(request.turn)

    def turns(self) -> list[Turn]:
        """The turns under way or waiting, oldest first."""
        with self._lock:
            self._open = [it for it in self._open if not it.done()]
            return list(self._open)

    def requests(self) -> list[Request]:
        """Those that no process has forgotten. This reads the store."""
        ids = [it.turn.id for it in self._requests]
        gone = set(json.loads(self._store.forgotten_among(json.dumps(ids))))
        with self._lock:
            if any(it.turn.id in gone for it in self._requests):
                kept = (it for it in self._requests if it.turn.id not in gone)
                self._requests = [it for it in kept if not _never_began(it.turn)]
            return self._requests


def _never_began(turn: Turn) -> bool:
    """The store has no record of such a turn, so it cannot say whether its words were meant."""
    return turn.done() and not turn.result().delegate
