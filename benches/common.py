"""What the benchmark scripts share: paths, building and running, and the report."""

import argparse
import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

# On Linux a child's peak memory starts at its parent's, so NumPy is not loaded here.
if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT / "target" / "bench-data"
MB = 1_000_000

Matrix: TypeAlias = "NDArray[np.float32]"


def machine() -> str:
    """Name the CPU and count its cores."""
    name = platform.processor() or platform.machine()
    cpuinfo = Path("/proc/cpuinfo")
    if cpuinfo.exists():
        lines = (line.partition(":") for line in cpuinfo.read_text().splitlines())
        fields = {key.strip(): value.strip() for key, _, value in lines}
        name = fields.get("model name", name)
        if "cpu family" in fields:
            name += f" (family {fields['cpu family']}, model {fields['model']})"
    return f"{name}, {os.cpu_count()} cores"


def build_bench(name: str) -> Path:
    """Build one `[[bench]]` target of this package and return its executable."""
    command = ["cargo", "build", "--release", "-p", "cortexel-benches", "--bench", name]
    command.append("--message-format=json-render-diagnostics")
    output = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True)
    messages = map(json.loads, output.stdout.splitlines())
    return next(Path(message["executable"]) for message in messages if message.get("executable"))


def positive(text: str) -> int:
    """Read a command-line count of at least 1."""
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be at least 1")
    return int(text)


def add_run_options(parser: argparse.ArgumentParser, repeats: int) -> None:
    """Add `--repeats` and `--binary`."""
    parser.add_argument("--repeats", type=positive, default=repeats, help="runs of each case")
    parser.add_argument("--binary", type=Path, default=ROOT / "target" / "release" / "cortexel")


@dataclass(frozen=True)
class Run:
    """One run of the binary, from start to exit."""

    seconds: float
    peak_mb: float
    report: dict[str, Any]


def run_cortexel(binary: Path, *arguments: str | Path) -> Run:
    """Run the binary with `--json`, and exit if it fails."""
    if not binary.is_file():
        sys.exit(f"{binary} is missing: run `cargo build --release`")
    # With this set, a benchmark would write to the user's store.
    environment = {key: value for key, value in os.environ.items() if key != "CORTEXEL_STORE"}
    with tempfile.TemporaryFile() as output:
        began = time.perf_counter()
        command = [binary.resolve(), *arguments, "--json"]
        child = subprocess.Popen(command, stdout=output, env=environment)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - began
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            sys.exit(f"{binary} failed with status {child.returncode}")
        output.seek(0)
        unit = 1 if sys.platform == "darwin" else 1024
        return Run(seconds, usage.ru_maxrss * unit / MB, json.load(output))


@dataclass(frozen=True)
class Comparison:
    """Seconds that we and a peer took for the same work, and the speed-up we require."""

    case: str
    ours: float
    peer: float
    target: float

    @property
    def met(self) -> bool:
        """Whether the speed-up reaches the target."""
        return self.peer / self.ours >= self.target


def report(peer: str, comparisons: Sequence[Comparison]) -> bool:
    """Print a Markdown table and return whether every target was met."""
    print(f"\n{machine()}\n")
    print(f"| Case | Cortexel | {peer} | Ratio | Target |\n|---|--:|--:|--:|---|")
    for row in comparisons:
        print(
            f"| {row.case} | {row.ours * 1e3:.3f} ms | {row.peer * 1e3:.3f} ms "
            f"| {row.peer / row.ours:.1f}x | {row.target:g}x {'met' if row.met else 'MISSED'} |"
        )
    return all(row.met for row in comparisons)
