"""Claude Code transcripts: invented ones, or varied copies of real ones.

Either way each has its own ids, times and texts, so nothing is dropped as a repeat.
"""

import itertools
import json
import random
import re
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from harness.processes import MB, require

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

    def __init__(self, seed: int, number: int, output_scale: int = 1) -> None:
        self.rng = random.Random(f"{seed} {number}")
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


def invented(seed: int) -> Iterator[bytes]:
    """Invented transcripts, without end."""
    for number in itertools.count():
        yield b"".join(map(encode, Inventor(seed, number).records()))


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
    require(paths, f"no Claude Code transcripts under {folder}")
    for number, path in enumerate(itertools.cycle(paths)):
        yield vary(path.read_text(encoding="utf-8", errors="replace"), number)


def write_files(folder: Path, transcripts: Iterator[bytes], megabytes: int) -> Path:
    """Write about this much, as a file for each transcript."""
    size = 0
    for number, transcript in enumerate(transcripts):
        size += (folder / f"{number:05}.jsonl").write_bytes(transcript)
        if size >= megabytes * MB:
            break
    return folder


def write_joined(folder: Path, files: Path) -> Path:
    """Write a folder's transcripts as one file."""
    with (folder / "all.jsonl").open("wb") as joined:
        joined.writelines(path.read_bytes() for path in sorted(files.iterdir()))
    return folder


def write_scaled(folder: Path, seed: int, scale: int) -> Path:
    """Write the same few sessions with their tool output `scale` times as long."""
    for number in range(6):
        with (folder / f"{number}.jsonl").open("wb") as file:
            file.writelines(map(encode, Inventor(seed, number, scale).records()))
    return folder


def write_long_line(folder: Path, seed: int, megabytes: int) -> Path:
    """Write a session in which one tool result has this size, without ever holding it."""
    session = next(invented(seed))
    before, mark, after = session.partition(b'"type":"tool_result","content":"')
    with (folder / "long.jsonl").open("wb") as file:
        file.write(before + mark)
        file.writelines(
            itertools.repeat(b"frame 0001 rendered in 12 s, 64 spp ok\\n" * 25, megabytes * 1000)
        )
        file.write(after)
    return folder
