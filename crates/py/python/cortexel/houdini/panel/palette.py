"""The Ctrl+K palette: every tool, by words, verb and context."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection
from typing import Any

from cortexel import _native
from cortexel.houdini.panel import look
from cortexel.houdini.panel.qt import Qt, QtGui, QtWidgets

_VERBS = ("build", "fix", "explain", "optimize", "render")
_CONTEXTS = ("SOP", "LOP", "COP", "TOP", "Karma", "USD")


class Palette(QtWidgets.QWidget):
    """Choosing a tool drafts a request for it. Nothing runs until the artist sends that."""

    def __init__(self, finish: Callable[[str], None]) -> None:
        super().__init__()
        self._finish = finish
        self._offered: list[dict[str, Any]] = []
        self.found: list[dict[str, Any]] = []
        self.words = look.field("Find a tool")
        self.verb, self.context = QtWidgets.QComboBox(), QtWidgets.QComboBox()
        self.verb.addItems(["Any verb", *_VERBS])
        self.context.addItems(["Any context", *_CONTEXTS])
        self.list, self.about = QtWidgets.QListWidget(), look.Label(tone="quiet")
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        filters = look.row(self.verb, self.context)
        self.setLayout(look.column(self.words, filters, self.list, self.about))
        self.words.textChanged.connect(self._filter)
        self.verb.currentIndexChanged.connect(self._filter)
        self.context.currentIndexChanged.connect(self._filter)
        self.list.currentRowChanged.connect(self._describe)
        self.list.itemDoubleClicked.connect(self._choose)

    def offer(self, names: Collection[str]) -> None:
        """List the tools with these names."""
        self._offered = [it for it in json.loads(_native.palette_tools()) if it["name"] in names]
        self._filter()

    def keyPressEvent(self, event: QtGui.QKeyEvent) -> None:
        key = event.key()
        if key == Qt.Key.Key_Escape:
            self._finish("")
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._choose()
        elif key in (Qt.Key.Key_Up, Qt.Key.Key_Down) and self.found:
            step = 1 if key == Qt.Key.Key_Down else -1
            self.list.setCurrentRow((self.list.currentRow() + step) % len(self.found))
        else:
            super().keyPressEvent(event)

    def _filter(self, *_: object) -> None:
        words = self.words.text().lower().split()

        def fits(tool: dict[str, Any]) -> bool:
            return (
                (not self.verb.currentIndex() or self.verb.currentText() == tool["verb"])
                and (
                    not self.context.currentIndex()
                    or self.context.currentText() in tool["contexts"]
                )
                and all(it in f"{tool['name']} {tool['description']}".lower() for it in words)
            )

        def words_not_in_name(tool: dict[str, Any]) -> int:
            return sum(it not in tool["name"] for it in words)

        self.list.clear()
        self.found = sorted(filter(fits, self._offered), key=words_not_in_name)
        self.list.addItems([it["name"] for it in self.found])
        self.list.setCurrentRow(0)
        self._describe()

    def _current(self) -> dict[str, Any] | None:
        return self.found[row] if 0 <= (row := self.list.currentRow()) < len(self.found) else None

    def _describe(self, *_: object) -> None:
        if (tool := self._current()) is None:
            self.about.say("No tool fits.")
            return
        needs = f" Needs: {', '.join(tool['required'])}." if tool["required"] else ""
        asks = " Asks first." if tool["gate"] in ("approve", "critical") else ""
        self.about.say(tool["description"] + needs + asks)

    def _choose(self, *_: object) -> None:
        if tool := self._current():
            self._finish(f"Use {tool['name']} ")
