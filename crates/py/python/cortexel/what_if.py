"""What-if runs: a sweep over a grid of settings, and a diff of two runs."""

import functools
import itertools
import json
import os
import pathlib
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor, Future
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any, overload

from cortexel import _native
from cortexel._convert import Path, texts, to_json
from cortexel.errors import InvalidInputError, checked

Source = Path | Iterable[Path]

# Each task reads the transcripts once, so a large grid is not cut into single points.
_MOST_TASKS = 64


@dataclass(frozen=True)
class Row:
    """One point of a sweep, and its world as of the last event.

    `volatile`, `consolidated` and `archived` count memories, and `green` to `red` count the
    exchanges that ended at each level of burnout. `state_hash` covers the settings too.
    """

    settings: dict[str, Any]
    volatile: int
    consolidated: int
    archived: int
    mean_utility: float
    sleep_passes: int
    revived: int
    green: int
    yellow: int
    orange: int
    red: int
    red_onsets: int
    warnings: int
    state_changes: int
    skipped: int
    state_hash: str


@dataclass(frozen=True)
class Sweep(Sequence[Row]):
    """The rows of a sweep, in the grid's order: its last key moves fastest.

    `notes` says if a setting cannot act on the source.
    """

    keys: list[str]
    rows: list[Row]
    notes: list[str]

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | list[Row]:
        return self.rows[index]

    def __len__(self) -> int:
        return len(self.rows)

    def to_csv(self, path: Path | None = None) -> str:
        """Return every column as CSV that is safe in a spreadsheet, and write it to `path`."""
        return _saved(_native.sweep_csv(to_json(asdict(self))).decode(), path)

    def plot(self, path: Path | None = None) -> str:
        """Return an SVG figure of the columns that vary, and write it to `path`."""
        if path is not None and pathlib.Path(path).suffix.lower() != ".svg":
            raise InvalidInputError(f"a plot needs a .svg file, not {os.fspath(path)!r}")
        return _saved(_native.sweep_svg(to_json(asdict(self))), path)


@checked
def sweep(
    source: Source,
    grid: Mapping[str, Any],
    *,
    executor: Executor | None = None,
    preset: Path | None = None,
    until: float | datetime | None = None,
    exclude: Iterable[str] = (),
    threads: int | None = None,
    chunksize: int | None = None,
) -> Sweep:
    """Play a scene, or transcripts, recordings or a store, at each point of a grid of settings.

    `grid` gives each key its values, or one value. Each row equals a plain run with that point's
    settings, and the source is left unchanged. A bad grid is refused before any work.

    With no `executor`, `threads` threads share the points, without the GIL. Any
    `concurrent.futures` executor can take them instead, in tasks of `chunksize` points (by
    default, so that there are at most 64 tasks) and `threads` threads (by default 1). Its workers
    need this package, and the files at the same absolute paths.
    """
    if not isinstance(grid, Mapping):
        raise TypeError(f"a grid maps keys to values, and is not a {type(grid).__name__}")
    if chunksize is not None and chunksize < 1:
        raise ValueError("chunksize must be 1 or more")
    axes = [(key, _values(values)) for key, values in grid.items()]
    keys, start = list(grid), to_json(_start(preset, None))
    points = json.loads(_native.grid_points(to_json(axes), start))
    if executor is not None and threads is None:
        threads = 1
    play = functools.partial(_play, _paths(source), keys, start, _limits(until, exclude, threads))
    if executor is None:
        tables = [play(to_json(points))]
    else:
        size = chunksize or -(-len(points) // _MOST_TASKS)
        futures: list[Future[str]] = []
        try:
            for at in range(0, len(points), size):
                futures.append(executor.submit(play, to_json(points[at : at + size])))
            tables = [future.result() for future in futures]
        finally:
            for future in futures:
                future.cancel()
    parts = [json.loads(table) for table in tables]
    return Sweep(keys, [Row(**row) for part in parts for row in part["rows"]], parts[0]["notes"])


@checked
def diff(
    a: Source,
    b: Source | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    settings_b: Mapping[str, Any] | None = None,
    preset: Path | None = None,
    preset_b: Path | None = None,
    until: float | datetime | None = None,
    exclude: Iterable[str] = (),
    threads: int | None = None,
    limit: int = 100,
) -> dict[str, Any]:
    """Find the first input at which two runs part, and return what `cortexel diff --json` prints.

    Without `b`, both runs play `a`. `settings` and `preset` apply to both; `settings_b` and
    `preset_b` win over them in the second. At most `limit` entities are listed for a component.
    """
    if b is None and not settings_b and preset_b is None:
        raise ValueError("there is only one run; give b, settings_b or preset_b")
    first = _paths(a)
    paths = (first, first if b is None else _paths(b))
    second = _start(preset_b or preset, {**(settings or {}), **(settings_b or {})})
    starts, limits = to_json([_start(preset, settings), second]), _limits(until, exclude, threads)
    found: dict[str, Any] = json.loads(_native.diff(paths, starts, limits, limit))
    return found


def _play(
    paths: list[str],
    keys: list[str],
    start: str,
    limits: tuple[float | None, list[str], int | None],
    points: str,
) -> str:
    """One task. A worker finds it by name, and all that goes in or out is plain data."""
    return _native.sweep_points(paths, keys, points, start, limits)


def _values(values: Any) -> list[Any]:
    is_many = isinstance(values, Iterable) and not isinstance(values, str)
    found = list(itertools.islice(values, _native.MOST_POINTS + 1)) if is_many else [values]
    if len(found) > _native.MOST_POINTS:
        raise ValueError(f"a grid has at most {_native.MOST_POINTS} points; use fewer values")
    return found


def _absolute(path: Path) -> str:
    """A worker's current folder may not be ours."""
    return str(pathlib.Path(path).absolute())


def _paths(source: Source) -> list[str]:
    return [_absolute(it) for it in ([source] if isinstance(source, str | os.PathLike) else source)]


def _start(preset: Path | None, settings: Mapping[str, Any] | None) -> dict[str, Any]:
    is_file = preset is not None and os.fspath(preset).lower().endswith(".ron")
    named = _absolute(preset) if preset is not None and is_file else preset
    return {"preset": named, "settings": dict(settings or {})}


def _limits(
    until: float | datetime | None, exclude: Iterable[str], threads: int | None
) -> tuple[float | None, list[str], int | None]:
    projects = [
        os.path.realpath(it) if it.split("/")[0] in (".", "..") else it for it in texts(exclude)
    ]
    if threads is not None and threads < 1:
        raise ValueError("threads must be 1 or more")
    return until.timestamp() if isinstance(until, datetime) else until, projects, threads


def _saved(text: str, path: Path | None) -> str:
    if path is not None:
        pathlib.Path(path).write_bytes(text.encode())
    return text
