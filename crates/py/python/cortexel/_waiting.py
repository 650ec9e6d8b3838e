"""Waiting in a way that Ctrl+C can end."""

import math
import time
from collections.abc import Callable

_SLICE_SECONDS = 0.1


def wait(step: Callable[[float], bool], timeout: float | None) -> bool:
    """Call `step`, which waits up to so many seconds, until it is true or `timeout` has passed."""
    end = time.monotonic() + (math.inf if timeout is None else timeout)
    while not step(max(0.0, min(_SLICE_SECONDS, end - time.monotonic()))):
        if not time.monotonic() < end:
            return False
    return True
