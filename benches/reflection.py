"""Time replay and recall with all of reflection on and off, and a sleep pass at two sizes.

    cargo build --release && pip install . && python benches/reflection.py

The two sides run in turns. Recall is timed in a world where every memory has faded and has
associates, and where one in twenty is a repeat.
"""

from __future__ import annotations

import argparse
import random
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from common import MB, add_run_options, machine, positive, run_cortexel
from cortexel import ManualClock, Runtime
from replay import START, invented, write_corpus

SECTIONS = ("association", "composition", "verification", "patterns", "profile")
MOST_ADDED = 0.10
# For ten times the memories. Linear work gives 10 and some cache misses; quadratic work gives 100.
MOST_GROWTH = 25
GROUP = 4
QUERIES = 300
LIMIT = 10
VOCABULARY = [f"w{number}x" for number in range(20_000)]

Queries = Sequence[str] | Sequence[list[float]]


def switches(enabled: bool) -> dict[str, bool]:
    """Every reflection section's switch. Exits if the product lacks one."""
    keys = [f"{section}.enabled" for section in SECTIONS]
    with Runtime.in_memory() as runtime:
        if missing := set(keys) - set(runtime.settings()):
            sys.exit(f"no such settings: {sorted(missing)}")
    return dict.fromkeys(keys, enabled)


def sentences(count: int) -> list[str]:
    """Texts whose words are as uneven as a language's, of which one in twenty is a repeat."""
    rng = random.Random(count)
    weights = [1 / rank for rank in range(1, len(VOCABULARY) + 1)]
    words = rng.choices(VOCABULARY, weights, k=12 * count)
    texts = [" ".join(words[12 * at : 12 * at + 12]) for at in range(count)]
    texts[19::20] = texts[0::20][: count // 20]
    return texts


def world(texts: Sequence[str], enabled: bool) -> Runtime:
    """A world just before the sleep pass that takes its attention and merges its repeats."""
    clock = ManualClock(START)
    settings = {**switches(enabled), "memory.auto_sleep": False}
    runtime = Runtime.in_memory(settings=settings, clock=clock)
    ids = list(runtime.deposit_many(list(texts)))
    random.Random(0).shuffle(ids)
    for at in range(0, len(ids), GROUP):
        runtime.signal_attention(dict.fromkeys(ids[at : at + GROUP], 0.1))
    clock.advance(3 * 86_400)
    return runtime


def seconds(work: Callable[[], object]) -> float:
    """How long some work takes."""
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def in_turns(case: str, on: Callable[[], float], off: Callable[[], float], repeats: int) -> bool:
    """Print each side's median, and return whether reflection adds little enough."""
    pairs = [(on(), off()) if turn % 2 else (off(), on())[::-1] for turn in range(repeats)]
    with_it, without = (statistics.median(side) for side in zip(*pairs, strict=True))
    added: float = with_it / without - 1
    verdict = "met" if added < MOST_ADDED else "MISSED"
    print(
        f"| {case} | {with_it * 1e3:.3f} ms | {without * 1e3:.3f} ms | {added:+.1%} | {verdict} |"
    )
    return added < MOST_ADDED


def compare_replay(binary: Path, megabytes: int, repeats: int) -> bool:
    """Replay the same transcripts with each side's settings."""
    folder = write_corpus(invented(), megabytes * MB)["many files"]

    def side(enabled: bool) -> Callable[[], float]:
        options = [f"--set={key}={str(enabled).lower()}" for key in switches(enabled)]
        return lambda: run_cortexel(binary, "replay", folder, *options).seconds

    return in_turns(f"Replay, {megabytes} MB", side(True), side(False), repeats)


def compare_recall(count: int, repeats: int) -> bool:
    """Time text and vector queries. Each turn asks new ones, so no cache is warmer than in use."""
    texts = sentences(count)
    with world(texts, True) as on, world(texts, False) as off:
        merged = on.run_sleep_pass().merged
        off.run_sleep_pass()
        asked = [" ".join(text.split()[:4]) for text in texts[::3]]
        hits = [hit for query in asked[-QUERIES:] for hit in on.query(query, limit=LIMIT)]
        brought = sum("association" in (hit.explanation or {}) for hit in hits)
        if not (merged and brought):
            sys.exit("association did nothing, so there is nothing to time")
        for query in asked[-QUERIES:]:
            off.query(query, limit=LIMIT)
        vectors = on.embed(asked[:QUERIES])

        def each(runtime: Runtime, turns: list[Queries]) -> float:
            queries = turns.pop()
            return seconds(lambda: [runtime.query(it, limit=LIMIT) for it in queries]) / QUERIES

        rng = random.Random(1)
        by_text = [rng.choices(asked, k=QUERIES) for _ in range(repeats)]
        cases: dict[str, Sequence[Queries]] = {
            f"Text recall, {count:,} memories, {brought / len(hits):.0%} of hits by link": by_text,
            f"Vector recall, {count:,} memories": [vectors] * repeats,
        }
        met = [
            in_turns(case, partial(each, on, [*turns]), partial(each, off, [*turns]), repeats)
            for case, turns in cases.items()
        ]
    return all(met)


def sleep_seconds(count: int) -> float:
    """The best of three passes, each over a new world."""
    texts, times = sentences(count), []
    for _ in range(3):
        with world(texts, True) as runtime:
            times.append(seconds(runtime.run_sleep_pass))
    return min(times)


def main() -> None:
    """Run every measurement; exit with 1 if a target is missed."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--megabytes", type=positive, default=200, help="size of the replay")
    parser.add_argument("--memories", type=positive, default=100_000, help="the larger world")
    add_run_options(parser, repeats=11)
    args = parser.parse_args()
    if args.memories < 1000:
        parser.error("--memories must be at least 1000")
    sizes = [args.memories // 10, args.memories]

    print(f"{machine()}\n\n| Case | On | Off | Added | Under 10% |\n|---|--:|--:|--:|---|")
    met = [compare_replay(args.binary, args.megabytes, args.repeats)]
    met += [compare_recall(count, args.repeats) for count in sizes]
    small, large = map(sleep_seconds, sizes)
    print(
        f"\nA sleep pass takes {small * 1e3:.1f} ms at {sizes[0]:,} memories and "
        f"{large * 1e3:.1f} ms at {sizes[1]:,}: {large / small:.1f}x (at most {MOST_GROWTH}x)."
    )
    sys.exit(0 if all(met) and large / small <= MOST_GROWTH else 1)


if __name__ == "__main__":
    main()
