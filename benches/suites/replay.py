"""Replaying transcripts into a world in memory, beside Python only parsing their lines.

Rust's time ends with the world; Python and the command also make the report.
"""

import shutil
from collections.abc import Iterator
from pathlib import Path

from contenders import CLI, JSON, PYTHON, RUST
from harness.context import Context, require_agreement
from harness.processes import MB, Run, require
from harness.racing import in_turns, timings
from harness.results import Figure, Row, beside
from inputs import transcripts

MEGABYTES = (2, 20, 200)
TARGET = 2


def replay(context: Context, folder: Path) -> Run:
    """Replay a folder, and fail unless all of it was read."""
    run = context.cortexel("replay", folder)
    is_whole = run.report["tool_calls"] and not run.report["skipped"]
    require(is_whole, f"{folder} was not read in full: {run.report['skipped'][:3]}")
    return run


def compare(context: Context, case: str, folder: Path, megabytes: int) -> Iterator[Row]:
    """Each turn has a new process."""
    names, size = (RUST, PYTHON, CLI, JSON), f"{megabytes} MB"
    laps = in_turns(names, context.rounds(5), lambda name: context.afresh(name, replay=folder))
    require_agreement({name: laps[name] for name in names[:-1]}, "the state hash")
    each = timings(laps, case, size)
    yield from each.values()
    if megabytes == MEGABYTES[-1]:
        yield beside(each[CLI], each[JSON], TARGET)


def peaks(context: Context) -> Iterator[Figure]:
    """Peak memory as tool output grows a hundredfold."""
    for name, write, amount in [
        ("as usual", transcripts.write_scaled, 1),
        ("100 times as long", transcripts.write_scaled, 100),
        ("of 3 MB in one line", transcripts.write_long_line, 3),
        ("of 300 MB in one line", transcripts.write_long_line, 300),
    ]:
        folder = write(context.folder(), context.seed, amount)
        size = sum(path.stat().st_size for path in folder.iterdir()) / MB
        measured = f"{replay(context, folder).peak_mb:.0f} MB for {size:.0f} MB of transcripts"
        yield Figure(f"The command's peak memory, with tool output {name}", measured)
        shutil.rmtree(folder)


def run(context: Context) -> Iterator[Row]:
    for megabytes in context.pick(*MEGABYTES):
        real = context.transcripts
        source = transcripts.varied(real) if real else transcripts.invented(context.seed)
        many = transcripts.write_files(context.folder(), source, megabytes)
        calls = replay(context, many).report["tool_calls"]
        kind = "real" if real else "invented"
        yield Figure(f"Tool calls in {megabytes} MB of {kind} transcripts", f"{calls:,}")
        yield from compare(context, "Replaying many files", many, megabytes)
        one = transcripts.write_joined(context.folder(), many)
        yield from compare(context, "Replaying one file", one, megabytes)
    if "large" in context.sizes:
        yield from peaks(context)
