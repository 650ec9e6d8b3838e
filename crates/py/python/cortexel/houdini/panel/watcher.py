"""Keeps the store off the main thread: a thread that reads it, and writes for the panel."""

from __future__ import annotations

import atexit
import queue
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from cortexel.houdini.panel.qt import Qt, QtCore

_LOOK_SECONDS = 0.2
_EXIT_SECONDS = 2.0

Then = Callable[[Any], object]


class Watcher(QtCore.QObject):
    """Calls `look` five times a second while awake, and runs jobs in order.

    Qt's main thread hears of it only when there is news, so an idle panel needs no timer.
    """

    _posted = QtCore.Signal()

    def __init__(self, parent: QtCore.QObject, look: Callable[[], None], failed: Then) -> None:
        super().__init__(parent)
        self._look, self._failed = look, failed
        self._jobs = queue.SimpleQueue[Callable[[], None] | None]()
        self._news = deque[tuple[Then, Any]]()
        # Held while signalling, so that Qt cannot delete this object meanwhile.
        self._lock = threading.Lock()
        self._is_open, self._is_awake = True, False
        self._posted.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        self._thread = threading.Thread(target=self._run, name="cortexel-panel", daemon=True)
        self._thread.start()
        atexit.register(self._at_exit)

    def set_awake(self, is_awake: bool) -> None:
        """Look, or stop looking while no one can see the panel."""
        self._is_awake = is_awake
        self._jobs.put(lambda: None)

    def do(self, job: Callable[[], Any], then: Then | None = None) -> None:
        """Run `job` on the thread, and then `then` with its result on the main thread."""

        def run() -> None:
            try:
                result = job()
            except Exception as error:  # noqa: BLE001
                # If the thread ended, no approval would be shown again.
                self.post(self._failed, str(error))
            else:
                if then:
                    self.post(then, result)

        self._jobs.put(run)

    def post(self, then: Then, news: Any) -> None:
        """From any thread, call `then` with `news` on the main one, unless closed by then."""
        with self._lock:
            if self._is_open:
                self._news.append((then, news))
                self._posted.emit()

    def close(self) -> None:
        """Return at once. The thread ends after the jobs that it has, such as an answer."""
        with self._lock:
            self._is_open = self._is_awake = False
            self._news.clear()
        self._jobs.put(None)
        atexit.unregister(self._at_exit)

    def _at_exit(self) -> None:
        self.close()
        self._thread.join(_EXIT_SECONDS)

    def _deliver(self) -> None:
        while self._news:
            then, news = self._news.popleft()
            then(news)

    def _run(self) -> None:
        due = 0.0
        while True:
            try:
                job = self._jobs.get(
                    timeout=max(0.0, due - time.monotonic()) if self._is_awake else None
                )
                if job is None:
                    return
                job()
            except queue.Empty:
                pass
            if self._is_awake and self._jobs.empty():
                self._look()
                due = time.monotonic() + _LOOK_SECONDS
