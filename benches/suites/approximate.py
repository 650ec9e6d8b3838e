"""Recall@10 and time of the approximate mode, beside our exact search and FAISS.

The first 100,000 rows and the queries are MiniLM embeddings of real sentences. Each further row
is a blend of two of those rows. Rows are ranked by cosine alone, since FAISS has no weights.
"""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from contenders import FAISS_BINARY, FAISS_HNSW, PYTHON, RUST
from harness.context import Context
from harness.racing import SETTLE_SECONDS, Laps, in_turns
from harness.ranking import cosines_of, recall
from harness.results import Figure, Row, duration, rounded, short
from inputs import rows, sentences
from inputs.rows import Matrix

from suites.recall import BATCH, OURS, load

ROUNDS = 3
BLEND = 0.6
WIDTHS = (16, 32, 64, 128)
TARGET_ROWS, TARGET_RECALL, TARGET_RATIO = 1_000_000, 0.95, 10


def rows_like(real: Matrix, count: int, seed: int) -> Matrix:
    """Return `real` and then blends of it, as unit vectors."""
    shuffled = partial(np.random.default_rng(seed + 1).permutation, real)
    blends = (shuffled() + BLEND * shuffled() for _ in range(count // len(real) - 1))
    return rows.unit(np.concatenate([real, *blends], dtype=np.float32)[:count])


def compare(context: Context, vectors: Matrix, queries: Matrix, trial: Matrix) -> Iterator[Row]:
    """Time every search on the same queries, a round at a time."""
    size, folder = short(len(vectors)), rows.write(context.folder(), vectors)
    peers = [FAISS_BINARY, FAISS_HNSW] if context.hnsw else [FAISS_BINARY]
    # Each search is a contender, its step and its width.
    searches = {f"{it}, exact": (it, "query", 0) for it in OURS}
    searches |= {f"{it}, approximate": (it, "query_approximately", 0) for it in OURS}
    searches[FAISS_BINARY] = (FAISS_BINARY, "query", 0)
    if context.hnsw:
        searches |= {f"{FAISS_HNSW}, ef {it}": (FAISS_HNSW, "query", it) for it in WIDTHS}
    waiting = {name: iter(np.split(queries, ROUNDS)) for name in searches}

    with context.start_all([*OURS, *peers]) as contenders:
        named = {it.name: it for it in contenders}
        for name, it in named.items():
            building = load(context, it, folder, weight=0)
            if name in OURS:
                first = it.do(query_approximately=trial[-1].tolist())
                case = f"The first approximate query, {size}, {name}"
                yield Figure(case, duration(first.seconds[0]))
            else:
                it.do(choose=trial[:, None].tolist())
                yield Figure(f"Building {name}, {size}", duration(building.seconds[0]))

        def turn(search: str) -> Laps:
            name, step, width = searches[search]
            if width:
                named[name].do(widen=width)
            time.sleep(SETTLE_SECONDS)
            return named[name].each(step, next(waiting[search]).tolist())

        laps = in_turns(searches, ROUNDS, turn)

    cosines = {name: cosines_of(vectors, queries, it.results) for name, it in laps.items()}
    tenth = cosines[f"{RUST}, exact"].min(axis=1, keepdims=True)
    recalls = {name: recall(it, tenth) for name, it in cosines.items()}
    timings = {name: it.timing("One query", size, recalls[name]) for name, it in laps.items()}
    yield from (replace(it, recall=None) if "exact" in name else it for name, it in timings.items())
    if len(vectors) == TARGET_ROWS:
        for name in (RUST, PYTHON):
            exact, ours = (timings[f"{name}, {it}"].seconds for it in ("exact", "approximate"))
            share, ratio = recalls[f"{name}, approximate"], exact / ours
            yield Figure(
                f"The approximate mode, {size}: {name} beside its exact search",
                f"{share:.1%} at {rounded(ratio)}x ({duration(ours)} against {duration(exact)})",
                f"{TARGET_RECALL:.0%} at {TARGET_RATIO}x",
                share >= TARGET_RECALL and ratio >= TARGET_RATIO,
                is_headline=True,
            )


def run(context: Context) -> Iterator[Row]:
    pool = sentences.embeddings(context.seed)
    real, held_out = pool[: sentences.STORED], pool[sentences.STORED :]
    for count in context.pick(10_000, 100_000, TARGET_ROWS):
        vectors = rows_like(real, count, context.seed)
        yield from compare(context, vectors, held_out[: ROUNDS * BATCH], pool[-8:])
