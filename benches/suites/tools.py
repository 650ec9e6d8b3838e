"""A tool call on a store, by its size; and in memory, what the gate costs as agents multiply."""

from collections.abc import Iterator

from contenders import INTERFACES, PYTHON, RUST
from harness.context import MEMORIES, Context
from harness.racing import race, timings
from harness.results import Row, short
from inputs import sentences, stores

CALLS = 400


def run(context: Context) -> Iterator[Row]:
    texts, rounds = sentences.texts(context.seed), context.rounds(4)
    for count in context.pick(*MEMORIES):
        store = stores.in_use(context, texts[:count])
        with stores.opened_by(context, store, INTERFACES) as contenders:
            # Only a host registers tools of its own.
            hosts = [it for it in contenders if it.name in (RUST, PYTHON)]
            for case, tool, callers in (
                ("Calling `status`, which reads", "status", contenders),
                ("Calling an empty tool at `inform`", "nothing", hosts),
            ):
                laps = race(callers, "call", [tool] * CALLS, rounds, patience=0.2, settle=0)
                yield from timings(laps, case, short(count)).values()
    calls = context.largest(1_000, 5_000, 10_000)
    yield from context.rust_figures("gate", calls, context.rounds(3))
