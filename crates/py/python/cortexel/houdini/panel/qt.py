"""The Qt binding that this Houdini ships: PySide6, or PySide2 in 20.5. Use only what both have."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from types import ModuleType
from typing import TYPE_CHECKING

__all__ = ["QShortcut", "Qt", "QtCore", "QtGui", "QtWidgets", "web_engine"]


def _is_six() -> bool:
    # Two Qts in one process crash it, so the one that is loaded wins over one that could be. A
    # studio's shim may give it the other's name, so it is asked.
    core = sys.modules.get("PySide6.QtCore") or sys.modules.get("PySide2.QtCore")
    if core is None:
        return importlib.util.find_spec("PySide6") is not None
    return not core.qVersion().startswith("5.")


_IS_SIX = _is_six()

if TYPE_CHECKING or _IS_SIX:
    from PySide6 import QtCore, QtGui, QtWidgets
    from PySide6.QtCore import Qt
    from PySide6.QtGui import QShortcut
else:
    from PySide2 import QtCore, QtGui, QtWidgets
    from PySide2.QtCore import Qt
    from PySide2.QtWidgets import QShortcut


def web_engine() -> ModuleType | None:
    """QtWebEngineWidgets, if the binding has it and it can run."""
    # Chromium refuses to run as root, and takes the whole process with it.
    if sys.platform == "linux" and os.geteuid() == 0:
        return None
    try:
        return importlib.import_module(f"PySide{6 if _IS_SIX else 2}.QtWebEngineWidgets")
    except ImportError:
        return None
