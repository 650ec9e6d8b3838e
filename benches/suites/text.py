"""Text recall on a store, with held-out sentences as queries, beside FTS5 in memory."""

from collections.abc import Iterator

from contenders import FTS5, INTERFACES, PYTHON
from harness.context import HEADLINE_MEMORIES, MEMORIES, Context
from harness.processes import require
from harness.racing import WARM_UP, race, timings
from harness.results import Row, beside, short
from inputs import sentences, stores

QUERIES = 512


def run(context: Context) -> Iterator[Row]:
    texts = sentences.texts(context.seed)
    queries = texts[sentences.STORED :][: WARM_UP + QUERIES]
    for count in context.pick(*MEMORIES):
        size, store = short(count), stores.in_use(context, texts[:count])
        with stores.opened_by(context, store, INTERFACES) as ours, context.start(FTS5) as peer:
            first = [it.do(search=texts[0]) for it in ours]
            first.append(peer.do(open={}, write=texts[:count], search=texts[0]))
            require(all(it.results[0] for it in first), "a stored sentence was not found")
            laps = race([*ours, peer], "search", queries, context.rounds(4), patience=1, settle=0)
        each = timings(laps, "One query", size)
        yield from each.values()
        yield from (it.timing("The first query, with any indexing", size) for it in first)
        if count == HEADLINE_MEMORIES:
            yield beside(each[PYTHON], each[FTS5], 2)
