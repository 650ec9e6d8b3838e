"""A store of a million memories through Rust, and the scene of as many. It needs 6 GB of disk."""

from collections.abc import Iterator
from statistics import median

from contenders import RUST
from harness.context import Context
from harness.processes import MB
from harness.results import Figure, Row, duration, short
from inputs import rows

from suites.scenes import play

MILLION = 1_000_000
BATCH = 1000
MOST_BYTES = 600


def run(context: Context) -> Iterator[Row]:
    count = context.largest(10_000, 100_000, MILLION)
    texts = [f"Note {it}: the rim light of shot {it:032} stays warm" for it in range(count)]
    vectors, size = rows.random_vectors(count, context.seed), short(count)
    fill = {"rows": rows.write(context.folder(), vectors, texts), "cohorts": count // BATCH}
    query, store = vectors[0].tolist(), {"store": context.folder()}
    del vectors

    (waits,) = context.afresh(RUST, open=store, fill=fill | {"apart": 0}).results
    measured = f"{duration(median(waits))}, and {duration(max(waits))} for the slowest"
    yield Figure(f"A batch of {BATCH:,} on the way to {size}, beside checkpoints", measured)
    with context.start(RUST) as ours:
        opening = ours.do(open=store | {"undisturbed": True}, query=query).seconds[0]
        # Resident memory that no file backs, which includes the allocator's own waste.
        each = (ours.memory_mb("RssAnon") * MB - sum(map(len, texts))) / count
    yield Figure(f"Opening {size}, and one query", duration(opening))
    target = (f"under {MOST_BYTES} bytes", each < MOST_BYTES) if count == MILLION else ("", True)
    yield Figure(f"The heap at {size}, less the text", f"{each:.0f} bytes a memory", *target)
    if count == MILLION:
        yield from play(context, "memories_1m")
