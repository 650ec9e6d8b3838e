"""Time `cortexel replay` beside Python's `json.loads`, and measure its peak memory.

    cargo build --release && python benches/replay.py [--from ~/.claude/projects]

The transcripts are invented, or are varied copies of the Claude Code transcripts under `--from`.
Either way each has its own ids, times and texts, so nothing is dropped as a repeat.
"""

from __future__ import annotations

import argparse
import itertools
import json
import random
import re
import shutil
import sys
import time
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from common import DATA, MB, Comparison, Run, add_run_options, positive, report, run_cortexel

START = 1_700_000_000.0
SESSION_GAP = 4 * 3600
WORDS = re.findall(
    r"\w+",
    "render shader camera light cache frame volume texture sample denoise export layer scene "
    "mesh curve solver queue worker schema parser config timeout retry index buffer thread "
    "the a with from into before after because when should must never keep move rename check",
)
ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b(?:toolu|msg|req)_\w{20,}")

Record = dict[str, Any]


def stamp(seconds: float) -> str:
    """Format a time as Claude Code does."""
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%S.%f")[:-3] + "Z"


def encode(record: Record) -> bytes:
    """Write a record as one compact line."""
    line = json.dumps(record, separators=(",", ":"), ensure_ascii=False)
    return line.encode(errors="replace") + b"\n"


class Inventor:
    """Invents one session. As in real ones, most bytes are tool output that is logged twice."""

    def __init__(self, number: int, output_scale: int = 1) -> None:
        self.rng = random.Random(number)
        self.output_scale = output_scale
        self.clock = START + number * SESSION_GAP
        self.session = self.new_id()
        self.project = f"/projects/show{number % 12}"
        self.parent: str | None = None
        self.code = [f'    {self.words(3)} = load("{self.words(2)}")\n' for _ in range(200)]

    def new_id(self) -> str:
        return str(uuid.UUID(int=self.rng.getrandbits(128)))

    def words(self, count: int) -> str:
        return " ".join(self.rng.choices(WORDS, k=count))

    def source(self, lines: int) -> str:
        return "".join(self.rng.choices(self.code, k=lines))

    def line(self, role: str, message: Record, **extra: object) -> Record:
        self.clock += self.rng.uniform(0.5, 12)
        parent, self.parent = self.parent, self.new_id()
        return {
            "parentUuid": parent,
            "isSidechain": False,
            "userType": "external",
            "cwd": self.project,
            "sessionId": self.session,
            "version": "2.1.0",
            "gitBranch": "main",
            "type": role,
            "message": {"role": role, **message},
            "uuid": self.parent,
            "timestamp": stamp(self.clock),
            **extra,
        }

    def reply(self, *blocks: Record) -> Iterator[Record]:
        """One model reply, which takes a line for each block."""
        usage = {
            "input_tokens": self.rng.randrange(10),
            "cache_creation_input_tokens": self.rng.randrange(4000),
            "cache_read_input_tokens": self.rng.randrange(90_000),
            "output_tokens": self.rng.randrange(900),
            "service_tier": "standard",
        }
        shared = {"id": f"msg_{self.new_id()}", "model": "model-large", "usage": usage}
        for block in blocks:
            yield self.line("assistant", {**shared, "stop_reason": None, "content": [block]})

    def tool_call(self) -> Iterator[Record]:
        path = f"{self.project}/src/{self.rng.choice(WORDS)}.py"
        name, arguments = self.rng.choice(
            [
                ("Read", {"file_path": path}),
                ("Bash", {"command": f"pytest -k '{self.words(2)}'"}),
                ("Edit", {"file_path": path, "old_string": "", "new_string": self.source(20)}),
            ]
        )
        call = f"toolu_{self.new_id()}"
        yield from self.reply(
            {"type": "text", "text": self.words(20)},
            {"type": "tool_use", "id": call, "name": name, "input": arguments},
        )
        failed = self.rng.random() < 0.08
        output = self.source(1 + int(self.rng.expovariate(1 / 70))) * self.output_scale
        output += f"ValueError: {self.words(5)}" if failed else ""
        result = {"tool_use_id": call, "type": "tool_result", "content": output, "is_error": failed}
        yield self.line("user", {"content": [result]}, toolUseResult={"stdout": output})

    def records(self) -> Iterator[Record]:
        for _ in range(self.rng.randint(1, 7)):
            self.clock += self.rng.uniform(20, 300)
            yield self.line("user", {"content": self.words(self.rng.randint(5, 50))})
            for _ in range(self.rng.randint(2, 26)):
                yield from self.tool_call()
            yield from self.reply({"type": "text", "text": self.words(150)})


def invented(output_scale: int = 1) -> Iterator[bytes]:
    """Invented transcripts, without end."""
    for number in itertools.count():
        yield b"".join(map(encode, Inventor(number, output_scale).records()))


def vary(text: str, number: int) -> bytes:
    """A copy of a transcript with its own ids, times and wording."""
    rng = random.Random(number)
    text = ID.sub(lambda found: f"{found[0][:-8]}{number:08x}", text)
    shift: float | None = None
    lines = []
    for line in text.split("\n"):
        try:
            record = json.loads(line)
        except ValueError:
            continue
        if "timestamp" in record:
            seconds = datetime.fromisoformat(record["timestamp"]).timestamp()
            shift = START + number * SESSION_GAP - seconds if shift is None else shift
            record["timestamp"] = stamp(seconds + shift)
        message = record.get("message", {})
        suffix = " " + " ".join(rng.choices(WORDS, k=6))
        if isinstance(message.get("content"), str):
            message["content"] += suffix
        else:
            for block in message.get("content", []):
                if "text" in block:
                    block["text"] += suffix
        lines.append(encode(record))
    return b"".join(lines)


def varied(folder: Path) -> Iterator[bytes]:
    """Varied copies of the transcripts under a folder, without end."""
    paths = [path for path in sorted(folder.rglob("*.jsonl")) if b'"uuid"' in path.read_bytes()]
    if not paths:
        sys.exit(f"no Claude Code transcripts under {folder}")
    for number, path in enumerate(itertools.cycle(paths)):
        yield vary(path.read_text(encoding="utf-8", errors="replace"), number)


def fresh(name: str) -> Path:
    """An empty folder for one case."""
    folder = DATA / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def write_corpus(transcripts: Iterator[bytes], size: int) -> dict[str, Path]:
    """Write `size` bytes of transcripts twice: as a file each, and joined into one."""
    many, one = fresh("many-files"), fresh("one-file")
    with (one / "all.jsonl").open("wb") as joined:
        for number, transcript in enumerate(transcripts):
            (many / f"{number:05}.jsonl").write_bytes(transcript)
            joined.write(transcript)
            if joined.tell() >= size:
                break
    return {"many files": many, "one file": one}


def write_scaled(scale: int) -> Path:
    """Write the same few sessions with their tool output `scale` times as long."""
    folder = fresh("output-size")
    for number in range(6):
        with (folder / f"{number}.jsonl").open("wb") as file:
            file.writelines(map(encode, Inventor(number, scale).records()))
    return folder


def write_long_line(megabytes: int) -> Path:
    """Write a session in which one tool result has this size, without ever holding it."""
    folder = fresh("output-size")
    session = next(invented())
    before, mark, after = session.partition(b'"type":"tool_result","content":"')
    with (folder / "long.jsonl").open("wb") as file:
        file.write(before + mark)
        file.writelines(
            itertools.repeat(b"frame 0001 rendered in 12 s, 64 spp ok\\n" * 25, megabytes * 1000)
        )
        file.write(after)
    return folder


def replay(binary: Path, folder: Path) -> Run:
    """Replay a folder, and fail unless all of it was read."""
    run = run_cortexel(binary, "replay", folder)
    if run.report["skipped"] or not run.report["tool_calls"]:
        sys.exit(f"{folder} was not read in full: {run.report['skipped'][:3]}")
    return run


def loads_seconds(folder: Path) -> float:
    """The time spent in `json.loads` alone: reading, decoding and splitting are not counted."""
    total = 0.0
    for path in sorted(folder.iterdir()):
        with path.open(encoding="utf-8") as file:
            while lines := file.readlines(MB):
                began = time.perf_counter()
                for line in lines:
                    json.loads(line)
                total += time.perf_counter() - began
    return total


def size_mb(folder: Path) -> float:
    """The size of a case."""
    return sum(path.stat().st_size for path in folder.iterdir()) / MB


def show_memory(binary: Path) -> None:
    """Print peak memory as tool output grows a hundredfold."""
    print("| Tool output | MB | Peak RSS, MB |\n|---|---|---|")
    for name, write, amount in [
        ("1x, in every call", write_scaled, 1),
        ("100x, in every call", write_scaled, 100),
        ("1x, in one line", write_long_line, 3),
        ("100x, in one line", write_long_line, 300),
    ]:
        folder = write(amount)
        print(f"| {name} | {size_mb(folder):.0f} | {replay(binary, folder).peak_mb:.0f} |")
        shutil.rmtree(folder)


def compare(binary: Path, name: str, folder: Path, repeats: int) -> Comparison:
    """The best of several runs of each side, taken in turns."""
    pairs = [(replay(binary, folder), loads_seconds(folder)) for _ in range(repeats)]
    case = f"{size_mb(folder):.0f} MB, {pairs[0][0].report['tool_calls']:,} tool calls, {name}"
    ours, theirs = min(run.seconds for run, _ in pairs), min(seconds for _, seconds in pairs)
    return Comparison(case, ours, theirs, target=2)


def main() -> None:
    """Run both measurements; exit with 1 if the target is missed."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--from", dest="source", type=Path, help="a folder of real transcripts")
    parser.add_argument("--megabytes", type=positive, default=200, help="size of the speed test")
    add_run_options(parser, repeats=5)
    args = parser.parse_args()

    # First, while this process is small: on Linux a child's peak starts at its parent's.
    show_memory(args.binary)
    transcripts = varied(args.source) if args.source else invented()
    cases = write_corpus(transcripts, args.megabytes * MB)
    comparisons = [compare(args.binary, *case, args.repeats) for case in cases.items()]
    sys.exit(0 if report("json.loads", comparisons) else 1)


if __name__ == "__main__":
    main()
