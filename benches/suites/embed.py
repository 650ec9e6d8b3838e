"""MiniLM through the Python package beside onnxruntime, on every core, and text recall with it."""

import time
from collections.abc import Iterator

from contenders import LIMIT
from cortexel import Runtime
from harness.context import MEMORIES, Context
from harness.machine import CORES
from harness.results import Figure, Row, duration, short, speed_up
from harness.timing import medians
from inputs import minilm, sentences

BATCH = 512
QUERIES = 64
TARGET = 2


def run(context: Context) -> Iterator[Row]:
    texts, files, rounds = sentences.texts(context.seed), minilm.files(), context.rounds(3)
    began = time.perf_counter()
    with Runtime.in_memory(settings={"embedder": "minilm"}, threads=CORES) as runtime:
        runtime.embed(texts[:1])
        between = time.perf_counter()
        peer = minilm.MiniLm(*files, threads=CORES)
        peer.embed(texts[:1])
        cases = {"Loading, and one sentence": [between - began, time.perf_counter() - between]}
        singles = [[text] for text in texts[-QUERIES:]]
        cases["One sentence"] = medians(singles, rounds, runtime.embed, peer.embed)
        cases[f"{BATCH} sentences"] = medians([texts[-BATCH:]], rounds, runtime.embed, peer.embed)
        for case, (ours, theirs) in cases.items():
            yield speed_up(f"{case}, beside onnxruntime", ours, theirs, TARGET)

        count = context.largest(*MEMORIES)
        runtime.deposit_many(texts[:count])
        whole, part = medians(
            singles, rounds, lambda it: runtime.query(it[0], LIMIT), runtime.embed
        )
    measured = f"{duration(whole)}, of which embedding it takes {duration(part)}"
    yield Figure(f"One text query with MiniLM, {short(count)}", measured)
