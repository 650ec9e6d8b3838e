"""Time each feature of Cortexel through each of its interfaces, beside its peers.

It needs Linux, `pip install -r benches/requirements.txt`, and an optimised build of the Python
package, as `pip install .` gives. It exits with 1 if a target is missed or a suite fails.
"""

import argparse
import os
import secrets
import sys
import tempfile
import time
import traceback
from dataclasses import fields
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from harness import charts, machine, page
from harness.context import SIZES, Context
from harness.paths import DATA, ROOT
from harness.processes import BenchError
from harness.results import Figure, Result, Timing
from harness.tables import suite_tables, summaries
from suites import BY_DEFAULT, ON_DEMAND

SUITES = BY_DEFAULT | ON_DEMAND
PAGE = ROOT / "docs" / "performance.md"


def positive(text: str) -> int:
    """Read a count of at least 1."""
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be at least 1")
    return int(text)


def seed(text: str) -> int:
    """Read a seed of 32 bits."""
    if not 0 <= int(text) < 2**32:
        raise argparse.ArgumentTypeError(f"it must be from 0 to {2**32 - 1}")
    return int(text)


def existing(text: str) -> Path:
    """Read the path of something that is there."""
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    return Path(text).resolve()


def options() -> argparse.Namespace:
    """Read the command line."""
    listing = "\n\n".join(
        "\n".join([title, *(f"  {name:12} {suite.about}" for name, suite in suites.items())])
        for title, suites in (("suites:", BY_DEFAULT), ("suites that run if named:", ON_DEMAND))
    )
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, epilog=listing, formatter_class=layout)
    add, which = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    parser.set_defaults(only=list(BY_DEFAULT))
    which("--only", nargs="+", choices=SUITES, metavar="SUITE", help="run these suites")
    which("--all", dest="only", action="store_const", const=list(SUITES), help="run every suite")
    which("--saved", dest="only", action="store_const", const=[], help="show the saved results")
    add("--sizes", nargs="+", choices=SIZES, default=list(SIZES), help="[default: all three]")
    add("--seed", type=seed, default=secrets.randbits(32), help="picks the rows and the queries")
    add("--repeats", type=positive, help="rounds of each measurement, in place of a suite's own")
    add("--binary", type=existing, help="the `cortexel` command [default: build it]")
    add("--rust-bench", type=existing, help="the executable of benches/rust [default: build it]")
    add("--results", type=Path, default=ROOT / "target" / "bench-results", metavar="DIR")
    add("--write-docs", action="store_true", help=f"put all saved results in docs/{PAGE.name}")
    add = parser.add_argument_group("for some suites").add_argument
    add("--from", dest="transcripts", type=existing, help="replay: vary these real transcripts")
    add("--hnsw", action="store_true", help="approximate: add FAISS's graph, which takes minutes")
    add("--workloads", nargs="+", default=[], metavar="NAME", help="seek, overhead: run these")
    add("--history-gib", type=positive, default=2, help="seek: the history's memory limit")
    return parser.parse_args()


def measure(name: str, asked: argparse.Namespace) -> Result:
    """Run one suite in a folder of its own, which is on the disk of the checkout."""
    began, versions = time.perf_counter(), machine.versions(SUITES[name].packages)
    with tempfile.TemporaryDirectory(dir=DATA, prefix="scratch-") as scratch:
        chosen = (getattr(asked, it.name) for it in fields(Context)[1:])
        context = Context(Path(scratch), *chosen)
        rows = list(import_module(f"suites.{name}").run(context))
    timings = [it for it in rows if isinstance(it, Timing)]
    figures = [it for it in rows if isinstance(it, Figure)]
    seconds = time.perf_counter() - began
    return Result(name, asked.seed, seconds, machine.describe(), versions, timings, figures)


def show(result: Result, folder: Path) -> None:
    """Print a suite's tables, and draw its chart."""
    title = f"## {result.suite} ({result.seconds:.0f} s)"
    print(title, *suite_tables(result).values(), sep="\n\n", end="\n\n", flush=True)
    if result.timings:
        charts.draw(result.timings, folder / f"{result.suite}.svg")


def run_suites(asked: argparse.Namespace) -> list[Result]:
    """Run and save each suite. One that fails is left out, and does not stop the others."""
    package = find_spec("cortexel")
    if package is None:
        raise BenchError("the Python package is missing: run `pip install .`")
    print(f"Seed {asked.seed}, on {machine.describe()}, with {package.origin}\n", flush=True)
    # With this set, a benchmark would write to the user's store.
    os.environ.pop("CORTEXEL_STORE", None)
    DATA.mkdir(parents=True, exist_ok=True)
    results = []
    for name in asked.only:
        try:
            results.append(measure(name, asked))
        except Exception:  # noqa: BLE001
            traceback.print_exc()
        else:
            results[-1].save(asked.results)
            show(results[-1], asked.results)
    return results


def saved(folder: Path) -> list[Result]:
    """The latest result of each suite that has one."""
    files = (folder / f"{name}.json" for name in SUITES)
    if results := [Result.load(file) for file in files if file.exists()]:
        return results
    raise BenchError(f"{folder} holds no results")


def main() -> int:
    """Run what was asked for, and sum it up."""
    asked = options()
    asked.results.mkdir(parents=True, exist_ok=True)
    if asked.only:
        results = run_suites(asked)
    else:
        results = saved(asked.results)
        for result in results:
            show(result, asked.results)
    for name, text in summaries(results).items() if results else ():
        print(f"## {name}\n\n{text}\n")
    if failed := set(asked.only) - {it.suite for it in results}:
        raise BenchError(f"these suites failed, and saved nothing: {', '.join(sorted(failed))}")
    if asked.write_docs and (unfilled := page.rewrite(PAGE, saved(asked.results))):
        print(f"These regions have no results, and are as they were: {', '.join(unfilled)}")
    return int(not all(figure.met for result in results for figure in result.figures))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchError as error:
        sys.exit(f"error: {error}")
