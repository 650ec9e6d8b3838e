"""One exchange with its forecast, by how many the session has had.

The command and MCP take exchanges only from scenes and transcripts: see `scenes` and `replay`.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import cycle, islice

from contenders import PYTHON, RUST
from harness.context import Context
from harness.processes import require
from harness.racing import race
from harness.results import Row, cost, short
from inputs import sentences

EXCHANGES = (100, 1_000, 10_000)
TIMED, ROUNDS = 200, 20
MOST_GROWTH = 1.2


def compare(context: Context, name: str, is_stored: bool, prompts: list[str]) -> Iterator[Row]:
    """Sessions of each age take turns, and are timed from a little before that age."""
    with ExitStack() as stack:
        sessions = []
        for count in context.pick(*EXCHANGES):
            session = stack.enter_context(context.start(name))
            session.name = short(count)
            session.do(open={"store": context.folder()} if is_stored else {})
            session.each("observe", islice(cycle(prompts[TIMED:]), count - TIMED // 2))
            sessions.append(session)
        laps = race(sessions, "observe", prompts[:TIMED], context.rounds(ROUNDS), settle=0)
    require(name != PYTHON or all(it.results[-1] for it in laps.values()), "no forecast was made")
    case = f"An exchange, {'on a store' if is_stored else 'in memory'}"
    each = {size: replace(it, contender=name).timing(case, size) for size, it in laps.items()}
    yield from each.values()
    early, late = each.get(short(EXCHANGES[0])), each.get(short(EXCHANGES[-1]))
    if is_stored and early and late:
        case = f"The 10,000th exchange on a store beside the 100th: {name}"
        yield cost(case, late.seconds, early.seconds, MOST_GROWTH)


def run(context: Context) -> Iterator[Row]:
    prompts = sentences.texts(context.seed)[sentences.STORED :]
    for is_stored in (True, False):
        for name in (RUST, PYTHON):
            yield from compare(context, name, is_stored, prompts)
