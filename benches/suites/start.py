"""What a process pays to begin work on a store.

A command is judged by its whole time, from start to exit.
"""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from contenders import CLI, FTS5, MCP, PYTHON, RUST
from harness.context import HEADLINE_MEMORIES, MEMORIES, Context
from harness.processes import require
from harness.racing import Contender, Laps, in_turns, timings
from harness.results import Figure, Row, Timing, duration, short
from inputs import sentences, stores

MOST_SECONDS = 0.05


def prompt_event(text: str) -> str:
    """What Claude Code gives a hook for a prompt."""
    return json.dumps({"hook_event_name": "UserPromptSubmit", "cwd": "/", "prompt": text})


# Each gives the step that runs it with a sentence. The one that writes comes last.
COMMANDS: dict[str, Callable[[str], dict[str, object]]] = {
    "recall": lambda text: {"arguments": ["recall", "--", text]},
    "hook": lambda text: {"arguments": ["hook"], "given": prompt_event(text)},
    "list": lambda _: {"arguments": ["list"]},
    "status": lambda _: {"arguments": ["status"]},
    "remember": lambda text: {"arguments": ["remember", "--", text]},
}


def opening(context: Context, store: Path, texts: list[str]) -> Iterator[Timing]:
    """From a process that has imported what it needs, or for MCP from the server's start."""
    context.afresh(FTS5, open={"store": (notes := context.folder())}, write=texts)

    def turn(name: str) -> Laps:
        return context.afresh(
            name, open={"store": notes if name == FTS5 else store}, search=texts[0]
        )

    laps = in_turns((RUST, PYTHON, MCP, FTS5), context.rounds(3), turn)
    require(all(all(it.results) for it in laps.values()), "a stored sentence was not found")
    yield from timings(laps, "Opening, and one text query", short(len(texts))).values()


def commands(context: Context, folders: dict[str, Path], texts: list[str]) -> Iterator[Row]:
    """The stores take turns. The first run on each warms the file cache, and is not counted."""

    def turn(cli: Contender, command: str, unused: dict[str, Iterator[str]], size: str) -> Laps:
        return cli.do(open={"store": folders[size]}, run=COMMANDS[command](next(unused[size])))

    with context.start(CLI) as cli:
        for command in COMMANDS:
            take = partial(turn, cli, command, {size: iter(texts) for size in folders})
            in_turns(folders, 1, take)
            laps = in_turns(folders, context.rounds(7), take)
            case = f"`{command}`"
            each = {
                size: replace(it, contender=CLI).timing(case, size) for size, it in laps.items()
            }
            yield from each.values()
            if full := each.get(short(HEADLINE_MEMORIES)):
                yield Figure(
                    f"{case} on a store of {full.size}",
                    duration(full.seconds),
                    f"under {duration(MOST_SECONDS)}",
                    full.seconds < MOST_SECONDS,
                    is_headline=True,
                )


def run(context: Context) -> Iterator[Row]:
    texts, counts = sentences.texts(context.seed), context.pick(*MEMORIES)
    folders = {"Empty": stores.in_use(context, [])}
    folders |= {short(count): stores.in_use(context, texts[:count]) for count in counts}
    opened = [row for it in counts for row in opening(context, folders[short(it)], texts[:it])]
    yield from commands(context, folders, texts[sentences.STORED :])
    yield from opened
