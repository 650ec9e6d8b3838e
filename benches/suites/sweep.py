"""`cortexel sweep` beside one `replay` for each point, and `cortexel diff` by size.

The replays run as many at a time as there are cores, as `xargs -P` would run them.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from harness.context import Context
from harness.machine import CORES
from harness.processes import require, run_program
from harness.results import Figure, Row, duration, speed_up
from harness.timing import lap
from inputs import transcripts

from suites.replay import MEGABYTES

KEY = "memory.half_life_seconds"
VALUES = [str(1800 * number) for number in range(1, 25)]
# It changes nothing in a world, so the diff must compare the runs to their ends.
IDLE_KEY = "recall.utility_weight"
TARGET = 2


def compare(context: Context, folder: Path, megabytes: int) -> Figure:
    """The two sides take turns."""
    ours, theirs = [], []

    def replay(value: str) -> str:
        command = ["replay", str(folder), "--json", f"--set={KEY}={value}"]
        return str(run_program([context.cli(), *command]).report["state_hash"])

    for _ in range(context.rounds(3)):
        sweep = context.cortexel("sweep", folder, f"--set={KEY}={','.join(VALUES)}")
        with ThreadPoolExecutor(CORES) as pool:
            replays = lap(lambda: list(pool.map(replay, VALUES)), list)
        hashes = [row["state_hash"] for row in sweep.report["rows"]]
        require(hashes == replays.result, "the sweep's rows are not those of the replays")
        ours.append(sweep.seconds)
        theirs.append(replays.seconds)
    case = f"{len(VALUES)} points over {megabytes} MB, in {sweep.peak_mb:.0f} MB of memory"
    return speed_up(f"{case}, beside a replay for each", median(ours), median(theirs), TARGET)


def run(context: Context) -> Iterator[Row]:
    for megabytes in context.pick(*MEGABYTES):
        source = transcripts.invented(context.seed)
        folder = transcripts.write_files(context.folder(), source, megabytes)
        diff = context.cortexel("diff", folder, "--set-b", f"{IDLE_KEY}=0.5")
        case = f"A diff of {diff.report['inputs'][0]:,} inputs, from {megabytes} MB"
        yield Figure(case, f"{duration(diff.seconds)}, {diff.peak_mb:.0f} MB")
    yield compare(context, folder, megabytes)
