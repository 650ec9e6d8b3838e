"""FAISS's flat, graph and binary indexes."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from harness.machine import THREAD_COUNTS
from harness.timing import Lap
from inputs.rows import DIMENSION, Matrix
from threadpoolctl import threadpool_info  # type: ignore[import-untyped]

from contenders import LIMIT
from contenders.vector_peer import VectorPeer

# FAISS ships an OpenBLAS that is older than some AVX-512 CPUs and gives them a slower kernel.
# The choice is read when the library loads.
if any(pool.get("architecture") == "SkylakeX" for pool in threadpool_info()):
    os.environ.setdefault("OPENBLAS_CORETYPE", "SkylakeX")

import faiss

NEIGHBOURS = 32
RESCORED = 200


def set_up(threads: int, blas: bool = False) -> None:
    """Choose the thread count, and which of its two routines a flat search uses."""
    faiss.omp_set_num_threads(threads)
    faiss.cvar.distance_compute_blas_threshold = 0 if blas else 2**31 - 1


class Flat(VectorPeer):
    """The exact scan."""

    def __init__(self) -> None:
        self.searched: Any = faiss.IndexFlatIP(DIMENSION)

    def add(self, texts: list[str], vectors: Matrix) -> None:
        self.searched.add(vectors)

    def find(self, queries: Matrix) -> Any:
        return self.searched.search(queries, LIMIT)[1]

    def ways(self) -> list[Callable[[], object]]:
        return [partial(set_up, count, blas) for count in THREAD_COUNTS for blas in (False, True)]


class Hnsw(Flat):
    """The graph."""

    def __init__(self) -> None:
        self.searched = faiss.IndexHNSWFlat(DIMENSION, NEIGHBOURS, faiss.METRIC_INNER_PRODUCT)

    def ways(self) -> list[Callable[[], object]]:
        return [partial(set_up, count) for count in THREAD_COUNTS]

    def widen(self, width: int) -> Lap:
        self.searched.hnsw.efSearch = width
        return Lap(0)


class Binary(VectorPeer):
    """A flat Hamming search of sign bits, whose nearest are rescored."""

    def add(self, texts: list[str], vectors: Matrix) -> None:
        self.vectors, self.signs = vectors, faiss.IndexBinaryFlat(DIMENSION)
        self.signs.add(np.packbits(vectors > 0, axis=1))

    def find(self, queries: Matrix) -> Any:
        nearest = self.signs.search(np.packbits(queries > 0, axis=1), RESCORED)[1]
        pairs = zip(nearest, queries, strict=True)
        return [near[np.argsort(self.vectors[near] @ -query)[:LIMIT]] for near, query in pairs]

    def ways(self) -> list[Callable[[], object]]:
        return [partial(set_up, count) for count in THREAD_COUNTS]
