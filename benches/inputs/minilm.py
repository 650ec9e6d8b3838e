"""all-MiniLM-L6-v2 as onnxruntime runs it, with Hugging Face's tokenizer."""

import numpy as np
import onnxruntime  # type: ignore[import-untyped]
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from inputs.rows import DIMENSION, Matrix, unit

MODEL = "Xenova/all-MiniLM-L6-v2"
BATCH = 512


def files() -> list[str]:
    """The model's graph and its tokenizer, which are downloaded on first use."""
    return [hf_hub_download(MODEL, name) for name in ("onnx/model.onnx", "tokenizer.json")]


class MiniLm:
    """With `threads` 0, every core is used."""

    def __init__(self, graph: str, tokenizer: str, *, threads: int = 0) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        self.session = onnxruntime.InferenceSession(graph, options)
        described = Tokenizer.from_file(tokenizer)
        described.padding = None
        self.tokenizer = described.compile()

    def embed(self, texts: list[str]) -> Matrix:
        """Return mean-pooled unit vectors. Texts of one length share a run, so none is padded."""
        tokens = [self.tokenizer.encode(text).ids for text in texts]
        by_length: dict[int, list[int]] = {}
        for row, ids in enumerate(tokens):
            by_length.setdefault(len(ids), []).append(row)
        vectors = np.empty((len(texts), DIMENSION), np.float32)
        for rows in by_length.values():
            for first in range(0, len(rows), BATCH):
                batch = rows[first : first + BATCH]
                given = np.array([tokens[row] for row in batch], np.int64)
                feed = {"input_ids": given, "attention_mask": 0 * given + 1}
                feed["token_type_ids"] = 0 * given
                vectors[batch] = self.session.run(None, feed)[0].mean(axis=1)
        return unit(vectors)
