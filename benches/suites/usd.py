"""Writing a store's memories with their vectors as `.usda`, and loading them, beside usd-core.

No side flushes its files to the disk. We load a stage into a world; usd-core only composes it.
"""

from collections.abc import Iterator

from contenders import CLI, PYTHON, RUST, USD_CORE
from harness.context import Context, require_agreement
from harness.processes import require
from harness.racing import in_turns, timings
from harness.results import Row, beside, short
from inputs import sentences, stores
from inputs.rows import Matrix

OURS = (RUST, PYTHON, CLI)
MEMORIES = (1_000, 20_000, 100_000)
TARGET_MEMORIES, TARGET = 20_000, 3


def compare(context: Context, texts: list[str], vectors: Matrix) -> Iterator[Row]:
    """The largest size has one round, and leaves out reading back what usd-core wrote."""
    size, is_largest = short(len(texts)), len(texts) == MEMORIES[-1]
    rounds, store = context.rounds(1 if is_largest else 3), stores.unslept(context, texts, vectors)
    stages = {name: context.folder() / "world.usda" for name in (*OURS, USD_CORE)}
    with stores.opened_by(context, store, OURS) as ours, context.start(USD_CORE) as peer:
        ours[0].do(export=stages[RUST])
        peer.do(read=stages[RUST].with_suffix(".layers"))
        named = {it.name: it for it in (*ours, peer)}
        laps = in_turns(named, rounds, lambda name: named[name].do(export=stages[name]))
        is_same = is_largest or peer.do(compare=stages[USD_CORE].parent).results[0]
        require(is_same, "usd-core wrote other prims than Cortexel did")
    exported = timings(laps, "Exporting", size)
    yield from exported.values()
    if len(texts) == TARGET_MEMORIES:
        yield beside(exported[RUST], exported[USD_CORE], TARGET)

    laps = in_turns(stages, rounds, lambda name: context.afresh(name, load=stages[RUST]))
    yield from timings(laps, "Loading", size).values()
    require(laps.pop(USD_CORE).results[0] == len(texts), "usd-core did not find every memory")
    require_agreement(laps, "the state hash")
    stored = context.cortexel("status", "--store", store).report["state_hash"]
    require(laps[RUST].results[0] == stored, "the stage holds another world")


def run(context: Context) -> Iterator[Row]:
    texts, vectors = sentences.texts(context.seed), sentences.embeddings(context.seed)
    for count in context.pick(*MEMORIES):
        yield from compare(context, texts[:count], vectors[:count])
