"""Real sentences and their embeddings, from text that every machine has.

The sentences are docstrings and comments of Python's standard library and installed packages.
Both are made on first use and kept, so a seed gives the same rows whatever is installed later.
"""

import random
import re
import sys
import sysconfig
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from harness.paths import DATA
from harness.processes import require

from inputs.rows import Matrix

# The most rows that are stored, and the number that are held out as queries.
STORED, HELD_OUT = 100_000, 2048
COUNT = STORED + HELD_OUT

PROSE = re.compile(r'"""(.*?)"""|((?:^[ \t]*#[^\n]*\n)+)', re.DOTALL | re.MULTILINE)
SENTENCE_END = re.compile(r"(?<=[.?!])\s+|\n\s*\n")
WORD = re.compile(r"[A-Za-z][a-z']*[,.?!:;]?")


def sentences_in(source: str) -> Iterator[str]:
    """Yield the short sentences of a module that are mostly words rather than code."""
    for docstring, comment in PROSE.findall(source):
        for sentence in SENTENCE_END.split(docstring or comment.replace("#", " ")):
            words = sentence.split()
            plain = sum(WORD.fullmatch(word) is not None for word in words)
            if 4 <= len(words) <= 20 and plain >= 0.75 * len(words):
                yield " ".join(words)


def collect(count: int) -> list[str]:
    """Return `count` sentences, no two with the same letters, in a seeded random order."""
    found: dict[str, str] = {}
    for root in ("stdlib", "purelib"):
        for path in sorted(Path(sysconfig.get_path(root)).rglob("*.py")):
            for sentence in sentences_in(path.read_text("utf-8", errors="replace")):
                found.setdefault(re.sub("[^a-z]", "", sentence.lower()), sentence)
    problem = f"found {len(found):,} of {count:,} sentences; `pip install scipy` adds more"
    require(len(found) >= count, problem)
    return random.Random(0).sample(list(found.values()), count)


def kept(name: str, write: Callable[[Path], object]) -> Path:
    """A file that is written whole on first use."""
    file, unfinished = DATA / name, DATA / f"unfinished-{name}"
    if not file.exists():
        print(f"Making {file}, once", file=sys.stderr)
        write(unfinished)
        unfinished.replace(file)
    return file


def all_texts() -> list[str]:
    """`COUNT` distinct sentences."""
    file = kept(
        f"sentences-{COUNT}.txt", lambda it: it.write_text("\n".join(collect(COUNT)), "utf-8")
    )
    return file.read_text("utf-8").split("\n")


def write_embeddings(file: Path) -> None:
    """Embed every sentence, which takes some minutes."""
    # Only this first run needs onnxruntime and the model.
    from inputs import minilm

    np.save(file, minilm.MiniLm(*minilm.files()).embed(all_texts()))


def texts(seed: int) -> list[str]:
    """The sentences in the seed's order. Those from `STORED` on are held out."""
    known = all_texts()
    return [known[row] for row in np.random.default_rng(seed).permutation(COUNT)]


def embeddings(seed: int) -> Matrix:
    """The MiniLM embeddings in the seed's order."""
    vectors: Matrix = np.load(kept(f"minilm-{COUNT}.npy", write_embeddings))
    return np.random.default_rng(seed).permutation(vectors)
