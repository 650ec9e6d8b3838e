"""Run the benchmark scenes, and report their rates and peak memory.

cargo build --release && python benches/scenes.py [NAME ...]
"""

import argparse
import sys

from common import ROOT, add_run_options, machine, run_cortexel

SCENES = ["memories_1k", "memories_100k", "memories_1m", "sessions_10k"]
# Per second.
TARGETS = {"exchanges": 200_000}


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
    print("| Scene | Whole run | Peak RSS | Work | Per second | Each | Target |")
    print("|---|--:|--:|---|--:|--:|---|")
    all_met = True
    for name in args.names or SCENES:
        scene = ROOT / "scenes" / f"bench_{name}.ron"
        runs = [run_cortexel(args.binary, "run", scene, "--timings") for _ in range(args.repeats)]
        if len({run.report["state_hash"] for run in runs}) > 1:
            sys.exit(f"{scene.name} gave different worlds")
        seconds, peak = min(run.seconds for run in runs), max(run.peak_mb for run in runs)
        lead = f"{name} | {seconds:.2f} s | {peak:,.0f} MB"
        for timings in zip(*(run.report["timings"] for run in runs), strict=True):
            what, count = timings[0]["what"], timings[0]["count"]
            rate = count / min(timing["seconds"] for timing in timings)
            verdict = ""
            if target := TARGETS.get(what):
                all_met &= rate >= target
                verdict = f"{target:,} {'met' if rate >= target else 'MISSED'}"
            print(f"| {lead} | {count:,} {what} | {rate:,.0f} | {1e6 / rate:,.1f} µs | {verdict} |")
            lead = " | | "
    sys.exit(0 if all_met else 1)


if __name__ == "__main__":
    main()
