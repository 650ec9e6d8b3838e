"""Contenders, each in a process of its own, which take turns so that all meet the same noise."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import Any

from harness.processes import Server
from harness.results import Timing
from harness.timing import Lap

# Idle OpenMP and BLAS threads spin for a while, which would be charged to whoever runs next.
SETTLE_SECONDS = 0.15
# The first step builds what is built on first use, and the second shows the pace.
WARM_UP = 2


@dataclass
class Laps:
    """A contender's steps. `positions` says which items of a race they were."""

    contender: str
    seconds: list[float] = field(default_factory=list)
    results: list[Any] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)
    peak_mb: float = 0

    def add(self, more: "Laps") -> None:
        """Take in further steps."""
        self.seconds += more.seconds
        self.results += more.results
        self.positions += more.positions
        self.peak_mb = max(self.peak_mb, more.peak_mb)

    def in_all(self) -> "Laps":
        """These steps as one, which gives what the last gave."""
        return Laps(self.contender, [sum(self.seconds)], self.results[-1:], [], self.peak_mb)

    def timing(self, case: str, size: str, recall: float | None = None) -> Timing:
        """The median step."""
        return Timing(case, size, self.contender, median(self.seconds), self.peak_mb, recall)


class Contender(Server):
    """A process that takes steps, as `contend.py` describes."""

    def take(self, steps: Iterable[tuple[str, object]]) -> Laps:
        """Take some steps, each a name and its argument."""
        self.reset_peak()
        self.send([{name: argument} for name, argument in steps])
        laps = [Lap(*it) for it in self.receive()]
        peak_mb = max((it.peak_mb or 0 for it in laps), default=0) or self.memory_mb()
        return Laps(self.name, [it.seconds for it in laps], [it.result for it in laps], [], peak_mb)

    def do(self, **steps: object) -> Laps:
        """Take the steps that are named, and count them as one."""
        return self.take(steps.items()).in_all()

    def each(self, step: str, items: Iterable[object]) -> Laps:
        """Take one step for each item."""
        return self.take((step, item) for item in items)


def in_turns(names: Iterable[str], rounds: int, turn: Callable[[str], Laps]) -> dict[str, Laps]:
    """Give each name a turn in each round, and gather its steps."""
    gathered = {name: Laps(name) for name in names}
    for _ in range(rounds):
        for name, laps in gathered.items():
            laps.add(turn(name))
    return gathered


def race(
    contenders: Iterable[Contender],
    step: str,
    items: Sequence[object],
    rounds: int,
    patience: float = 0.5,
    settle: float = SETTLE_SECONDS,
) -> dict[str, Laps]:
    """Share `items` among the rounds, after a warm-up.

    A slow contender takes only as many of a round's items as fit in `patience` seconds.
    """
    named = {it.name: it for it in contenders}
    size = max(1, (len(items) - WARM_UP) // rounds)
    firsts = {name: iter(range(WARM_UP, len(items), size)) for name in named}
    paces = {name: it.each(step, items[:WARM_UP]).seconds[-1] for name, it in named.items()}

    def turn(name: str) -> Laps:
        time.sleep(settle)
        first, count = next(firsts[name]), max(1, int(min(size, patience / paces[name])))
        laps = named[name].each(step, items[first : first + count])
        laps.positions = list(range(first, first + count))
        paces[name] = median(laps.seconds)
        return laps

    return in_turns(named, min(rounds, len(items) - WARM_UP), turn)


def timings(laps: dict[str, Laps], case: str, size: str) -> dict[str, Timing]:
    """Each contender's median step."""
    return {name: it.timing(case, size) for name, it in laps.items()}
