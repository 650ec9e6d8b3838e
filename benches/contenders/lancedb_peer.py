"""LanceDB in a folder. It scans until `index` builds its graph of 8-bit codes."""

import os
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from harness.timing import Lap, lap
from inputs.rows import DIMENSION, Matrix

from contenders import LIMIT
from contenders.vector_peer import VectorPeer

lancedb, arrow = import_module("lancedb"), import_module("pyarrow")
VECTOR = arrow.list_(arrow.float32(), DIMENSION)
SCHEMA = arrow.schema({"row": arrow.int64(), "text": arrow.string(), "vector": VECTOR})
# Its codes alone rank too coarsely for 99% recall, so twice the limit are rescored.
REFINED = 2


def sync(path: Path) -> None:
    """Wait until a file or a folder is on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    os.fsync(descriptor)
    os.close(descriptor)


class LanceDb(VectorPeer):
    """It chooses its own thread count. It syncs nothing, so each write here does that for it."""

    def open(self, store: str = "") -> Lap:
        def connect() -> None:
            database = lancedb.connect(store)
            is_there = "memories" in database.list_tables().tables
            new = {} if is_there else {"schema": SCHEMA}
            self.table = (database.create_table if new else database.open_table)("memories", **new)

        self.width, self.count = 0, 0
        taken = lap(connect)
        self.store, self.synced = Path(store), set(Path(store).rglob("*"))
        return taken

    def made_durable(self, write: Lap) -> Lap:
        """Add the time of syncing the files that a write made, and their folders."""
        new = set(self.store.rglob("*")) - self.synced
        self.synced |= new
        paths = [*new, *{it.parent for it in new}]
        return Lap(write.seconds + lap(lambda: list(map(sync, paths))).seconds)

    def fill(self, rows: str, **_: object) -> Lap:
        return self.made_durable(super().fill(rows))

    def deposit(self, text: str, vector: list[float]) -> Lap:
        return self.made_durable(super().deposit(text, vector))

    def add(self, texts: list[str], vectors: Matrix) -> None:
        numbers = np.arange(self.count, self.count + len(texts))
        column = arrow.FixedSizeListArray.from_arrays(vectors.ravel(), DIMENSION)
        self.table.add(arrow.table([numbers, texts, column], schema=SCHEMA))
        self.count += len(texts)

    def index(self) -> Lap:
        graph = import_module("lancedb.index").HnswSq(distance_type="dot")
        return lap(lambda: self.table.create_index("vector", config=graph))

    def widen(self, width: int) -> Lap:
        self.width = max(width, REFINED * LIMIT)
        return Lap(0)

    def find(self, queries: Matrix) -> Any:
        search = self.table.search(queries if len(queries) > 1 else queries[0])
        search = search.distance_type("dot").limit(LIMIT).select(["row", "_distance"])
        return (search.ef(self.width).refine_factor(REFINED) if self.width else search).to_arrow()

    def rows_in(self, found: Any) -> Iterable[Iterable[Any]]:
        rows = found["row"].to_numpy()
        if "query_index" in found.column_names:
            rows = rows[np.argsort(found["query_index"].to_numpy(), kind="stable")]
        return list(rows.reshape(-1, LIMIT))
