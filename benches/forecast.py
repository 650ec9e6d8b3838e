"""Forecast and train beside XGBoost, on one thread each.

A whole forecast is all ten heads for one row, from the same files on both sides. For training,
XGBoost is given the same rows and options, and bins them once for each horizon. It scores both
models on held-out sessions, and our loss may be at most 1% above its own.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import xgboost
from common import Comparison, Matrix, build_bench, positive, report

CLASSES = {"momentum": 5, "burnout": 4, "energy": 4, "burst": 5}


def load(folder: Path, heads: list[str]) -> list[xgboost.Booster]:
    """Load a model's files."""
    return [xgboost.Booster({"nthread": 1}, model_file=folder / head) for head in heads]


def predict_seconds(boosters: list[xgboost.Booster], rows: Matrix) -> float:
    """Time a whole forecast of each row alone, and return the mean."""
    start = time.perf_counter()
    for at in range(len(rows)):
        for booster in boosters:
            booster.inplace_predict(rows[at : at + 1], validate_features=False)
    return (time.perf_counter() - start) / len(rows)


def train(rows: Matrix, labels: Matrix, ours: dict[str, Any]) -> list[xgboost.Booster]:
    """Train each head as we do."""
    boosters, matrices = [], {}
    for head, label in zip(ours["heads"], labels.T, strict=True):
        target, _, horizon = head.rpartition("_")
        known = ~np.isnan(label)
        if horizon not in matrices:
            matrices[horizon] = xgboost.QuantileDMatrix(rows[known], nthread=1)
        matrices[horizon].set_label(label[known])
        options = {"nthread": 1, "max_delta_step": 3}
        if target in CLASSES:
            options |= ours["levels"] | {"objective": "multi:softprob", "base_score": 0.5}
            options["num_class"] = CLASSES[target]
        else:
            options |= ours["risks"] | {"objective": "binary:logistic"}
        rounds = options.pop("rounds")
        boosters.append(xgboost.train(options, matrices[horizon], rounds))
    return boosters


def loss(boosters: list[xgboost.Booster], rows: Matrix, labels: Matrix) -> float:
    """Sum the heads' log losses."""
    total = 0.0
    for booster, label in zip(boosters, labels.T, strict=True):
        known = ~np.isnan(label)
        chances = booster.inplace_predict(rows[known])
        if chances.ndim == 1:
            chances = np.stack([1 - chances, chances], axis=1)
        total -= np.log(chances[np.arange(len(chances)), label[known].astype(int)]).mean()
    return float(total)


def read_table(file: Path, ours: dict[str, Any]) -> tuple[Matrix, Matrix]:
    """Read the features and the labels of some examples."""
    width = len(ours["names"])
    table = np.fromfile(file, dtype="<f4").reshape(-1, width + len(ours["heads"]))
    return np.ascontiguousarray(table[:, :width]), table[:, width:]


def main() -> int:
    """Run both sides in turn and report the best of each."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=positive, default=10_000)
    parser.add_argument("--repeats", type=positive, default=3)
    arguments = parser.parse_args()
    bench, runs = build_bench("forecast"), []
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for _ in range(arguments.repeats):
            command = [str(bench), temporary, str(arguments.sessions)]
            environment = os.environ | {"RAYON_NUM_THREADS": "1"}
            ours = json.loads(subprocess.check_output(command, env=environment))
            examples, held_out = (read_table(folder / it, ours) for it in ("train", "held_out"))
            start = time.perf_counter()
            theirs = train(*examples, ours)
            peer = {"peer_train": time.perf_counter() - start}
            built_in = load(folder / "built_in", ours["heads"])
            peer["peer_predict"] = predict_seconds(built_in, held_out[0][:200])
            runs.append(ours | peer)
        our_loss = loss(load(folder / "trained", ours["heads"]), *held_out)
    their_loss = loss(theirs, *held_out)

    def best(key: str) -> float:
        return float(min(run[key] for run in runs))

    met = report(
        f"XGBoost {xgboost.__version__}",
        [
            Comparison("A whole forecast", best("predict"), best("peer_predict"), 20),
            Comparison(f"Train, {len(examples[0]):,} rows", best("train"), best("peer_train"), 1),
        ],
    )
    print(f"\nHeld-out log loss: {our_loss:.4f}, beside XGBoost's {their_loss:.4f}")
    print(f"A whole forecast: {best('predict') * 1e6:.2f} µs")
    print(f"Reading the built-in model: {best('first_use') * 1e3:.2f} ms")
    print(
        f"An exchange, with {arguments.sessions:,} sessions at once: "
        f"{best('exchange_with') * 1e6:.2f} µs, or {best('exchange_without') * 1e6:.2f} "
        "with no forecast"
    )
    return 0 if met and our_loss <= 1.01 * their_loss else 1


if __name__ == "__main__":
    sys.exit(main())
