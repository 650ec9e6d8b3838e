"""Real sentence embeddings for the benchmarks, from text that every machine has.

The sentences are docstrings and comments of Python's standard library and installed
packages; the model is all-MiniLM-L6-v2. Run this file to fill the cache ahead of time.
"""

import random
import re
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnxruntime  # type: ignore[import-untyped]
from common import DATA, Matrix
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"
DIMENSION = 384
COUNT = 102_048
BATCH = 64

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
    if len(found) < count:
        sys.exit(f"Found {len(found):,} of {count:,} sentences; `pip install scipy` adds more.")
    return random.Random(0).sample(list(found.values()), count)


def embed(sentences: list[str], threads: int) -> Matrix:
    """Return mean-pooled unit vectors. With `threads` 0, every core is used."""
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.padding = None
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"), options)

    # Sentences of one length share a batch, so nothing is spent on padding.
    compiled = tokenizer.compile()
    tokens = [compiled.encode(sentence).ids for sentence in sentences]
    lengths = np.array([len(ids) for ids in tokens])
    vectors = np.empty((len(sentences), DIMENSION), np.float32)
    done = 0
    for length in np.unique(lengths):
        rows = np.flatnonzero(lengths == length)
        for start in range(0, len(rows), BATCH):
            batch = rows[start : start + BATCH]
            ids = np.array([tokens[row] for row in batch], np.int64)
            feed = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": np.zeros_like(ids),
            }
            vectors[batch] = session.run(None, feed)[0].mean(axis=1)
        done += len(rows)
        print(f"\rEmbedded {done:,} of {len(sentences):,} sentences", end="", file=sys.stderr)
    print(file=sys.stderr)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors


def embeddings(threads: int = 0) -> Matrix:
    """Return `COUNT` embeddings of distinct sentences, computing them on first use."""
    cache = DATA / f"minilm-{COUNT}.npy"
    if not cache.exists():
        DATA.mkdir(parents=True, exist_ok=True)
        partial = cache.with_suffix(".partial.npy")
        np.save(partial, embed(collect(COUNT), threads))
        partial.replace(cache)
    vectors: Matrix = np.load(cache)
    return vectors


if __name__ == "__main__":
    embeddings(threads=int(sys.argv[1]) if len(sys.argv) > 1 else 0)
