"""Replay and recall with all of reflection on and off, and a sleep pass by size.

The two sides run in turns. Recall is timed in a world where every memory has faded and has
associates, and where one in twenty is a repeat.
"""

import random
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from statistics import median

from contenders import LIMIT
from cortexel import ManualClock, Runtime
from harness.context import MEMORIES, Context
from harness.processes import require
from harness.results import Figure, Row, cost, duration, short
from harness.timing import lap
from inputs import transcripts
from inputs.stores import NO_AUTO_SLEEP

from suites.replay import MEGABYTES

SECTIONS = ("association", "composition", "verification", "patterns", "profile")
MOST_ADDED = 0.10
# For ten times the memories. Linear work gives 10 and some cache misses; quadratic work gives 100.
MOST_GROWTH = 25
GROUP = 4
QUERIES = 300
ROUNDS = 11
VOCABULARY = [f"w{number}x" for number in range(20_000)]

Queries = Sequence[str] | Sequence[list[float]]


def switches(enabled: bool) -> dict[str, bool]:
    """Every reflection section's switch. The suite fails if the product lacks one."""
    keys = [f"{section}.enabled" for section in SECTIONS]
    with Runtime.in_memory() as runtime:
        missing = set(keys) - set(runtime.settings())
    require(not missing, f"no such settings: {sorted(missing)}")
    return dict.fromkeys(keys, enabled)


def sentences(count: int, seed: int) -> list[str]:
    """Texts whose words are as uneven as a language's, of which one in twenty is a repeat."""
    rng = random.Random(seed)
    weights = [1 / rank for rank in range(1, len(VOCABULARY) + 1)]
    words = rng.choices(VOCABULARY, weights, k=12 * count)
    texts = [" ".join(words[12 * at : 12 * at + 12]) for at in range(count)]
    texts[19::20] = texts[0::20][: count // 20]
    return texts


def world(texts: Sequence[str], enabled: bool) -> Runtime:
    """A world just before the sleep pass that takes its attention and merges its repeats."""
    clock = ManualClock(transcripts.START)
    settings = switches(enabled) | NO_AUTO_SLEEP
    runtime = Runtime.in_memory(settings=settings, clock=clock)
    ids = list(runtime.deposit_many(list(texts)))
    random.Random(0).shuffle(ids)
    for at in range(0, len(ids), GROUP):
        runtime.signal_attention(dict.fromkeys(ids[at : at + GROUP], 0.1))
    clock.advance(3 * 86_400)
    return runtime


def added(case: str, on: Callable[[], float], off: Callable[[], float], repeats: int) -> Figure:
    """Judge what reflection adds. The sides take turns at going first."""
    pairs = [(on(), off()) if turn % 2 else (off(), on())[::-1] for turn in range(repeats)]
    with_it, without = (median(side) for side in zip(*pairs, strict=True))
    share = with_it / without - 1
    measured = f"{share:+.1%} ({duration(with_it)} against {duration(without)})"
    return Figure(
        f"Reflection's cost in {case}", measured, f"under {MOST_ADDED:.0%}", share < MOST_ADDED
    )


def compare_replay(context: Context, megabytes: int) -> Figure:
    """Replay the same transcripts with each side's settings."""
    source = transcripts.invented(context.seed)
    folder = transcripts.write_files(context.folder(), source, megabytes)

    def side(enabled: bool) -> Callable[[], float]:
        options = [f"--set={key}={str(enabled).lower()}" for key in switches(enabled)]
        return lambda: context.cortexel("replay", folder, *options).seconds

    return added(f"a replay of {megabytes} MB", side(True), side(False), context.rounds(ROUNDS))


def compare_recall(texts: Sequence[str], repeats: int) -> Iterator[Figure]:
    """Time text and vector queries. Each turn asks new ones, so no cache is warmer than in use."""
    size = short(len(texts))
    with world(texts, True) as on, world(texts, False) as off:
        merged = on.run_sleep_pass().merged
        off.run_sleep_pass()
        asked = [" ".join(text.split()[:4]) for text in texts[::3]]
        hits = [hit for query in asked[-QUERIES:] for hit in on.query(query, limit=LIMIT)]
        brought = sum("association" in (hit.explanation or {}) for hit in hits)
        # In a large world the direct matches may leave no room for a hit by link.
        require(merged, "association did nothing, so there is nothing to time")
        for query in asked[-QUERIES:]:
            off.query(query, limit=LIMIT)
        vectors = on.embed(asked[:QUERIES])

        def each(runtime: Runtime, turns: list[Queries]) -> float:
            queries = turns.pop()
            return lap(lambda: [runtime.query(it, LIMIT) for it in queries]).seconds / QUERIES

        rng = random.Random(1)
        by_text = [rng.choices(asked, k=QUERIES) for _ in range(repeats)]
        cases: dict[str, Sequence[Queries]] = {
            f"text recall, {size}, with {brought / len(hits):.0%} of hits by link": by_text,
            f"vector recall, {size}": [vectors] * repeats,
        }
        for case, turns in cases.items():
            yield added(case, partial(each, on, [*turns]), partial(each, off, [*turns]), repeats)


def sleep_seconds(texts: Sequence[str]) -> float:
    """The best of three passes, each over a new world."""
    times = []
    for _ in range(3):
        with world(texts, True) as runtime:
            times.append(lap(runtime.run_sleep_pass).seconds)
    return min(times)


def run(context: Context) -> Iterator[Row]:
    yield compare_replay(context, context.largest(*MEGABYTES))
    count = context.largest(*MEMORIES)
    # The smallest world has too few memories to have one of a tenth of its size.
    worlds = [sentences(it, context.seed) for it in (count // 10, count) if it >= MEMORIES[0]]
    for texts in worlds:
        yield from compare_recall(texts, context.rounds(ROUNDS))
    if len(worlds) == 2:
        small, large = map(sleep_seconds, worlds)
        case = f"A sleep pass at {short(count)}, beside one at {short(count // 10)}"
        yield cost(case, large, small, MOST_GROWTH)
