"""Each of the inspector's views, on a world with one exchange to ten memories."""

from collections.abc import Iterator

from harness.context import Context
from harness.results import Figure, Row


def run(context: Context) -> Iterator[Row]:
    memories = context.largest(10_000, 100_000, 1_000_000)
    yield Figure("Memories", f"{memories:,}")
    yield from context.rust_figures("views", memories, context.rounds(5))
