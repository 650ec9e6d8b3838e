"""Loads Cortexel into Houdini, or says why it cannot. It must itself load under any Python 3."""

from __future__ import annotations

import importlib
import os
import sys
import traceback
from typing import Any

import hou

_REINSTALL = "Run `cortexel houdini install` again, from the wheel for this system."


def start() -> None:
    """Start the session if there is an interface. Nothing that goes wrong stops Houdini."""
    if not hou.isUIAvailable() or os.environ.get("CORTEXEL_HOUDINI_AUTOSTART") == "0":
        return
    try:
        _plugin().start(wait=False)
    except Exception as error:  # noqa: BLE001
        _report(error)


def panel() -> Any:
    """The module `cortexel.houdini.panel`. Raises if it cannot be loaded."""
    _plugin()
    return importlib.import_module("cortexel.houdini.panel")


def notice(error: Exception) -> Any:
    """A widget that stands in for the panel, and says why."""
    text = _report(error)
    widget = _widgets().QPlainTextEdit()
    widget.setReadOnly(True)
    widget.setPlainText(text)
    return widget


def _widgets() -> Any:
    """Two Qts in one process crash it, so the one that is loaded wins over one that could be."""
    for binding in ("PySide6", "PySide2"):
        if f"{binding}.QtCore" in sys.modules or f"{binding}.QtWidgets" in sys.modules:
            return importlib.import_module(f"{binding}.QtWidgets")
    try:
        return importlib.import_module("PySide6.QtWidgets")
    except ImportError:
        return importlib.import_module("PySide2.QtWidgets")


class _CannotLoad(Exception):
    """A reason that is known, with what to do about it."""


def _plugin() -> Any:
    if tuple(sys.version_info) < (3, 10):
        version = ".".join(map(str, sys.version_info[:2]))
        raise _CannotLoad(
            f"it needs Python 3.10 or later, and this Houdini has {version}. "
            "Use Houdini 20.5 or later."
        )
    try:
        importlib.import_module("cortexel")
    except (ImportError, OSError) as error:
        if getattr(error, "name", None) == "cortexel":
            why = "the cortexel package is neither in the plugin nor on Houdini's Python path"
        elif isinstance(error, ModuleNotFoundError) and error.name == "cortexel._native":
            why = "its native module is missing, or is for another system"
        else:
            why = f"its native module does not load ({error})"
        raise _CannotLoad(f"{why}. {_REINSTALL}") from error
    return importlib.import_module("cortexel.houdini")


def _report(error: Exception) -> str:
    why = str(error)
    if not isinstance(error, _CannotLoad):
        traceback.print_exception(type(error), error, error.__traceback__)
        why = f"{type(error).__name__}: {error}"
    text = f"Cortexel cannot load: {why}"
    print(text, file=sys.stderr)
    hou.ui.setStatusMessage(text)
    return text
