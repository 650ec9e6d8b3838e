"""Erasing one memory from every file of a store, and a sleep pass over all of them.

No peer does either. MCP cannot erase, and its `forget` only hides.
"""

import shutil
from collections.abc import Iterator
from pathlib import Path

from contenders import CLI, MCP, PYTHON, RUST
from cortexel import Runtime
from harness.context import MEMORIES, Context, require_agreement
from harness.racing import WARM_UP, Laps, in_turns, race, timings
from harness.results import Row, short
from inputs import sentences, stores
from inputs.rows import Matrix

ERASERS = (RUST, PYTHON, CLI)


def forgetting(context: Context, store: Path, vectors: Matrix) -> Iterator[Row]:
    """The memories are spread through the store."""
    rounds, size = context.rounds(3), short(len(vectors))
    with Runtime.open(store) as runtime:
        chosen = vectors[:: max(1, len(vectors) // (WARM_UP + 3 * rounds))]
        ids = [runtime.query(vector, 1)[0].id for vector in chosen]
    with stores.opened_by(context, store, (*ERASERS, MCP)) as (*erasers, mcp):
        laps = race(erasers, "forget", ids, rounds)
        hiding = race([mcp], "hide", ids, rounds)
    require_agreement(laps, "how many memories were erased")
    yield from timings(laps, "Erasing one memory", size).values()
    yield from timings(hiding, "Hiding one memory", size).values()


def sleeping(context: Context, store: Path, size: str) -> Iterator[Row]:
    """The pass archives nine memories in ten."""

    def turn(name: str) -> Laps:
        folder = stores.copy(context, store)
        with context.start(name) as contender:
            contender.do(open={"store": folder})
            laps = contender.do(sleep={})
        shutil.rmtree(folder)
        return laps

    laps = in_turns(ERASERS, context.rounds(3), turn)
    require_agreement(laps, "how many memories were archived")
    yield from timings(laps, "A sleep pass", size).values()


def run(context: Context) -> Iterator[Row]:
    texts, vectors = sentences.texts(context.seed), sentences.embeddings(context.seed)
    for count in context.pick(*MEMORIES):
        store = stores.unslept(context, texts[:count], vectors[:count])
        yield from sleeping(context, store, short(count))
        yield from forgetting(context, store, vectors[:count])
