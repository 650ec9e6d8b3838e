"""Slow work, done in order away from the main thread."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable


class Errands:
    """Has a thread only while there is work. A task must not raise."""

    def __init__(self) -> None:
        self._tasks: deque[Callable[[], None]] = deque()
        self._changed = threading.Condition()

    def add(self, task: Callable[[], None]) -> None:
        """Run `task` after those before it."""
        with self._changed:
            self._tasks.append(task)
            if len(self._tasks) > 1:
                return
        try:
            threading.Thread(target=self._work, name="cortexel-store", daemon=True).start()
        except RuntimeError:  # Python 3.12 starts no thread once it has begun to exit.
            self._work()

    def wait(self, seconds: float | None) -> bool:
        """Wait until none is left, and say whether that is so."""
        with self._changed:
            return self._changed.wait_for(lambda: not self._tasks, seconds)

    def _work(self) -> None:
        while True:
            self._tasks[0]()
            with self._changed:
                self._tasks.popleft()
                if not self._tasks:
                    self._changed.notify_all()
                    return
