"""Vector recall in memory, on real embeddings and held-out queries.

Cortexel also weights each memory by its utility and returns it whole, and its every result is
checked against a plain scan. Its building includes a sleep pass for each cohort. Each approximate
peer searches just widely enough for 99% recall@10.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from contenders import CHROMA, FAISS_FLAT, FAISS_HNSW, LANCEDB, PYTHON, RUST, USEARCH
from harness.context import HEADLINE_MEMORIES, MEMORIES, Context
from harness.racing import WARM_UP, Contender, Laps, race
from harness.ranking import Scan
from harness.results import Figure, Row, Timing, beside, short
from inputs import rows, sentences
from inputs.rows import DIMENSION, Matrix

OURS = (RUST, PYTHON)
APPROXIMATE = (FAISS_HNSW, USEARCH, LANCEDB, CHROMA)
SINGLES, BATCH = 512, 256
ONE, MANY, BUILDING = "One query", f"A batch of {BATCH}", "Building"
WIDTHS = sorted({round(10 * 1.15**step) for step in range(31)})
PEER_RECALL = 0.99
# A peer that cannot reach that gets the narrowest search that comes this near to its best.
NEAR_ITS_BEST = 0.002
# Memories are deposited in cohorts, evenly over some half-lives, so utilities run from 1/16 to 1.
COHORTS, HALF_LIVES, HALF_LIFE = 200, 4, 21_600
START = 1.78e9
DEFAULT_WEIGHT = 0.1
# Beside FAISS flat, by the number of memories.
SINGLE_TARGETS = {1_000: 1, 10_000: 3, 100_000: 6}
BATCH_TARGETS = {10_000: 2, 100_000: 2}


def load(context: Context, contender: Contender, folder: object, weight: float) -> Laps:
    """Give a contender the rows of a folder."""
    fill = {"rows": folder, "cohorts": COHORTS, "apart": HALF_LIFE * HALF_LIVES / COHORTS}
    if contender.name not in OURS:
        contender.do(open={"store": context.folder()})
        return contender.do(fill=fill, index={})
    settings = {"memory.half_life_seconds": HALF_LIFE, "recall.utility_weight": weight}
    contender.do(open={"time": START, "settings": settings})
    return contender.do(fill=fill)


def weights(count: int, weight: float) -> Matrix:
    """What each row's cosine is multiplied by."""
    cohort = np.arange(count) // (count // COHORTS)
    utility = 0.5 ** ((COHORTS - 1 - cohort) * HALF_LIVES / COHORTS)
    return np.asarray(1 - weight + weight * utility, np.float32)


def narrow(peer: Contender, scan: Scan) -> int:
    """Set the narrowest search that has enough recall on the queries that are timed singly."""
    asked = range(WARM_UP, WARM_UP + SINGLES)

    def recall(width: int) -> float:
        found = peer.do(widen=width, query_many=scan.queries[asked].tolist()).results[0]
        return scan.recall(asked, found)

    wanted = min(PEER_RECALL, recall(WIDTHS[-1]) - NEAR_ITS_BEST)
    wider = WIDTHS[bisect_left(WIDTHS, wanted, key=recall) :]
    # Chroma's graph is not quite the same after each reopening, so the last width is tried again.
    return next((width for width in wider if recall(width) >= wanted), WIDTHS[-1])


@dataclass(frozen=True)
class Field:
    """Contenders that hold the same rows."""

    contenders: list[Contender]
    scan: Scan

    def time(self, case: str, per_call: int, rounds: int) -> dict[str, Timing]:
        """Time calls of this many queries, and judge what they find."""
        count = WARM_UP + (SINGLES if per_call == 1 else rounds)
        calls = self.scan.queries.reshape(-1, per_call, DIMENSION)[:count]
        for peer in self.contenders:
            if peer.name not in OURS:
                peer.do(choose=calls[: 8 if per_call == 1 else 1].tolist())
        step, items = ("query", calls[:, 0]) if per_call == 1 else ("query_many", calls)
        size, timings = short(len(self.scan.vectors)), {}
        for name, laps in race(self.contenders, step, items.tolist(), rounds).items():
            asked = [at * per_call + it for at in laps.positions for it in range(per_call)]
            found = laps.results if per_call == 1 else [it for call in laps.results for it in call]
            if name in OURS:
                self.scan.require_exact(asked, found)
            recall = self.scan.recall(asked, found) if name in APPROXIMATE else None
            timings[name] = laps.timing(case, size, recall)
        return timings


def compare(
    context: Context, names: Sequence[str], pool: Matrix, count: int, weight: float, label: str = ""
) -> tuple[dict[str, Timing], dict[str, Timing], list[Row]]:
    """The timings of single queries and of batches on the first rows of `pool`, and other rows."""
    vectors, size = pool[:count], short(count)
    scan = Scan(vectors, pool[sentences.STORED :], weights(count, weight))
    folder = rows.write(context.folder(), vectors)
    with context.start_all(names) as contenders:
        others: list[Row] = [
            load(context, it, folder, weight).timing(BUILDING, size) for it in contenders
        ]
        widths = [f"{it.name} {narrow(it, scan)}" for it in contenders if it.name in APPROXIMATE]
        others.append(Figure(f"The peers' widths of search (ef), {size}", ", ".join(widths)))
        field, rounds = Field(contenders, scan), context.rounds(4)
        return field.time(ONE + label, 1, rounds), field.time(MANY + label, BATCH, rounds), others


def run(context: Context) -> Iterator[Row]:
    pool = sentences.embeddings(context.seed)
    for count in context.pick(*MEMORIES):
        names = (*OURS, FAISS_FLAT, *APPROXIMATE)
        one, many, others = compare(context, names, pool, count, DEFAULT_WEIGHT)
        yield from (*one.values(), *many.values(), *others)
        yield beside(one[RUST], one[FAISS_FLAT], SINGLE_TARGETS[count])
        if count == HEADLINE_MEMORIES:
            yield beside(one[PYTHON], one[FAISS_FLAT], 10, headline=True)
            yield beside(one[PYTHON], one[FAISS_HNSW], 1, headline=True)
        else:
            yield beside(one[PYTHON], one[FAISS_FLAT], SINGLE_TARGETS[count])
        if count in BATCH_TARGETS:
            yield from (beside(many[it], many[FAISS_FLAT], BATCH_TARGETS[count]) for it in OURS)
