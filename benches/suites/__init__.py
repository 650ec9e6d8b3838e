"""The suites. Each is a module whose `run` takes a `Context` and yields its rows."""

from typing import NamedTuple


class Suite(NamedTuple):
    """What a suite times, and the packages of its peers."""

    about: str
    packages: tuple[str, ...] = ()


BY_DEFAULT = {
    "recall": Suite(
        "vector recall, singly and in batches", ("faiss-cpu", "usearch", "lancedb", "chromadb")
    ),
    "kernel": Suite("vector recall on random vectors, and at full weight", ("faiss-cpu",)),
    "approximate": Suite("the approximate mode, up to a million memories", ("faiss-cpu",)),
    "text": Suite("text recall"),
    "start": Suite("opening a store, and starting each everyday command"),
    "store": Suite("durable and bulk deposits, and opening", ("lancedb", "chromadb")),
    "upkeep": Suite("forgetting, and a sleep pass"),
    "exchanges": Suite("an exchange with its forecast"),
    "replay": Suite("replaying transcripts"),
    "forecast": Suite("training a model, and one forecast", ("xgboost-cpu",)),
    "usd": Suite("exporting and loading a stage", ("usd-core",)),
    "tools": Suite("tool calls, and the gate"),
    "scenes": Suite("the benchmark scenes"),
}
ON_DEMAND = {
    "million": Suite("a store and a scene of a million memories"),
    "filters": Suite("recall with each kind of filter"),
    "embed": Suite("MiniLM, after `cortexel model pull minilm`", ("onnxruntime",)),
    "reflection": Suite("what reflection adds to replay and recall"),
    "sweep": Suite("`sweep` and `diff`"),
    "frames": Suite("checking rendered frames", ("OpenEXR", "numpy")),
    "houdini": Suite("the Houdini plugin, on the tests' double of Houdini"),
    "overhead": Suite("what the inspector costs a running world"),
    "views": Suite("the inspector's views"),
    "seek": Suite("seeking in a history"),
    "soak": Suite("a simulated year, whose costs must stay flat"),
}
