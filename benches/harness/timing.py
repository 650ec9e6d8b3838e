"""Timing within one process."""

import time
from collections.abc import Callable, Sequence
from statistics import median
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")


class Lap(NamedTuple):
    """One timed step, and what it gave. `peak_mb` is that of another process that did the work."""

    seconds: float
    result: Any = None
    peak_mb: float | None = None


def lap(work: Callable[[], T], summary: Callable[[T], Any] = lambda _: None) -> Lap:
    """Time `work`, and then sum up what it gave."""
    began = time.perf_counter()
    result = work()
    return Lap(time.perf_counter() - began, summary(result))


def medians(items: Sequence[T], rounds: int, *ways: Callable[[T], object]) -> list[float]:
    """The median seconds that each way takes for an item. They take turns, a round at a time."""
    times: list[list[float]] = [[] for _ in ways]
    for _ in range(rounds):
        for way, taken in zip(ways, times, strict=True):
            for item in items:
                began = time.perf_counter()
                way(item)
                taken.append(time.perf_counter() - began)
    return [median(taken) for taken in times]
