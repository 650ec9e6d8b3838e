"""Cortexel through its command, from start to exit.

A child's peak memory starts at its parent's, so nothing large is imported here.
"""

import json
import tempfile
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from harness.processes import run_program
from harness.timing import Lap

from contenders import LIMIT, Closable


class CommandLine(Closable):
    """Each method but `command` is a step."""

    def __init__(self, binary: str) -> None:
        self.binary = binary
        self.options: list[str] = []

    def open(self, store: str) -> Lap:
        self.options = ["--store", store]
        return Lap(0)

    def run(self, arguments: list[str], given: str = "") -> Lap:
        run = run_program([self.binary, *self.options, *arguments], given)
        return Lap(run.seconds, asdict(run), run.peak_mb)

    def command(self, summary: Callable[[Any], Any], *arguments: str) -> Lap:
        """Run with `--json`, and sum up what is printed."""
        taken = self.run(["--json", *arguments])
        return taken._replace(result=summary(json.loads(taken.result["output"])))

    def deposit(self, text: str, vector: list[float]) -> Lap:
        """The command takes no vector, and embeds the text."""
        return self.command(lambda it: it["id"], "remember", "--", text)

    def search(self, text: str) -> Lap:
        return self.command(len, "recall", f"--limit={LIMIT}", "--", text)

    def forget(self, memory: str) -> Lap:
        return self.command(lambda it: len(it["memories"]), "forget", memory)

    def sleep(self) -> Lap:
        return self.command(lambda it: len(it["pruned"]), "sleep")

    def call(self, tool: str) -> Lap:
        return self.command(len, "call", tool)

    def export(self, path: str) -> Lap:
        return self.command(len, "export", path, "--personal")

    def replay(self, path: str) -> Lap:
        return self.command(lambda it: it["state_hash"], "replay", path)

    def load(self, path: str) -> Lap:
        return self.command(lambda it: it["state_hash"], "run", path)

    def train(self, path: str) -> Lap:
        with tempfile.TemporaryDirectory() as folder:
            arguments = ("forecast", "train", path, "--store", f"{folder}/store")
            return self.command(lambda it: it["training_sessions"], *arguments)
