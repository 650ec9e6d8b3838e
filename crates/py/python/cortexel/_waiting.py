"""Waiting in a way that Ctrl+C can end, and that lets a host keep its main thread working."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable

_SLICE_SECONDS = 0.1

# A host whose tools need the main thread sets this. When that thread starts to wait, it is given the
# native call or turn, if known. What it returns is called between looks, with the most seconds that
# it may take, and ends the wait by raising.
meanwhile: Callable[[object], Callable[[float], None]] | None = None


def wait(step: Callable[[float], bool], timeout: float | None) -> bool:
    """Call `step`, which waits up to so many seconds, until it is true or `timeout` has passed."""
    end = time.monotonic() + (math.inf if timeout is None else timeout)
    is_main = threading.current_thread() is threading.main_thread()
    host = meanwhile(getattr(step, "__self__", None)) if is_main and meanwhile else None
    while True:
        seconds = max(0.0, min(_SLICE_SECONDS, end - time.monotonic()))
        work = host if seconds else None
        if step(0.0 if work else seconds):
            return True
        if work:
            work(seconds)
        elif not time.monotonic() < end:
            return False
