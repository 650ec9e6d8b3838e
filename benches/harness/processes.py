"""Child processes, and the memory that they take, which is read from Linux's `/proc`."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

MB = 1_000_000
KIB = 1024

Command = Sequence[str | Path]


class BenchError(Exception):
    """A suite cannot go on: a contender stopped, or gave a wrong result."""


def require(holds: object, problem: str) -> None:
    """Stop the suite unless something holds."""
    if not holds:
        raise BenchError(problem)


@dataclass(frozen=True)
class Run:
    """One run of a program, from start to exit."""

    seconds: float
    cpu_seconds: float
    # It is never below the parent's, so it counts only where the parent is small.
    peak_mb: float
    output: str

    @property
    def report(self) -> Any:
        """What was printed with `--json`."""
        return json.loads(self.output)


def run_program(command: Command, given: str = "") -> Run:
    """Run a program that must succeed, with `given` on its standard input."""
    with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as output:
        source.write(given.encode())
        source.seek(0)
        began = time.perf_counter()
        child = subprocess.Popen(command, stdin=source, stdout=output)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - began
        child.returncode = os.waitstatus_to_exitcode(status)
        require(child.returncode == 0, f"{command} failed with status {child.returncode}")
        output.seek(0)
        cpu_seconds = usage.ru_utime + usage.ru_stime
        return Run(seconds, cpu_seconds, usage.ru_maxrss * KIB / MB, output.read().decode())


class Server:
    """A program that reads and writes lines of JSON until its input ends."""

    def __init__(self, name: str, command: Command) -> None:
        self.name = name
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, encoding="utf-8")

    def send(self, message: object) -> None:
        """Write one message, with any paths as strings."""
        print(json.dumps(message, default=os.fspath), file=self.process.stdin, flush=True)

    def receive(self) -> Any:
        """Wait for one message."""
        assert self.process.stdout
        line = self.process.stdout.readline()
        require(line, f"{self.name} stopped")
        return json.loads(line)

    def memory_mb(self, field: str = "VmHWM") -> float:
        """A figure of the process's memory: by default, the peak resident size."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition(f"{field}:")[2].split()[0]) * KIB / MB

    def reset_peak(self) -> None:
        """Let the peak start again from the present size."""
        Path(f"/proc/{self.process.pid}/clear_refs").write_text("5")

    def close(self) -> None:
        """End the input, and wait for the program to exit."""
        if self.process.returncode is None:
            self.process.communicate()
