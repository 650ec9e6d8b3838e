"""Arguments in the forms that the native half takes."""

import json
import os
from array import array
from collections.abc import Iterable
from datetime import datetime
from typing import Any, Protocol

Path = str | os.PathLike[str]


class Array(Protocol):
    """A NumPy array, which is used without importing NumPy."""

    def __array__(self) -> Any: ...


Vector = Array | Iterable[float]
Matrix = Array | Iterable[Vector]


def _array(values: Any, axes: int) -> tuple[bytes, tuple[int, ...]]:
    found = values.__array__()
    if found.ndim != axes:
        raise ValueError(f"expected an array of {axes} dimension(s), not of shape {found.shape}")
    return found.astype("float32", casting="same_kind", copy=False).tobytes(), found.shape


def vector(values: Any) -> bytes:
    """The 32-bit floats of a vector."""
    if hasattr(values, "__array__"):
        return _array(values, 1)[0]
    if isinstance(values, (str, bytes, bytearray)):
        raise TypeError(f"a vector is a sequence of numbers, not {type(values).__name__}")
    return array("f", values).tobytes()


def matrix(rows: Any) -> tuple[bytes, int, int]:
    """The 32-bit floats of a matrix, with its numbers of rows and columns."""
    if hasattr(rows, "__array__"):
        floats, (count, width) = _array(rows, 2)
        return floats, count, width
    packed = [vector(row) for row in rows]
    if len(set(map(len, packed))) > 1:
        raise ValueError("the vectors differ in length")
    return b"".join(packed), len(packed), len(packed[0]) // 4 if packed else 0


def texts(values: Iterable[str]) -> list[str]:
    """A list of texts. One text alone would be taken for its letters."""
    if isinstance(values, str):
        raise TypeError(f"expected a list of texts, not the text {values[:20]!r}")
    return list(values)


def _plain(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.timestamp()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} cannot be used here")


to_json = json.JSONEncoder(default=_plain, allow_nan=False).encode


def filters(scope: str | None, tags: Iterable[str], others: dict[str, Any]) -> str | None:
    """The conditions of a search, or None if there are none."""
    if scope is None and not tags and not others:
        return None
    return to_json({"scopes": [] if scope is None else [scope], "tags": texts(tags), **others})
