"""XGBoost, given the rows, the options and the models that the Rust bench's `forecast` wrote."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xgboost
from harness.timing import Lap, lap
from inputs.rows import Matrix

from contenders import Closable

CLASSES = {"momentum": 5, "burnout": 4, "energy": 4, "burst": 5}
FORECASTS = 200


class XgBoost(Closable):
    """`ours` is the Rust bench's report, which names the features, the heads and the options."""

    def open(self, folder: str, ours: dict[str, Any]) -> Lap:
        self.folder, self.ours = Path(folder), ours
        return Lap(0)

    def examples(self, name: str) -> tuple[Matrix, Matrix]:
        """Read features and labels."""
        width = len(self.ours["names"])
        table = np.fromfile(self.folder / name, "<f4").reshape(-1, width + len(self.ours["heads"]))
        return np.ascontiguousarray(table[:, :width]), table[:, width:]

    def model(self, name: str) -> list[xgboost.Booster]:
        """Read a model's heads."""
        files = (self.folder / name / head for head in self.ours["heads"])
        return [xgboost.Booster({"nthread": 1}, model_file=file) for file in files]

    def boost(self, rows: Matrix, labels: Matrix, threads: int) -> list[xgboost.Booster]:
        """Train each head as we do, binning the rows once for each horizon."""
        boosters, matrices = [], {}
        for head, label in zip(self.ours["heads"], labels.T, strict=True):
            target, _, horizon = head.rpartition("_")
            known = ~np.isnan(label)
            if horizon not in matrices:
                matrices[horizon] = xgboost.QuantileDMatrix(rows[known], nthread=threads)
            matrices[horizon].set_label(label[known])
            options: dict[str, Any] = {"nthread": threads, "max_delta_step": 3}
            if target in CLASSES:
                options |= self.ours["levels"] | {"objective": "multi:softprob", "base_score": 0.5}
                options["num_class"] = CLASSES[target]
            else:
                options |= self.ours["risks"] | {"objective": "binary:logistic"}
            rounds = options.pop("rounds")
            boosters.append(xgboost.train(options, matrices[horizon], rounds))
        return boosters

    def loss(self, boosters: list[xgboost.Booster]) -> float:
        """Sum the heads' log losses on held-out sessions."""
        total, (rows, labels) = 0.0, self.examples("held_out")
        for booster, label in zip(boosters, labels.T, strict=True):
            known = ~np.isnan(label)
            chances = booster.inplace_predict(rows[known])
            if chances.ndim == 1:
                chances = np.stack([1 - chances, chances], axis=1)
            total -= np.log(chances[np.arange(len(chances)), label[known].astype(int)]).mean()
        return float(total)

    def train(self, threads: int) -> Lap:
        """It gives the number of rows, our model's loss and its own."""
        rows, labels = self.examples("train")
        ours = self.loss(self.model("trained"))
        return lap(
            partial(self.boost, rows, labels, threads), lambda it: (len(rows), ours, self.loss(it))
        )

    def predict(self) -> Lap:
        """The mean time of a whole forecast: every head, for one row."""
        boosters, (rows, _) = self.model("built_in"), self.examples("held_out")

        def forecast_each() -> None:
            for at in range(FORECASTS):
                for booster in boosters:
                    booster.inplace_predict(rows[at : at + 1], validate_features=False)

        return Lap(lap(forecast_each).seconds / FORECASTS)
