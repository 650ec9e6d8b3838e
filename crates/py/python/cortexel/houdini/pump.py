"""Runs the tools' jobs on Houdini's main thread, a little at a time."""

from __future__ import annotations

import json
import threading
import time
from collections.abc import Callable
from typing import Any

from cortexel import _native, _waiting
from cortexel.houdini.host import jobs

BUDGET_SECONDS = 0.0015
_HEADLESS_WAIT_SECONDS = 0.002
_HELD_WAIT_SECONDS = 0.1


class Pump:
    """Drains a bridge's queue. Use it on the main thread only."""

    def __init__(self, bridge: _native.Bridge) -> None:
        self._bridge = bridge
        self._is_running = False

    def run(self, budget: float = BUDGET_SECONDS, wait: float = 0.0) -> bool:
        """Run jobs for about `budget` seconds, and say whether more may be waiting.

        A job is never cut short. With `wait`, wait that long for the first.
        """
        if threading.current_thread() is not threading.main_thread():
            raise RuntimeError("Houdini's jobs run on its main thread only")
        # Houdini may turn its event loop within a cook, and a job must not start within another.
        if self._is_running:
            return False
        self._is_running = True
        try:
            job = self._bridge.next_job(wait)
            end = time.perf_counter() + budget
            while job:
                self._serve(*job, held=None)
                if time.perf_counter() >= end:
                    return True
                job = self._bridge.next_job(0.0)
            return False
        finally:
            self._is_running = False

    def until(self, is_done: Callable[[], bool], timeout: float | None = None) -> bool:
        """Wait on the main thread for work that may need it, and say whether that finished."""

        def step(seconds: float) -> bool:
            if not is_done():
                if self._is_running:
                    raise RuntimeError("a tool cannot wait for another on the main thread")
                self.run(wait=min(seconds, _HEADLESS_WAIT_SECONDS))
            return is_done()

        return _waiting.wait(step, timeout)

    def _serve(self, number: int, text: str, held: jobs.Run | None) -> None:
        reply: dict[str, Any] = {"error": {"type": "Interrupted", "message": "Houdini stopped it"}}
        try:
            reply = jobs.perform(json.loads(text), held, self._hold)
        finally:
            self._bridge.finish_job(number, jobs.to_json(reply))

    def _hold(self, run: jobs.Run) -> None:
        """Serve one batch's steps, and no one else, until it lets go."""
        while self._bridge.is_held():
            if job := self._bridge.next_job(_HELD_WAIT_SECONDS):
                self._serve(*job, held=run)
