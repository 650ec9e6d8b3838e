"""Training, judging and exchanging the model that forecasts states."""

import json
from typing import Any, final

from cortexel import _native
from cortexel._convert import Path
from cortexel.errors import checked


@final
class Forecasting:
    """A runtime's forecast model, as `Runtime.forecast`. It mirrors `cortexel forecast`."""

    def __init__(self, runtime: "_native.Runtime") -> None:
        self._runtime = runtime

    @checked
    def train(self, *paths: Path, out: Path | None = None) -> dict[str, Any]:
        """Train on transcripts, recordings or scenes, or else on this world.

        The new model is installed only if it wins on held-out sessions, as `installed` in the
        result says. `out` is a folder to write it to in either case.
        """
        training: dict[str, Any] = json.loads(
            _native.train_forecast(self._runtime, list(paths), out)
        )
        return training

    @checked
    def eval(
        self,
        *paths: Path,
        generated: int | None = None,
        seed: int = 0,
        persistence: float = 0.5,
        plot: Path | None = None,
    ) -> dict[str, Any]:
        """Score the model beside "same as now", on files, `generated` sessions or this world."""
        if paths and generated is not None:
            raise ValueError("give paths or generated sessions, not both")
        invented = None if generated is None else (generated, seed, persistence)
        scores: dict[str, Any] = json.loads(
            _native.evaluate_forecast(self._runtime, list(paths), invented, plot)
        )
        return scores

    @checked
    def install(self, folder: Path) -> None:
        """Install the XGBoost JSON model in a folder, without judging it."""
        _native.install_forecast(self._runtime, folder)

    def reset(self) -> None:
        """Go back to the built-in model."""
        _native.install_forecast(self._runtime, None)

    @checked
    def export(self, folder: Path) -> None:
        """Write the installed model to a folder as XGBoost JSON."""
        _native.export_forecast(self._runtime, folder)
