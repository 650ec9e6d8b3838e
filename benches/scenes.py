"""Run the benchmark scenes, and report their rates and peak memory.

cargo build --release && python benches/scenes.py [NAME ...]
"""

import argparse
import os
import sys
from pathlib import Path

from common import ROOT, Run, add_run_options, machine, run_cortexel

SCENES = ["memories_1k", "memories_100k", "memories_1m", "sessions_10k", "trajectories_10k"]
# Per second.
TARGETS = {"exchanges": 200_000}
# Seconds of CPU for the whole command, with forecasts on and every invariant checked.
CPU_TARGETS = {"trajectories_10k": 2.0}


def run_scene(binary: Path, name: str) -> tuple[Run, float]:
    """Run a scene, and return the run with its CPU seconds. A broken invariant ends the script."""
    check = ["--check"] if name in CPU_TARGETS else []
    before = os.times()
    run = run_cortexel(binary, "run", ROOT / "scenes" / f"bench_{name}.ron", "--timings", *check)
    after = os.times()
    user = after.children_user - before.children_user
    return run, user + after.children_system - before.children_system


def main() -> None:
    """Print the best of several runs of each scene; exit with 1 if a target is missed."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"some of {', '.join(SCENES)}")
    add_run_options(parser, repeats=3)
    args = parser.parse_args()
    if unknown := set(args.names) - set(SCENES):
        parser.error(f"no such scene: {', '.join(sorted(unknown))}")

    print(f"{machine()}\n")
    print("| Scene | Whole run | CPU | Peak RSS | Work | Per second | Each | Target |")
    print("|---|--:|--:|--:|---|--:|--:|---|")
    all_met = True
    for name in args.names or SCENES:
        measured = [run_scene(args.binary, name) for _ in range(args.repeats)]
        runs, cpu = [run for run, _ in measured], min(cpu for _, cpu in measured)
        if len({run.report["state_hash"] for run in runs}) > 1:
            sys.exit(f"{name} gave different worlds")
        seconds, peak = min(run.seconds for run in runs), max(run.peak_mb for run in runs)
        lead = f"{name} | {seconds:.2f} s | {cpu:.2f} s | {peak:,.0f} MB"
        for timings in zip(*(run.report["timings"] for run in runs), strict=True):
            what, count = timings[0]["what"], timings[0]["count"]
            rate = count / min(timing["seconds"] for timing in timings)
            verdict = ""
            if limit := CPU_TARGETS.get(name):
                all_met &= cpu < limit
                verdict = f"under {limit:g} s of CPU {'met' if cpu < limit else 'MISSED'}"
            elif target := TARGETS.get(what):
                all_met &= rate >= target
                verdict = f"{target:,} {'met' if rate >= target else 'MISSED'}"
            print(f"| {lead} | {count:,} {what} | {rate:,.0f} | {1e6 / rate:,.1f} µs | {verdict} |")
            lead = " | | | "
    sys.exit(0 if all_met else 1)


if __name__ == "__main__":
    main()
