"""The Direct face, and the box in which the artist types."""

from __future__ import annotations

from collections.abc import Callable

from cortexel.houdini.panel import look
from cortexel.houdini.panel.conversation import MARKS, Exchange, Step, ending
from cortexel.houdini.panel.qt import Qt, QtGui, QtWidgets
from cortexel.turns import Event

_MOST_LINES = 5000
_ELIDE = Qt.TextElideMode.ElideRight
_MOVE, _KEEP = QtGui.QTextCursor.MoveOperation, QtGui.QTextCursor.MoveMode.KeepAnchor


class Direct(QtWidgets.QPlainTextEdit):
    """The conversation. Text is only ever inserted as text, so none can be an image or a link."""

    def __init__(self) -> None:
        super().__init__()
        self.setReadOnly(True)
        self.setMaximumBlockCount(_MOST_LINES)
        self.setMinimumHeight(look.px(40))
        self.setPlaceholderText("Ask for something, such as “make a box”. Ctrl+K lists the tools.")
        self._rows: dict[str, QtGui.QTextCursor] = {}
        self._reply: QtGui.QTextCursor | None = None

    def hear(self, exchange: Exchange, event: Event) -> None:
        """Add what an event says."""
        bar = self.verticalScrollBar()
        follows = bar.value() >= bar.maximum() - 1 or event["type"] == "prompt"
        match event["type"]:
            case "prompt":
                if not self.document().isEmpty():
                    self._new_line().insertBlock()
                self._end().insertText(exchange.prompt, look.ink(bold=True))
            case "text":
                self._reply = self._reply or self._mark(self._new_line())
                self._end().insertText(event["text"], look.ink())
            case "retry":
                if self._reply:
                    cursor = self._end()
                    cursor.setPosition(self._reply.position(), _KEEP)
                    cursor.removeSelectedText()
                self._note(f"Trying again: {look.one_line(event['why'], 120)}", look.QUIET)
            case "usage":
                self._reply = None
            case "tool_requested":
                self._rows[event["id"]] = self._mark(self._new_line())
                self._update_row(event["id"], exchange.steps[event["id"]])
            case "tool_result" if event["id"] in self._rows:
                self._update_row(event["id"], exchange.steps[event["id"]])
            case "suspended":
                self._note("The agent is suspended.", look.WARN)
            case "end":
                for call in list(self._rows):
                    self._update_row(call, exchange.steps[call])
                is_fault = exchange.status != "cancelled"
                self._note(ending(exchange), look.BAD if is_fault else look.QUIET)
        if follows:
            bar.setValue(bar.maximum())

    def start_afresh(self) -> None:
        """Show nothing."""
        self._rows, self._reply = {}, None
        self.clear()

    def _end(self) -> QtGui.QTextCursor:
        cursor = QtGui.QTextCursor(self.document())
        cursor.movePosition(_MOVE.End)
        return cursor

    def _new_line(self) -> QtGui.QTextCursor:
        cursor = self._end()
        if not cursor.atBlockStart():
            cursor.insertBlock()
        return cursor

    @staticmethod
    def _mark(cursor: QtGui.QTextCursor) -> QtGui.QTextCursor:
        cursor.setKeepPositionOnInsert(True)
        return cursor

    def _note(self, text: str, colour: str) -> None:
        self._reply = None
        if text:
            self._new_line().insertText(text, look.ink(colour))

    def _update_row(self, call: str, step: Step) -> None:
        cursor = QtGui.QTextCursor(self._rows[call].block())
        cursor.beginEditBlock()
        cursor.movePosition(_MOVE.EndOfBlock, _KEEP)
        colour = {"done": look.GOOD, "failed": look.BAD}.get(step.state, look.WARN)
        cursor.insertText(f"  {MARKS[step.state]} ", look.ink(colour))
        room = self.viewport().width() - look.px(48)
        words = self.fontMetrics().elidedText(f"{step.title}  {step.summary}", _ELIDE, room)
        words = f"{step.title}  {look.one_line(step.error, 100)}" if step.error else words
        cursor.insertText(words, look.ink(look.QUIET))
        cursor.endEditBlock()
        if step.state != "running":
            del self._rows[call]


class Composer(QtWidgets.QPlainTextEdit):
    """Enter sends, and Shift+Enter starts a new line."""

    def __init__(self, send: Callable[[], None]) -> None:
        super().__init__()
        self._send = send
        self.setPlaceholderText("Ask Cortexel")
        self.setTabChangesFocus(True)
        self.setFixedHeight(3 * self.fontMetrics().lineSpacing() + look.px(12))

    def draft(self, text: str) -> None:
        """Add `text` to what is there, for the artist to finish."""
        self.moveCursor(_MOVE.End)
        self.insertPlainText(text)
        self.setFocus()

    def keyPressEvent(self, event: QtGui.QKeyEvent) -> None:
        is_enter = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if not is_enter:
            super().keyPressEvent(event)
        elif event.matches(QtGui.QKeySequence.StandardKey.InsertLineSeparator):
            self.insertPlainText("\n")
        else:
            self._send()
