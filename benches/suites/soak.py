"""A simulated year in memory, and one on a store. Each has a process of its own, for its heap."""

from collections.abc import Iterator

from harness.context import Context
from harness.results import Row


def run(context: Context) -> Iterator[Row]:
    rounds_a_day = context.largest(2, 6, 60)
    yield from context.rust_figures("soak", rounds_a_day, context.seed)
    yield from context.rust_figures("soak", rounds_a_day, context.seed, context.folder())
