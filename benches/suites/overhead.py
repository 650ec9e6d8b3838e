"""What the inspector costs a running world. `--workloads` takes words, such as "in memory"."""

from collections.abc import Iterator

from harness.context import Context
from harness.results import Row


def run(context: Context) -> Iterator[Row]:
    return context.rust_figures("overhead", context.rounds(5), *context.workloads)
