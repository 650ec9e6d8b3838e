"""USearch's graph, with the type of number that it picks for this CPU."""

from collections.abc import Callable, Iterable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from harness.machine import THREAD_COUNTS
from harness.timing import Lap
from inputs.rows import DIMENSION, Matrix

from contenders import LIMIT
from contenders.vector_peer import VectorPeer


class USearch(VectorPeer):
    """An index in memory."""

    def __init__(self) -> None:
        self.graph = import_module("usearch.index").Index(ndim=DIMENSION, metric="ip")
        self.threads = 0

    def add(self, texts: list[str], vectors: Matrix) -> None:
        self.graph.add(np.arange(len(vectors)), vectors)

    def find(self, queries: Matrix) -> Any:
        return self.graph.search(queries, LIMIT, threads=self.threads).keys

    def rows_in(self, found: Any) -> Iterable[Iterable[Any]]:
        return list(np.atleast_2d(found))

    def ways(self) -> list[Callable[[], object]]:
        return [partial(setattr, self, "threads", count) for count in THREAD_COUNTS]

    def widen(self, width: int) -> Lap:
        self.graph.expansion_search = width
        return Lap(0)
