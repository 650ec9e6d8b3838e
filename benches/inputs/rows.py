"""Memories as contenders are given them: a folder with `texts`, one a line, and `vectors`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

DIMENSION = 384

Matrix = NDArray[np.float32]


def write(folder: Path, vectors: Matrix, texts: Sequence[str] = ()) -> Path:
    """Fill a folder. Without texts, each memory's is its number."""
    texts = texts or [f"Memory {row}" for row in range(len(vectors))]
    (folder / "texts").write_text("\n".join(texts), "utf-8")
    vectors.tofile(folder / "vectors")
    return folder


def texts(folder: str) -> list[str]:
    """Read a folder's texts."""
    return (Path(folder) / "texts").read_text("utf-8").split("\n")


def vectors(folder: str) -> Matrix:
    """Read a folder's vectors."""
    return np.fromfile(Path(folder) / "vectors", np.float32).reshape(-1, DIMENSION)


def unit(vectors: Matrix) -> Matrix:
    """Scale each row to a length of 1, in place."""
    vectors /= np.sqrt(np.einsum("rd,rd->r", vectors, vectors))[:, None]
    return vectors


def random_vectors(count: int, seed: int) -> Matrix:
    """Unit vectors with no structure, the hardest case for the coarse bound."""
    return unit(np.random.default_rng(seed).standard_normal((count, DIMENSION), np.float32))
