"""What the peers that search vectors have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
from harness.timing import Lap, lap, medians
from inputs import rows as row_files
from inputs.rows import Matrix

from contenders import Closable

TRIAL_ROUNDS = 3
# A way that is this many times slower than the best at its first try gets no more.
HOPELESS = 4


class VectorPeer(Closable, ABC):
    """A peer is timed from a ready array to its own form of result, and has no weights to apply."""

    @abstractmethod
    def add(self, texts: list[str], vectors: Matrix) -> None:
        """Take in rows."""

    @abstractmethod
    def find(self, queries: Matrix) -> Any:
        """Search for the nearest rows to each query."""

    def rows_in(self, found: Any) -> Iterable[Iterable[Any]]:
        """The numbers of the rows that `find` gave for each query."""
        return list(found)

    def ways(self) -> list[Callable[[], object]]:
        """The ways to set up a search that change only its speed."""
        return []

    def open(self, store: str = "") -> Lap:
        return Lap(0)

    def fill(self, rows: str, **_: object) -> Lap:
        return lap(partial(self.add, row_files.texts(rows), row_files.vectors(rows)))

    def index(self) -> Lap:
        """Build the index, if adding rows has not."""
        return Lap(0)

    def deposit(self, text: str, vector: list[float]) -> Lap:
        return lap(partial(self.add, [text], np.array([vector], np.float32)))

    def choose(self, calls: list[list[list[float]]]) -> Lap:
        """Set up the way that is fastest for calls like these."""
        asked = list(np.array(calls, np.float32))

        def seconds(way: Callable[[], object], rounds: int = TRIAL_ROUNDS) -> float:
            way()
            return medians(asked, rounds, self.find)[0]

        if heat := {way: seconds(way, 1) for way in self.ways()}:
            finalists = [way for way in heat if heat[way] < HOPELESS * min(heat.values())]
            min(finalists, key=seconds)()
        return Lap(0)

    def query_many(self, vectors: list[list[float]]) -> Lap:
        find = partial(self.find, np.array(vectors, np.float32))
        return lap(find, lambda found: [list(map(int, it)) for it in self.rows_in(found)])

    def query(self, vector: list[float]) -> Lap:
        taken = self.query_many([vector])
        return taken._replace(result=taken.result[0])
