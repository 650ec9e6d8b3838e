"""What a suite is given: the options, the programs to measure, and a folder to work in."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar

from contenders import CLASSES, CLI, MCP, RUST, SQLITE

from harness.paths import BENCHES, ROOT
from harness.processes import Command, Run, require, run_program
from harness.racing import Contender, Laps
from harness.results import Figure

SIZES = ("small", "usual", "large")
MEMORIES = (1_000, 10_000, 100_000)
HEADLINE_MEMORIES = MEMORIES[-1]

T = TypeVar("T")


@cache
def built(*target: str) -> Path:
    """Build one executable with optimisation, and return its path."""
    command = ["cargo", "build", "--release", "--message-format=json-render-diagnostics"]
    # Naming both packages gives their dependencies the same features, so each is built once.
    command += ["-p", "cortexel-cli", "-p", "cortexel-benches", *target]
    output = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True)
    messages = [json.loads(line) for line in output.stdout.splitlines()]
    named = (it for it in messages if it.get("executable") and it["target"]["name"] == target[-1])
    return Path(next(named)["executable"])


@dataclass(frozen=True)
class Context:
    """The options are those of `run.py`. `scratch` is emptied after each suite."""

    scratch: Path
    seed: int
    sizes: list[str]
    repeats: int | None
    binary: Path | None
    rust_bench: Path | None
    transcripts: Path | None
    hnsw: bool
    workloads: list[str]
    history_gib: int

    def pick(self, small: T, usual: T, large: T) -> list[T]:
        """The values for the sizes that were asked for."""
        values = zip(SIZES, (small, usual, large), strict=True)
        return [value for size, value in values if size in self.sizes]

    def largest(self, small: T, usual: T, large: T) -> T:
        """The value for the largest size that was asked for."""
        return self.pick(small, usual, large)[-1]

    def rounds(self, usually: int) -> int:
        """How often to repeat a measurement."""
        return self.repeats or usually

    def folder(self) -> Path:
        """A new, empty folder."""
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def cli(self) -> Path:
        """The `cortexel` command."""
        return self.binary or built("--bin", "cortexel")

    def rust(self, *arguments: object) -> Command:
        """A command line of the Rust bench."""
        return [self.rust_bench or built("--bench", "bench"), *map(str, arguments)]

    def rust_figures(self, *arguments: object) -> Iterator[Figure]:
        """The figures that a subcommand of the Rust bench gives."""
        for line in run_program(self.rust(*arguments)).output.splitlines():
            yield Figure(**json.loads(line))

    def start(self, name: str) -> "closing[Contender]":
        """Start a contender, for a `with` block."""
        if name in CLASSES:
            binary = [self.cli()] if name in (CLI, MCP) else []
            return closing(Contender(name, [sys.executable, BENCHES / "contend.py", name, *binary]))
        return closing(Contender(name, self.rust({RUST: "runtime", SQLITE: "sqlite"}[name])))

    @contextmanager
    def start_all(self, names: Iterable[str]) -> Iterator[list[Contender]]:
        """Start several, and wait until all are ready, so that no import disturbs a timing."""
        with ExitStack() as stack:
            contenders = [stack.enter_context(self.start(name)) for name in names]
            for contender in contenders:
                contender.take([])
            yield contenders

    def afresh(self, name: str, **steps: object) -> Laps:
        """Take steps in a new process, so that nothing is warm but the system's file cache."""
        with self.start(name) as contender:
            return contender.do(**steps)

    def cortexel(self, *arguments: str | Path) -> Run:
        """Run the command with `--json`, from a process small enough to leave its peak its own."""
        laps = self.afresh(CLI, run={"arguments": [*arguments, "--json"]})
        return Run(**laps.results[0])


def require_agreement(laps: dict[str, Laps], what: str) -> None:
    """Stop the suite unless every step gave one and the same result, which is not empty."""
    results = {name: set(it.results) for name, it in laps.items()}
    found = set().union(*results.values())
    require(len(found) == 1 and all(found), f"the contenders disagree on {what}: {results}")
