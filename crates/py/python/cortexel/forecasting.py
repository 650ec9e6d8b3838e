"""Training, judging and exchanging the model that forecasts states."""

import json
import os
from typing import TYPE_CHECKING, Any, final

from cortexel import _native
from cortexel._convert import Path
from cortexel.errors import checked

if TYPE_CHECKING:
    from cortexel.runtime import Runtime


@final
class Forecasting:
    """A runtime's forecast model, as `Runtime.forecast`. It mirrors `cortexel forecast`."""

    def __init__(self, runtime: "Runtime") -> None:
        self._runtime = runtime

    @checked
    def train(self, *paths: Path, out: Path | None = None) -> dict[str, Any]:
        """Train on transcripts, recordings or scenes, or else on this world.

        The new model is installed only if it wins on held-out sessions, as `installed` in the
        result says. `out` is a folder to write it to in either case.
        """
        training: dict[str, Any] = json.loads(
            _native.train_forecast(self._runtime._native, list(paths), out)
        )
        return training

    @checked
    def eval(
        self,
        *paths: Path,
        generated: int | None = None,
        seed: int | None = None,
        persistence: float | None = None,
        model: Path | None = None,
        all_sessions: bool = False,
        plot: Path | None = None,
    ) -> dict[str, Any]:
        """Score the model beside "same as now", on files, generated sessions or this world.

        Any of `generated`, `seed` and `persistence` asks for generated sessions. `model` is a
        folder to score in place of the installed model, and `plot` is an `.svg` file to draw.
        """
        asked = (generated, seed, persistence)
        usual = (2000, 0, 0.5)
        invented: Any = tuple(b if a is None else a for a, b in zip(asked, usual, strict=True))
        if asked == (None, None, None):
            invented = None
        elif paths:
            raise ValueError("give paths or generated sessions, not both")
        if plot is not None and not os.fspath(plot).lower().endswith(".svg"):
            raise ValueError("a plot needs a .svg file")
        options = (model, all_sessions)
        scores: dict[str, Any] = json.loads(
            _native.evaluate_forecast(self._runtime._native, list(paths), invented, options, plot)
        )
        return scores

    @checked
    def install(self, folder: Path) -> None:
        """Install the XGBoost JSON model in a folder, without judging it."""
        _native.install_forecast(self._runtime._native, folder)

    def reset(self) -> None:
        """Go back to the built-in model."""
        _native.install_forecast(self._runtime._native, None)

    @checked
    def export(self, folder: Path) -> None:
        """Write the installed model to a folder as XGBoost JSON."""
        _native.export_forecast(self._runtime._native, folder)
