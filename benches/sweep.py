"""Time `cortexel sweep` beside one `replay` for each point, and `cortexel diff` at two sizes.

    cargo build --release && python benches/sweep.py

The replays run as many at a time as there are cores, as `xargs -P` would run them.
"""

import argparse
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import MB, Comparison, add_run_options, positive, report, run_cortexel
from replay import fresh, invented

KEY = "memory.half_life_seconds"
# It changes nothing in a world, so the diff must compare the runs to their ends.
IDLE_KEY = "recall.utility_weight"


def transcripts(megabytes: int) -> Path:
    """A folder of invented transcripts of about this size."""
    folder, size = fresh("sweep"), 0
    for number, transcript in enumerate(invented()):
        size += (folder / f"{number:05}.jsonl").write_bytes(transcript)
        if size >= megabytes * MB:
            break
    return folder


def compare(binary: Path, folder: Path, points: int, repeats: int) -> Comparison:
    """The best of several runs of each side, taken in turns."""
    values = [str(1800 * (number + 1)) for number in range(points)]
    ours, theirs = [], []

    def replay(value: str) -> str:
        run = run_cortexel(binary, "replay", folder, "--set", f"{KEY}={value}")
        return str(run.report["state_hash"])

    for _ in range(repeats):
        sweep = run_cortexel(binary, "sweep", folder, "--set", f"{KEY}={','.join(values)}")
        began = time.perf_counter()
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            hashes = list(pool.map(replay, values))
        ours.append(sweep.seconds)
        theirs.append(time.perf_counter() - began)
        if hashes != [row["state_hash"] for row in sweep.report["rows"]]:
            sys.exit("the sweep's rows are not those of the replays")
    return Comparison(f"{points} points, {sweep.peak_mb:.0f} MB peak", min(ours), min(theirs), 2)


def main() -> None:
    """Run both measurements; exit with 1 if the target is missed."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--megabytes", type=positive, default=200, help="size of the transcripts")
    parser.add_argument("--points", type=positive, default=24, help="size of the grid")
    add_run_options(parser, repeats=3)
    args = parser.parse_args()

    print("| MB | Inputs | Replay, s | Diff, s | Diff's peak, MB |\n|--:|--:|--:|--:|--:|")
    for size in (args.megabytes // 10, args.megabytes):
        folder = transcripts(size)
        replay = run_cortexel(args.binary, "replay", folder)
        diff = run_cortexel(args.binary, "diff", folder, "--set-b", f"{IDLE_KEY}=0.5")
        inputs, seconds = diff.report["inputs"][0], f"{replay.seconds:.2f} | {diff.seconds:.2f}"
        print(f"| {size} | {inputs:,} | {seconds} | {diff.peak_mb:.0f} |")
    comparison = compare(args.binary, folder, args.points, args.repeats)
    sys.exit(not report("A replay for each point", [comparison]))


if __name__ == "__main__":
    main()
