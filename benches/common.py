"""What the benchmark scripts share: paths, building a Rust bench, and the report."""

import json
import os
import platform
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT / "target" / "bench-data"

Matrix = NDArray[np.float32]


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
