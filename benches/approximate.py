"""Recall@10 and time of `Query::Approximate`, beside the exact search and FAISS.

The first 100,000 rows and the queries are MiniLM embeddings of real sentences. Each further row
is a blend of two of those rows. Rows are ranked by cosine alone, since FAISS has no weights.
"""

import argparse
import sys
import time
from collections.abc import Callable
from functools import partial
from statistics import median

import numpy as np
import sentences
from common import Matrix, build_bench, machine, positive

# `recall` chooses a kernel for FAISS, which it must therefore load first.
from recall import BATCH, DIMENSION, MAX_ROWS, SETTLE_SECONDS, K, cortexel, faiss  # type: ignore[attr-defined]

ROUNDS = 3
BLEND = 0.6
RESCORED = 200
TARGET_ROWS, TARGET_RECALL, TARGET_RATIO = 1_000_000, 0.95, 10

Search = Callable[[Matrix], tuple[float, np.ndarray]]


def rows_like(real: Matrix, copies: int) -> Matrix:
    """Return `real` and then blends of it, as unit vectors."""
    shuffled = partial(np.random.default_rng(1).permutation, real)
    blends = (shuffled() + BLEND * shuffled() for _ in range(copies - 1))
    rows: Matrix = np.concatenate([real, *blends], dtype=np.float32)
    faiss.normalize_L2(rows)
    return rows


def one_by_one(find: Callable[[Matrix], np.ndarray], queries: Matrix) -> tuple[float, np.ndarray]:
    """Return the median time of a query on one thread, and the rows found."""
    faiss.omp_set_num_threads(1)
    times, found = [], []
    for query in queries:
        began = time.perf_counter()
        found.append(find(query[None]))
        times.append(time.perf_counter() - began)
    return median(times), np.array(found)


def binary(rows: Matrix) -> dict[str, Search]:
    """FAISS's flat Hamming search of sign bits, whose nearest are rescored."""
    index = faiss.IndexBinaryFlat(DIMENSION)
    index.add(np.packbits(rows > 0, axis=1))

    def find(query: Matrix) -> np.ndarray:
        near: np.ndarray = index.search(np.packbits(query > 0, axis=1), RESCORED)[1][0]
        return near[np.argsort(rows[near] @ -query[0])[:K]]

    return {f"FAISS binary, {RESCORED} rescored": partial(one_by_one, find)}


def hnsw(rows: Matrix) -> dict[str, Search]:
    """FAISS's graph, at several widths of search."""
    index = faiss.IndexHNSWFlat(DIMENSION, 32, faiss.METRIC_INNER_PRODUCT)
    began = time.perf_counter()
    index.add(rows)
    print(f"  FAISS builds its graph in {time.perf_counter() - began:.1f} s")

    def find(width: int, query: Matrix) -> np.ndarray:
        index.hnsw.efSearch = width
        return np.asarray(index.search(query, K)[1][0])

    widths = (16, 32, 64, 128)
    return {f"FAISS HNSW, ef {it}": partial(one_by_one, partial(find, it)) for it in widths}


def compare(rows: Matrix, rounds: Matrix, searches: dict[str, Search]) -> bool:
    """Print a table, and return whether the target is met. The exact search comes first."""
    times: dict[str, list[float]] = {name: [] for name in searches}
    recalls = dict.fromkeys(searches, 0.0)
    for queries in rounds:
        bar = None
        for name, search in searches.items():
            time.sleep(SETTLE_SECONDS)
            seconds, found = search(queries)
            cosines = np.einsum("qkd,qd->qk", rows[found], queries)
            # A row that ties with the tenth is as good as the tenth.
            bar = cosines.min(axis=1, keepdims=True) - 1e-6 if bar is None else bar
            recalls[name] += float(np.mean(cosines >= bar)) / len(rounds)
            times[name].append(seconds)
    ratios = {name: median(times["Exact"]) / median(times[name]) for name in searches}
    print(f"\n| {len(rows):,} rows | Recall@{K} | One query | Beside exact |\n|---|--:|--:|--:|")
    for name, ratio in ratios.items():
        milliseconds = median(times[name]) * 1e3
        print(f"| {name} | {recalls[name]:.1%} | {milliseconds:.3f} ms | {ratio:.1f}x |")
    return recalls["Approximate"] >= TARGET_RECALL and ratios["Approximate"] >= TARGET_RATIO


def main() -> None:
    """Run the comparisons; exit with 1 if the target at a million rows is missed."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--copies", type=positive, nargs="+", default=[1, 10], help="of 100,000")
    parser.add_argument("--hnsw", action="store_true", help="it takes minutes to build")
    args = parser.parse_args()

    bench = build_bench("recall")
    pool = np.random.default_rng(0).permutation(sentences.embeddings())
    rounds = pool[MAX_ROWS:][: ROUNDS * BATCH].reshape(ROUNDS, BATCH, DIMENSION)
    cores, met = faiss.omp_get_max_threads(), True
    print(f"{machine()}, FAISS {faiss.__version__}")
    for copies in args.copies:
        faiss.omp_set_num_threads(cores)
        rows = rows_like(pool[:MAX_ROWS], copies)
        peers = binary(rows) | (hnsw(rows) if args.hnsw else {})
        with cortexel(bench, rows, utility_weight=0) as ours:
            first, _ = ours.search(pool[-1:], 1, approximate=True)
            print(f"  The first approximate query, which makes the codes: {first:.1f} s")
            searches: dict[str, Search] = {
                "Exact": partial(ours.search, per_call=1),
                "Approximate": partial(ours.search, per_call=1, approximate=True),
            }
            reached = compare(rows, rounds, searches | peers)
        if len(rows) == TARGET_ROWS:
            met = reached
            print(f"\nTarget, {TARGET_RECALL:.0%} at {TARGET_RATIO}x: {'met' if met else 'MISSED'}")
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
