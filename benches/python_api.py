"""Recall through the Python package, beside FAISS flat and SQLite's FTS5, and with filters.

Install the package first, with `pip install .`.
"""

import random
import re
import sqlite3
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

import cortexel
import faiss
import sentences
from common import Comparison, Matrix, report

QUERIES = 256
LIMIT = 10
ROUNDS = 3
START = 1.78e9
PERCENTS = (99, 50, 1)
# A vector scan reads rows 16 at a time, so a filter that leaves some of each 16 saves it nothing,
# and can at best cost the same. This is the allowance for "the same".
LEVEL = 0.9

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
    clock = cortexel.ManualClock(START)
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
    print(f"The first text query, which builds the index: {time.perf_counter() - began:.3f} s")

    database = sqlite3.connect(":memory:")
    database.execute("CREATE VIRTUAL TABLE notes USING fts5(text, tokenize = 'porter unicode61')")
    database.executemany("INSERT INTO notes VALUES (?)", [(text,) for text in texts])
    database.execute("INSERT INTO notes(notes) VALUES ('optimize')")
    # FTS5 has no list of common words, and would be far slower if it were given "the" and "of".
    words = {query: re.findall(r"[A-Za-z]{4,}", query) or ["none"] for query in queries}
    any_of = {query: " OR ".join(f'"{word}"' for word in words[query]) for query in queries}
    sql = f"SELECT text FROM notes WHERE notes MATCH ? ORDER BY rank LIMIT {LIMIT}"
    ours, peer = medians(
        queries,
        lambda query: [hit.payload for hit in runtime.query(query, LIMIT)],
        lambda query: database.execute(sql, [any_of[query]]).fetchall(),
    )
    return Comparison(f"one text query, {len(texts):,} memories", ours, peer, 2)


def by_filter(
    texts: list[str], rows: Matrix, queries: dict[str, list[Any]], percent: int
) -> Iterator[Comparison]:
    """Filters that each let `percent` through, beside the same query of every memory.

    Times pick a run of memories. The other filters pick them at random, which is the worst case.
    """
    clock = cortexel.ManualClock(START)
    runtime = cortexel.Runtime.in_memory(settings={"memory.auto_sleep": False}, clock=clock)
    wanted = len(texts) * percent // 100
    chosen = {len(texts) - 1, *random.Random(0).sample(range(len(texts) - 1), wanted - 1)}
    ids: list[str] = []
    for row, (text, vector) in enumerate(zip(texts, rows, strict=True)):
        outdated = ids[-1] if ids and row - 1 not in chosen else None
        tags = ["chosen"] if row in chosen else []
        ids.append(runtime.deposit(text, vector, tags=tags, supersedes=outdated))
        clock.advance(1)
    # Everything fades, and attention keeps the chosen out of the archive.
    clock.advance(1e6)
    runtime.signal_attention({ids[row]: 1.0 for row in chosen})
    runtime.run_sleep_pass()

    everything = {"hidden": True, "superseded": True}
    filters: dict[str, dict[str, Any]] = {
        "tag": {"tags": ["chosen"]},
        "since": {"since": START + len(texts) - wanted},
        "as_of": {"as_of": START + wanted - 1},
        "state": {"state": "volatile"},
        "superseded": {"superseded": False},
        "hidden": {"hidden": False},
    }
    for row in set(range(len(ids))) - chosen:
        runtime.call("forget", {"trace_id": ids[row]})
    for name, condition in filters.items():
        both: list[dict[str, Any]] = [everything | condition, everything]
        if (count := len(runtime.memories(**both[0]))) != wanted:
            sys.exit(f"The filter on {name} lets {count:,} memories through, not {wanted:,}.")
        for kind, asked in queries.items():
            searches = (partial(runtime.query, limit=LIMIT, **it) for it in both)
            filtered, unfiltered = medians(asked, *searches)
            yield Comparison(f"{kind}, {name}, {percent}%", filtered, unfiltered, LEVEL)


def main() -> None:
    """Run every case; exit with 1 if a target is missed."""
    vectors = sentences.embeddings()
    sizes = {1_000: 1, 10_000: 3, 100_000: 6}
    cases = [by_vector(vectors[:size], vectors[-QUERIES:], it) for size, it in sizes.items()]
    met = report("FAISS", cases)
    texts = sentences.collect(100_000 + QUERIES)
    random.Random(0).shuffle(texts)
    met &= report("FTS5", [by_text(texts[QUERIES:], texts[:QUERIES])])
    queries: dict[str, list[Any]] = {"vector": list(vectors[-QUERIES:]), "text": texts[:QUERIES]}
    filtered = partial(by_filter, texts[QUERIES:], vectors[:100_000], queries)
    met &= report("Unfiltered", [case for percent in PERCENTS for case in filtered(percent)])
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
