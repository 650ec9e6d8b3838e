"""Tells the artist what went wrong, in the console and the status bar. Main thread only."""

from __future__ import annotations

import contextlib
import sys
import traceback
from collections import deque
from collections.abc import Iterator

import hou

from cortexel import Error

_MOST_WARNINGS = 50


class Reporter:
    """Keeps the latest `warnings`."""

    def __init__(self, *, has_ui: bool) -> None:
        self._has_ui = has_ui
        self.warnings: deque[str] = deque(maxlen=_MOST_WARNINGS)

    @contextlib.contextmanager
    def reporting(self) -> Iterator[None]:
        """An error must not reach Houdini's event loop, nor stop the steps after it."""
        try:
            yield
        except Exception as error:  # noqa: BLE001
            if self.warn(f"{type(error).__name__}: {error}") and not isinstance(error, Error):
                traceback.print_exc()

    def warn(self, text: str) -> bool:
        """Say it unless it was the last thing said, since a tick may fail twenty times a second."""
        is_new = not self.warnings or self.warnings[-1] != text
        if is_new:
            self.warnings.append(text)
            self.say(f"Cortexel: {text}")
        return is_new

    def say(self, text: str) -> None:
        """Say it, and keep nothing."""
        print(text, file=sys.stderr)
        if self._has_ui:
            hou.ui.setStatusMessage(text)
