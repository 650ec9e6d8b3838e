"""Vector recall through Rust where it is hardest: on random vectors, and ranked by full utility."""

from collections.abc import Iterator

from contenders import FAISS_FLAT, RUST
from harness.context import HEADLINE_MEMORIES, MEMORIES, Context
from harness.results import Row, beside
from inputs import sentences
from inputs.rows import random_vectors

from suites.recall import BATCH_TARGETS, DEFAULT_WEIGHT, SINGLE_TARGETS, compare

RANDOM_TARGETS = SINGLE_TARGETS | {HEADLINE_MEMORIES: 4}


def run(context: Context) -> Iterator[Row]:
    yield from context.rust_figures("kernel")
    random = random_vectors(sentences.COUNT, context.seed)
    cases = [
        ("random", random, DEFAULT_WEIGHT, RANDOM_TARGETS),
        ("random", random, 1, RANDOM_TARGETS),
        ("MiniLM", sentences.embeddings(context.seed), 1, SINGLE_TARGETS),
    ]
    for count in context.pick(*MEMORIES):
        for data, pool, weight, targets in cases:
            label = f", {data}, w = {weight}"
            one, many, _ = compare(context, (RUST, FAISS_FLAT), pool, count, weight, label)
            yield from (*one.values(), *many.values())
            if count in BATCH_TARGETS:
                yield beside(one[RUST], one[FAISS_FLAT], targets[count])
                yield beside(many[RUST], many[FAISS_FLAT], BATCH_TARGETS[count])
