"""MiniLM through the Python package, beside onnxruntime, and text recall with it at 100k.

Install the package and the model first, with `pip install .` and `cortexel model pull minilm`.
"""

import argparse
import sys
import time

import cortexel
import numpy as np
import onnxruntime  # type: ignore[import-untyped]
import sentences
from common import Comparison, positive, report
from huggingface_hub import hf_hub_download
from python_api import medians
from tokenizers import Tokenizer

BATCH = 512
QUERIES = 64
MINILM = {"embedder": "minilm"}


class Peer:
    """onnxruntime with Hugging Face's tokenizer. Texts of one length share a run, unpadded."""

    def __init__(self, graph: str, tokenizer: str, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        self.session = onnxruntime.InferenceSession(graph, options)
        described = Tokenizer.from_file(tokenizer)
        described.padding = None
        self.tokenizer = described.compile()

    def embed(self, texts: list[str]) -> None:
        """Do the work of embedding, and drop the vectors."""
        by_length: dict[int, list[list[int]]] = {}
        for text in texts:
            tokens = self.tokenizer.encode(text).ids
            by_length.setdefault(len(tokens), []).append(tokens)
        for rows in by_length.values():
            ids = np.array(rows, np.int64)
            feed = {"input_ids": ids, "attention_mask": 0 * ids + 1, "token_type_ids": 0 * ids}
            means = self.session.run(None, feed)[0].mean(axis=1)
            means /= np.linalg.norm(means, axis=1, keepdims=True)


def beside_onnxruntime(texts: list[str], threads: int) -> list[Comparison]:
    """The first vector of a process, then one sentence at a time, then a batch."""
    files = [hf_hub_download(sentences.MODEL, it) for it in ("onnx/model.onnx", "tokenizer.json")]
    began = time.perf_counter()
    runtime = cortexel.Runtime.in_memory(settings=MINILM, threads=threads)
    runtime.embed(texts[:1])
    between = time.perf_counter()
    peer = Peer(files[0], files[1], threads)
    peer.embed(texts[:1])
    cases = {"load, and one sentence": [between - began, time.perf_counter() - between]}
    singles = [[text] for text in texts[:QUERIES]]
    cases["one sentence"] = medians(singles, runtime.embed, peer.embed)
    cases[f"{BATCH} sentences"] = medians([texts[:BATCH]], runtime.embed, peer.embed)
    return [Comparison(case, ours, theirs, 2) for case, (ours, theirs) in cases.items()]


def recall(texts: list[str], queries: list[str], threads: int) -> None:
    """What a fused query costs, and how much of that is embedding it."""
    runtime = cortexel.Runtime.in_memory(settings=MINILM, threads=threads)
    runtime.deposit_many(texts)
    whole, part = medians(queries, lambda it: runtime.query(it, 10), lambda it: runtime.embed([it]))
    print(f"\nOne text query, {len(texts):,} memories: {whole * 1e3:.2f} ms")
    print(f"Embedding the query alone: {part * 1e3:.2f} ms")


def main() -> None:
    """Run every case; exit with 1 if a target is missed."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=positive, default=2, help="for each side")
    parser.add_argument("--memories", type=positive, default=100_000, help="to recall among")
    options = parser.parse_args()
    texts = sentences.collect(options.memories + BATCH)
    met = report("onnxruntime", beside_onnxruntime(texts, options.threads))
    recall(texts[BATCH:], texts[:QUERIES], options.threads)
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
