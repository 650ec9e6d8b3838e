"""What a plain scan finds, by which every vector search is judged."""

from collections.abc import Sequence

import numpy as np
from contenders import LIMIT
from inputs.rows import Matrix
from numpy.typing import NDArray

from harness.processes import require

# Scores that differ by less are the same to 32-bit precision.
TIE = 1e-6
QUERIES_AT_ONCE = 128


class Scan:
    """The best scores of each query, when each row's cosine is weighted as Cortexel weights it."""

    def __init__(self, vectors: Matrix, queries: Matrix, weights: Matrix) -> None:
        self.vectors, self.queries, self.weights = vectors, queries, weights
        best, tenth = [], []
        for first in range(0, len(queries), QUERIES_AT_ONCE):
            cosines = queries[first : first + QUERIES_AT_ONCE] @ vectors.T
            best.append(highest(np.minimum(cosines, cosines * weights)))
            tenth.append(highest(cosines)[:, -1:])
        self.best, self.tenth = np.concatenate(best), np.concatenate(tenth)

    def recall(self, asked: Sequence[int], found: Sequence[Sequence[int]]) -> float:
        """Recall@10 by cosine alone, for the queries with these numbers."""
        return recall(cosines_of(self.vectors, self.queries[asked], found), self.tenth[asked])

    def require_exact(self, asked: Sequence[int], found: Sequence[Sequence[int]]) -> None:
        """Stop the suite unless these are the scan's rows in its order, or tie with them."""
        require(all(len(set(rows)) == LIMIT for rows in found), "a result has too few rows")
        cosines = cosines_of(self.vectors, self.queries[asked], found)
        scores = np.minimum(cosines, cosines * self.weights[np.array(found)])
        require(np.allclose(scores, self.best[asked], 0, TIE), "a result is not that of a scan")


def highest(scores: Matrix) -> Matrix:
    """Each query's best scores, in falling order."""
    return np.sort(np.partition(scores, -LIMIT)[:, -LIMIT:])[:, ::-1]


def cosines_of(vectors: Matrix, queries: Matrix, found: Sequence[Sequence[int]]) -> Matrix:
    """The cosine of each row that was found with its query."""
    cosines: Matrix = np.einsum("qkd,qd->qk", vectors[np.array(found)], queries)
    return cosines


def recall(cosines: Matrix, tenth: NDArray[np.float32]) -> float:
    """The share of rows that are among the best. One that ties with the tenth is as good."""
    return float(np.mean(cosines >= tenth - TIE))
