"""Deposits that are on disk when they return, and opening what was stored.

Bare SQLite puts the same text and vector in one table, in WAL mode with full sync. Chroma also
builds its graph. LanceDB builds no index here, and the benchmark syncs its files.
"""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from contenders import CHROMA, CLI, INTERFACES, LANCEDB, MCP, PYTHON, RUST, SQLITE, SQLITE_READER
from harness.context import HEADLINE_MEMORIES, MEMORIES, Context
from harness.racing import Laps, in_turns, race, timings
from harness.results import Row, Timing, beside, cost, short
from inputs import rows, sentences, stores

PEERS = (SQLITE, LANCEDB, CHROMA)
DEPOSIT_ROUNDS = 20


def in_bulk(context: Context, folder: Path, filled: dict[str, Path]) -> dict[str, Laps]:
    """Fill a new store in each turn, and note each contender's last in `filled`."""

    def turn(name: str) -> Laps:
        if name in filled:
            shutil.rmtree(filled[name])
        filled[name] = context.folder()
        with context.start(name) as contender:
            contender.do(open={"store": filled[name]})
            # What an earlier turn left unwritten would be charged to this one.
            os.sync()
            return contender.do(fill={"rows": folder, "cohorts": 1, "apart": 0})

    laps = in_turns((RUST, PYTHON, SQLITE, LANCEDB), context.rounds(3), turn)
    # It takes a minute at the largest size.
    return laps | in_turns([CHROMA], 1, turn)


def opening(context: Context, filled: dict[str, Path], query: list[float]) -> dict[str, Laps]:
    """Each in a new process, whose start and imports are not timed."""
    folders = {SQLITE_READER if name == SQLITE else name: it for name, it in filled.items()}

    def turn(name: str) -> Laps:
        return context.afresh(name, open={"store": folders[name]}, query=query)

    return in_turns(folders, context.rounds(3), turn)


def singly(context: Context, filled: dict[str, Path], memories: list[object]) -> dict[str, Laps]:
    """In many short turns, so that all meet the same state of the disk."""
    folders = filled | {name: stores.copy(context, filled[RUST]) for name in (CLI, MCP)}
    with context.start_all((*INTERFACES, *PEERS)) as contenders:
        for it in contenders:
            it.do(open={"store": folders[it.name]})
        rounds = context.rounds(DEPOSIT_ROUNDS)
        return race(contenders, "deposit", memories, rounds, patience=0.05, settle=0)


def costs(each: dict[str, Timing], most: float) -> Row:
    """Judge Rust beside bare SQLite."""
    ours = each[RUST]
    case = f"{ours.case}, {ours.size}: the cost of {RUST} beside bare SQLite"
    return cost(case, ours.seconds, each[SQLITE].seconds, most)


def run(context: Context) -> Iterator[Row]:
    texts, vectors = sentences.texts(context.seed), sentences.embeddings(context.seed)
    held_out = zip(texts[sentences.STORED :], vectors[sentences.STORED :].tolist(), strict=True)
    memories: list[object] = [{"text": text, "vector": vector} for text, vector in held_out]
    for count in context.pick(*MEMORIES):
        size, folder = short(count), rows.write(context.folder(), vectors[:count], texts[:count])
        filled: dict[str, Path] = {}
        bulk = timings(in_bulk(context, folder, filled), "Depositing all at once", size)
        laps = opening(context, filled, vectors[-1].tolist())
        opened = timings(laps, "Opening, and one vector query", size)
        one = timings(singly(context, filled, memories), "One more deposit", size)
        yield from (*one.values(), *bulk.values(), *opened.values(), costs(one, 1.5))
        if count == HEADLINE_MEMORIES:
            yield from (costs(bulk, 2), beside(opened[RUST], opened[SQLITE_READER], 1))
