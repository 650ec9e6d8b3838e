"""The handle to one world."""

from __future__ import annotations

import json
import os
import warnings
import weakref
from collections.abc import Callable, Iterable, Mapping
from typing import Any, final

from cortexel import _convert, _native
from cortexel._convert import Matrix, Path, Vector, to_json
from cortexel._native import Hit, Memory
from cortexel.acting import Acting
from cortexel.audit import Auditing
from cortexel.clock import ManualClock
from cortexel.composition import Composing
from cortexel.delegates import Delegating
from cortexel.errors import checked
from cortexel.forecasting import Forecasting
from cortexel.inquiry import Inquiring
from cortexel.inspector import Inspector
from cortexel.person import Calibrating
from cortexel.results import SleepReport, State
from cortexel.serving import Serving
from cortexel.turns import Conversing
from cortexel.verification import Verifying

_RECORD_FIELDS = ("type", "tier", "source", "author")


def _labels(record: dict[str, Any], supersedes: str | None, fields: dict[str, Any]) -> str | None:
    record.update((name, fields.pop(name)) for name in _RECORD_FIELDS if name in fields)
    if supersedes is None and not fields and all(it in (None, []) for it in record.values()):
        return None
    return to_json({"record": record, "details": fields, "supersedes": supersedes})


def _object(text: str) -> dict[str, Any]:
    value: dict[str, Any] = json.loads(text)
    return value


@final
class Runtime(
    Conversing, Verifying, Calibrating, Delegating, Acting, Serving, Auditing, Composing, Inquiring
):
    """One world of memories and states. Make one with `open` or `in_memory`.

    It is safe to use from many threads, and every call releases the GIL while it works or waits.
    """

    def __init__(
        self,
        path: Path | None,
        preset: str,
        settings: Mapping[str, Any] | None,
        clock: ManualClock | None,
        **options: Any,
    ) -> None:
        if not isinstance(clock, ManualClock | None):
            raise TypeError(f"clock must be a ManualClock, not {type(clock).__name__}")
        chosen, time = to_json(dict(settings or {})), clock._native if clock else None
        self._native = _native.Runtime(path, preset, chosen, time, to_json(options))
        # Also at exit, while threads and files are still whole.
        weakref.finalize(self, self._native.close)
        if warning := _native.forecast_warning(self._native):
            warnings.warn(warning, stacklevel=4)

    @classmethod
    @checked
    def open(
        cls,
        path: Path,
        preset: str = "default",
        settings: Mapping[str, Any] | None = None,
        clock: ManualClock | None = None,
        *,
        threads: int | None = None,
        forecast_model: Path | None = None,
    ) -> Runtime:
        """Open the store in a folder, and make it if it is not there.

        A write that has returned is on disk, and other processes may use the store too. A new
        store takes `preset` and `settings`; in one that is in use, another value is an error.
        `forecast_model` is a folder of XGBoost JSON; if it is missing or wrong, there is one
        warning and no forecast.
        """
        if not path:
            raise ValueError("a store needs a folder; use Runtime.in_memory() for none")
        return cls(path, preset, settings, clock, threads=threads, forecast_model=forecast_model)

    @classmethod
    @checked
    def in_memory(
        cls,
        preset: str = "default",
        settings: Mapping[str, Any] | None = None,
        clock: ManualClock | None = None,
        *,
        threads: int | None = None,
        forecast_model: Path | None = None,
        history: bool = False,
    ) -> Runtime:
        """Open a world that keeps nothing on disk.

        With `history`, `inspect` can go back to its first input, and not only to that call.
        """
        options = {"threads": threads, "forecast_model": forecast_model, "history": history}
        return cls(None, preset, settings, clock, **options)

    def close(self) -> None:
        """Wait for calls under way, and tidy the store. Closing twice does nothing."""
        self._native.close()

    def __enter__(self) -> Runtime:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def forecast(self) -> Forecasting:
        """The model that forecasts states: `train`, `eval`, `install`, `export` and `reset`."""
        return Forecasting(self)

    def __len__(self) -> int:
        """How many memories there are, in every state, superseded ones too."""
        return self._native.count()

    def __bool__(self) -> bool:
        return True

    @checked
    def deposit(
        self,
        payload: str,
        embedding: Vector | None = None,
        protected_floor: float = 0.0,
        *,
        session: str | None = None,
        scope: str | None = None,
        tags: Iterable[str] = (),
        supersedes: str | None = None,
        **fields: Any,
    ) -> str:
        """Add a memory, and return its id. The first deposit fixes the length of all vectors.

        A memory with a floor above 0 is never pruned. `supersedes` hides an outdated memory from
        recall. `fields` are the rest of the record, such as `type="decision"`, `reasons=[...]`,
        `scene_file`, `node_paths` and `frame`.
        """
        record = {"session": session, "scope": scope, "tags": _convert.texts(tags)}
        vector = None if embedding is None else _convert.vector(embedding)
        labels = _labels(record, supersedes, fields)
        return self._native.deposit([payload], vector, protected_floor, labels)[0]

    @checked
    def deposit_many(
        self,
        payloads: Iterable[str],
        embeddings: Matrix | None = None,
        *,
        session: str | None = None,
        scope: str | None = None,
        tags: Iterable[str] = (),
    ) -> list[str]:
        """Add memories, all or none, with one row of `embeddings` each, and return their ids."""
        texts, vectors = _convert.texts(payloads), None
        if embeddings is not None:
            vectors, rows, _ = _convert.matrix(embeddings)
            if rows != len(texts):
                raise ValueError(f"there are {len(texts)} payloads and {rows} embeddings")
        record = {"session": session, "scope": scope, "tags": _convert.texts(tags)}
        return self._native.deposit(texts, vectors, 0.0, _labels(record, None, {}))

    @checked
    def query(
        self,
        text_or_vector: str | Vector,
        limit: int = 5,
        *,
        scope: str | None = None,
        tags: Iterable[str] = (),
        budget: int | None = None,
        approximate: bool = False,
        **filters: Any,
    ) -> list[Hit]:
        """Find the best memories by words, or exactly by cosine. It does not count as attention.

        No `scope` means all scopes, and a memory needs every one of `tags`. Other filters are
        `session`, `type`, `tier`, `source`, `author`, `scene_file`, `node_path`, `frame`, `state`,
        `superseded`, and the times `since`, `until` and `as_of`. `budget` keeps only the hits
        that fit in about that many tokens. An `approximate` vector query is faster among very many
        memories, and may miss some of the best.
        """
        conditions = _convert.filters(scope, tags, filters)
        if isinstance(text_or_vector, str):
            return self._native.query((text_or_vector, b"", False), limit, conditions, budget)
        asked = (None, _convert.vector(text_or_vector), approximate)
        return self._native.query(asked, limit, conditions, budget)

    @checked
    def query_many(self, matrix: Matrix, limit: int = 5) -> list[list[Hit]]:
        """What `query` returns for each row of `matrix`, in less time."""
        floats, rows, dimension = _convert.matrix(matrix)
        return self._native.query_many(floats, dimension, limit) if rows else []

    @checked
    def memories(
        self,
        limit: int | None = None,
        *,
        scope: str | None = None,
        tags: Iterable[str] = (),
        **filters: Any,
    ) -> list[Memory]:
        """The newest memories that pass the filters of `query`, in deposit order."""
        return self._native.memories(_convert.filters(scope, tags, filters), limit)

    @checked
    def get(self, id: str) -> Memory | None:
        """The memory with this id as it is now, or None."""
        return self._native.get(id)

    @checked
    def update(self, id: str, payload: str) -> str:
        """Supersede a memory with a copy that has new text, and return the copy's id."""
        return self._native.update(id, payload)

    @checked
    def pin(self, id: str, floor: float = 0.9) -> None:
        """Keep a memory's utility from falling below `floor`."""
        self._native.pin(id, floor)

    def unpin(self, id: str) -> None:
        """Let a memory fade again."""
        self.pin(id, 0.0)

    @checked
    def restore(self, id: str) -> None:
        """Bring a hidden or superseded memory back to recall."""
        self._native.restore(id)

    @checked
    def set_gist(self, id: str, text: str) -> None:
        """Give a memory a short form of your own, which USD serves in place of an extract."""
        self._native.set_gist(id, text)

    @checked
    def forget(
        self, id: str | None = None, *, session: str | None = None, scope: str | None = None
    ) -> dict[str, Any]:
        """Erase a memory, a session or a scope from every file of the store, for good."""
        return _object(self._native.forget(id, session, scope))

    @checked
    def signal_attention(self, weights: Mapping[str, float]) -> None:
        """Queue a weight for each id, to be added in the next sleep pass. Unknown ids are skipped."""
        self._native.signal_attention(list(dict(weights).items()))

    def run_sleep_pass(self) -> SleepReport:
        """Add the queued attention, and move faded memories out of working memory."""
        return SleepReport(**_object(self._native.run_sleep_pass()))

    def sleep_due(self) -> bool:
        """Whether working memory is full or has been quiet, for use without `memory.auto_sleep`."""
        return self._native.sleep_due()

    def get_consolidation_manifest(self) -> list[Memory]:
        """The memories that a pass chose for the cold tier and that have not reached it."""
        return self._native.manifest()

    @checked
    def observe(self, session: str, text: str | None = None, **signals: Any) -> State:
        """Take one exchange in a session, and return its state. No memory is made.

        A signal that is given, such as `frustration=0.8` or `sleep="poor"`, is used as it is, and
        the rest are measured.
        """
        given = to_json(signals) if signals else None
        return State._of(_object(self._native.observe(session, text, given)))

    @checked
    def state(self, session: str | None = None) -> State | None:
        """The present state of a session, or by default of the person in replayed transcripts."""
        fields = json.loads(self._native.state(session))
        return None if fields is None else State._of(fields)

    @checked
    def correct(self, session: str | None = None, **levels: str) -> State:
        """Say how the person really is, with `momentum`, `burnout` or `energy`."""
        return State._of(_object(self._native.correct(session, to_json(levels))))

    @checked
    def run(self, scene: Path, *, until: float | None = None) -> dict[str, Any]:
        """Run a `.ron` scene, and return what `cortexel run --json` prints."""
        return _object(self._native.play(scene, [], until, []))

    @checked
    def replay(
        self, *paths: Path, until: float | None = None, exclude: Iterable[str] = ()
    ) -> dict[str, Any]:
        """Replay transcripts, recordings or stores, and return what `replay --json` prints."""
        return _object(self._native.play(None, list(paths), until, _convert.texts(exclude)))

    @checked
    def load_stage(self, path: Path) -> None:
        """Rebuild an empty world from a USD stage."""
        self._native.load_stage(path)

    @checked
    def export(self, path: Path, personal: bool = False) -> dict[str, Any]:
        """Write the world as a `.usda` stage, with nothing personal in it unless asked."""
        return _object(self._native.export(path, personal))

    @checked
    def inspect(self, port: int = 0) -> Inspector:
        """Serve the inspector on 127.0.0.1, by default on any free port, and return at once.

        A runtime has one: while it is served, another call gives the same address.
        """
        return Inspector(self, port)

    @checked
    def write_report(self, path: Path) -> None:
        """Write the inspector's page as one HTML file that opens offline."""
        self._native.write_report(path)

    @checked
    def backup(self, folder: Path) -> None:
        """Copy the store to a new folder, while it is in use."""
        self._native.backup(folder)

    def compact(self) -> dict[str, Any]:
        """Drop the store's history, and keep its world."""
        return _object(self._native.compact())

    def state_hash(self) -> str:
        """A fingerprint of the world. Equal inputs give an equal hash on any machine."""
        return self._native.state_hash()

    def status(self) -> dict[str, Any]:
        """Counts of sessions, prompts, tool calls and memories."""
        return _object(self._native.status())

    def settings(self) -> dict[str, Any]:
        """Every setting with its present value."""
        return _object(self._native.settings())

    @checked
    def configure(
        self, settings: Mapping[str, Any], *, progress: Callable[[int, int], object] | None = None
    ) -> None:
        """Change some settings, all or none.

        Naming an `embedder` also embeds every memory that waits for it, and calls `progress` with
        the numbers done and in all. After an interruption, the same call goes on from there.
        """
        self._native.configure(to_json(dict(settings)), progress)

    @checked
    def embed(self, texts: Iterable[str]) -> list[list[float]]:
        """The vector that this world's embedder gives each text."""
        return self._native.embed(_convert.texts(texts))

    @checked
    def coach(self, session: str | None = None, *, project: Path = ".") -> str | None:
        """What an agent in `project` should know just now, or None when it should just carry on."""
        return self._native.coach(session, os.path.abspath(project)) or None
