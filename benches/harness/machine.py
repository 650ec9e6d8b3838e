"""What the figures were measured on."""

import os
import platform
import sqlite3
from importlib.metadata import version
from pathlib import Path

CORES = len(os.sched_getaffinity(0))
THREAD_COUNTS = sorted({CORES} | {2**power for power in range(CORES.bit_length())})


def describe() -> str:
    """Name the CPU and count its cores."""
    lines = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
    fields = {key.strip(): value.strip() for key, _, value in lines}
    name = fields.get("model name", platform.machine())
    if "cpu family" in fields:
        name += f" (family {fields['cpu family']}, model {fields['model']})"
    return f"{name}, {CORES} cores, {platform.system()}"


def versions(packages: tuple[str, ...]) -> dict[str, str]:
    """The versions of Python, of its SQLite and of these packages."""
    known = {"Python": platform.python_version(), "Python's SQLite": sqlite3.sqlite_version}
    return known | {package: version(package) for package in packages}
