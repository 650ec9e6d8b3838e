"""Cortexel through its Python package. `benches/rust/runtime.rs` takes the same steps."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from cortexel import Hit, ManualClock, Runtime
from harness.timing import Lap, lap
from inputs import rows as row_files

from contenders import LIMIT, Closable


class Package(Closable):
    """Each method is a step."""

    runtime: Runtime

    def open(
        self, store: str = "", time: float | None = None, settings: dict[str, Any] | None = None
    ) -> Lap:
        self.clock = None if time is None else ManualClock(time)
        self.row_of: dict[str, int] = {}
        opener = partial(Runtime.open, store) if store else Runtime.in_memory
        keep = partial(setattr, self, "runtime")
        return lap(lambda: opener(settings=settings, clock=self.clock), keep)

    def close(self) -> None:
        if hasattr(self, "runtime"):
            self.runtime.close()

    def fill(self, rows: str, cohorts: int, apart: float) -> Lap:
        texts, vectors = row_files.texts(rows), row_files.vectors(rows)
        size, times = len(texts) // cohorts, []
        for first in range(0, len(texts), size):
            if self.clock:
                self.clock.advance(apart)
            cohort = slice(first, first + size)
            taken = lap(partial(self.runtime.deposit_many, texts[cohort], vectors[cohort]), list)
            self.row_of.update(zip(taken.result, range(first, first + size), strict=True))
            times.append(taken.seconds)
        return Lap(sum(times), times)

    def deposit(self, text: str, vector: list[float]) -> Lap:
        return lap(partial(self.runtime.deposit, text, np.array(vector, np.float32)), str)

    def rows(self, ids: list[str]) -> list[int | None]:
        return [self.row_of.get(it) for it in ids]

    def query(self, vector: list[float]) -> Lap:
        asked = np.array(vector, np.float32)
        return lap(lambda: ids(self.runtime.query(asked, LIMIT)), self.rows)

    def query_approximately(self, vector: list[float]) -> Lap:
        asked = np.array(vector, np.float32)
        return lap(lambda: ids(self.runtime.query(asked, LIMIT, approximate=True)), self.rows)

    def query_many(self, vectors: list[list[float]]) -> Lap:
        asked = np.array(vectors, np.float32)
        return lap(
            lambda: [ids(hits) for hits in self.runtime.query_many(asked, LIMIT)],
            lambda found: [self.rows(it) for it in found],
        )

    def search(self, text: str) -> Lap:
        return lap(lambda: [hit.payload for hit in self.runtime.query(text, LIMIT)], len)

    def forget(self, memory: str) -> Lap:
        return lap(lambda: self.runtime.forget(memory), lambda gone: len(gone["memories"]))

    def sleep(self) -> Lap:
        return lap(self.runtime.run_sleep_pass, lambda report: len(report.pruned))

    def observe(self, text: str) -> Lap:
        return lap(lambda: self.runtime.observe("bench", text), lambda state: len(state.forecast))

    def call(self, tool: str) -> Lap:
        if all(it["name"] != "nothing" for it in self.runtime.tools()):
            self.runtime.register_tool("nothing", lambda _: None, gate="inform")
        return lap(lambda: self.runtime.call(tool, {}))

    def export(self, path: str) -> Lap:
        return lap(lambda: self.runtime.export(path, personal=True))

    def replay(self, path: str) -> Lap:
        return in_a_new_world(lambda runtime: runtime.replay(path))

    def load(self, path: str) -> Lap:
        return in_a_new_world(lambda runtime: runtime.load_stage(path))

    def train(self, path: str) -> Lap:
        with Runtime.in_memory() as runtime:
            return lap(lambda: runtime.forecast.train(path), lambda it: it["training_sessions"])


def ids(hits: list[Hit]) -> list[str]:
    """Reading these is timed, since a caller has nothing until it does."""
    return [hit.id for hit in hits]


def in_a_new_world(work: Callable[[Runtime], object]) -> Lap:
    """It gives the state hash, which is not timed."""
    with Runtime.in_memory() as runtime:
        return lap(lambda: work(runtime), lambda _: runtime.state_hash())
