"""Seeks in a history beside replaying all of it.

`--workloads` takes `keeping`, `mixed`, `store` (the same on disk) and the names of scenes, such as
`bench_memories_1m`. Each has a process of its own, so that its memory can be read.
"""

from collections.abc import Iterator

from harness.context import Context
from harness.results import Row


def run(context: Context) -> Iterator[Row]:
    turns = context.largest(1_000, 5_600, 56_000)
    for workload in context.workloads or ("keeping", "mixed"):
        yield from context.rust_figures("seek", workload, turns, context.history_gib)
