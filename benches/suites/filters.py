"""Recall through Python with each kind of filter, as a speed-up over the same query without it."""

import random
from collections.abc import Iterator
from functools import partial
from typing import Any

from contenders import LIMIT
from cortexel import ManualClock, Runtime
from harness.context import MEMORIES, Context
from harness.processes import require
from harness.results import Figure, Row, short
from harness.timing import medians
from inputs import sentences
from inputs.rows import Matrix
from inputs.stores import NO_AUTO_SLEEP

QUERIES = 256
START = 1.78e9
PERCENTS = (99, 50, 1)
# A vector scan reads rows 16 at a time, so a filter that leaves some of each 16 saves it nothing,
# and can at best cost the same. This is the allowance for "the same".
LEVEL = 0.9
EVERYTHING = {"hidden": True, "superseded": True}


def world(texts: list[str], vectors: Matrix, chosen: set[int]) -> Runtime:
    """Only the chosen memories are tagged, volatile, current and shown."""
    clock = ManualClock(START)
    runtime = Runtime.in_memory(settings=NO_AUTO_SLEEP, clock=clock)
    ids: list[str] = []
    for row, (text, vector) in enumerate(zip(texts, vectors, strict=True)):
        outdated = ids[-1] if ids and row - 1 not in chosen else None
        tags = ["chosen"] if row in chosen else []
        ids.append(runtime.deposit(text, vector, tags=tags, supersedes=outdated))
        clock.advance(1)
    # Everything fades, and attention keeps the chosen out of the archive.
    clock.advance(1e6)
    runtime.signal_attention({ids[row]: 1.0 for row in chosen})
    runtime.run_sleep_pass()
    for row in set(range(len(ids))) - chosen:
        runtime.call("forget", {"trace_id": ids[row]})
    return runtime


def conditions(count: int, wanted: int) -> dict[str, dict[str, Any]]:
    """Times pick a run of memories. The others pick at random, which is the worst case."""
    return {
        "tag": {"tags": ["chosen"]},
        "since": {"since": START + count - wanted},
        "as_of": {"as_of": START + wanted - 1},
        "state": {"state": "volatile"},
        "superseded": {"superseded": False},
        "hidden": {"hidden": False},
    }


def run(context: Context) -> Iterator[Row]:
    texts, vectors = sentences.texts(context.seed), sentences.embeddings(context.seed)
    count, rng = context.largest(*MEMORIES), random.Random(context.seed)
    queries: dict[str, list[Any]] = {"Vector": list(vectors[-QUERIES:]), "Text": texts[-QUERIES:]}
    for percent in PERCENTS:
        wanted = count * percent // 100
        chosen = {count - 1, *rng.sample(range(count - 1), wanted - 1)}
        ratios: dict[str, dict[str, float]] = {kind: {} for kind in queries}
        with world(texts[:count], vectors[:count], chosen) as runtime:
            for name, condition in conditions(count, wanted).items():
                both: list[dict[str, Any]] = [EVERYTHING | condition, EVERYTHING]
                passed = len(runtime.memories(**both[0]))
                require(passed == wanted, f"{name} lets {passed:,} through, not {wanted:,}")
                for kind, asked in queries.items():
                    searches = (partial(runtime.query, limit=LIMIT, **it) for it in both)
                    filtered, unfiltered = medians(asked, context.rounds(3), *searches)
                    ratios[kind][name] = unfiltered / filtered
        for kind, by_filter in ratios.items():
            yield Figure(
                f"{kind} recall, with a filter that passes {percent}% of {short(count)}",
                ", ".join(f"`{name}` {ratio:.2f}x" for name, ratio in by_filter.items()),
                f"at least {LEVEL}x",
                min(by_filter.values()) >= LEVEL,
            )
