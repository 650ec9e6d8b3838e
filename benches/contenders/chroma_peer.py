"""Chroma in a folder, with no telemetry and no embedding function."""

from collections.abc import Iterable
from importlib import import_module
from typing import Any

from harness.timing import Lap, lap
from inputs.rows import Matrix

from contenders import LIMIT
from contenders.vector_peer import VectorPeer

chromadb = import_module("chromadb")


class Chroma(VectorPeer):
    """It builds its graph as rows arrive, and chooses its own thread count."""

    client: Any = None

    def open(self, store: str = "") -> Lap:
        def connect() -> None:
            settings = chromadb.Settings(anonymized_telemetry=False)
            self.client = chromadb.PersistentClient(store, settings)
            self.collection = self.client.get_or_create_collection(
                "memories", embedding_function=None, configuration={"hnsw": {"space": "ip"}}
            )

        taken = lap(connect)
        self.store, self.most = store, self.client.get_max_batch_size()
        self.count: int | None = None
        return taken

    def close(self) -> None:
        if self.client:
            self.client.close()

    def add(self, texts: list[str], vectors: Matrix) -> None:
        count = self.collection.count() if self.count is None else self.count
        ids = [str(count + it) for it in range(len(texts))]
        for first in range(0, len(texts), self.most):
            part = slice(first, first + self.most)
            self.collection.add(ids=ids[part], embeddings=vectors[part], documents=texts[part])
        self.count = count + len(texts)

    def widen(self, width: int) -> Lap:
        self.collection.modify(configuration={"hnsw": {"ef_search": width}})
        # A graph that is already loaded keeps its width.
        self.close()
        return self.open(self.store)

    def find(self, queries: Matrix) -> Any:
        return self.collection.query(queries, n_results=LIMIT, include=["distances"])

    def rows_in(self, found: Any) -> Iterable[Iterable[Any]]:
        return list(found["ids"])
