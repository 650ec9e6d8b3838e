"""Recall through the Python package, beside FAISS flat and SQLite's FTS5.

Install the package first, with `pip install .`.
"""

import random
import re
import sqlite3
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

import cortexel
import faiss
import sentences
from common import Comparison, Matrix, report

QUERIES = 256
LIMIT = 10
ROUNDS = 3

Query = TypeVar("Query")


def medians(queries: Sequence[Query], *searches: Callable[[Query], object]) -> list[float]:
    """The median seconds of one query for each search. They take turns, a round at a time."""
    times: list[list[float]] = [[] for _ in searches]
    for _ in range(ROUNDS):
        for search, taken in zip(searches, times):
            for query in queries:
                began = time.perf_counter()
                search(query)
                taken.append(time.perf_counter() - began)
    return [statistics.median(taken) for taken in times]


def by_vector(rows: Matrix, queries: Matrix, target: float) -> Comparison:
    """One query at a time, with utilities mixed by age."""
    clock = cortexel.ManualClock(1.78e9)
    runtime = cortexel.Runtime.in_memory(clock=clock)
    for first in range(0, len(rows), len(rows) // 10):
        part = rows[first : first + len(rows) // 10]
        runtime.deposit_many(["note"] * len(part), part)
        clock.advance(7200)
    index = faiss.IndexFlatIP(rows.shape[1])
    index.add(rows)
    # FAISS gives one query to one thread, and is quickest with no others started.
    faiss.omp_set_num_threads(1)
    ours, peer = medians(
        list(queries),
        lambda query: [hit.id for hit in runtime.query(query, LIMIT)],
        lambda query: index.search(query[None], LIMIT),
    )
    return Comparison(f"one vector query, {len(rows):,} memories", ours, peer, target)


def by_text(texts: list[str], queries: list[str]) -> Comparison:
    """Sentences as queries. FTS5 is asked for any of the longer words, ranked by BM25."""
    runtime = cortexel.Runtime.in_memory()
    for scope in range(10):
        runtime.deposit_many(texts[scope::10], scope=str(scope))
    began = time.perf_counter()
    runtime.query("first")
    print(f"The first text query, which builds the index: {time.perf_counter() - began:.2f} s")

    database = sqlite3.connect(":memory:")
    database.execute("CREATE VIRTUAL TABLE notes USING fts5(text, tokenize = 'porter unicode61')")
    database.executemany("INSERT INTO notes VALUES (?)", [(text,) for text in texts])
    database.execute("INSERT INTO notes(notes) VALUES ('optimize')")
    # FTS5 has no list of common words, and would be far slower if it were given "the" and "of".
    words = {query: re.findall(r"[A-Za-z]{4,}", query) or ["none"] for query in queries}
    any_of = {query: " OR ".join(f'"{word}"' for word in words[query]) for query in queries}
    sql = f"SELECT text FROM notes WHERE notes MATCH ? ORDER BY rank LIMIT {LIMIT}"
    ours, filtered, peer = medians(
        queries,
        lambda query: [hit.payload for hit in runtime.query(query, LIMIT)],
        lambda query: [hit.payload for hit in runtime.query(query, LIMIT, scope="3")],
        lambda query: database.execute(sql, [any_of[query]]).fetchall(),
    )
    print(f"In one scope of ten: {filtered * 1e3:.3f} ms; in all: {ours * 1e3:.3f} ms")
    return Comparison(f"one text query, {len(texts):,} memories", ours, peer, 2)


def main() -> None:
    """Run every case; exit with 1 if a target is missed."""
    vectors = sentences.embeddings()
    sizes = {1_000: 1, 10_000: 3, 100_000: 6}
    cases = [by_vector(vectors[:size], vectors[-QUERIES:], it) for size, it in sizes.items()]
    met = report("FAISS", cases)
    texts = sentences.collect(100_000 + QUERIES)
    random.Random(0).shuffle(texts)
    met &= report("FTS5", [by_text(texts[QUERIES:], texts[:QUERIES])])
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
