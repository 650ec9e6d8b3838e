"""The panel's few parts. Fonts, sizes and all but three colours are Houdini's own."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import hou

from cortexel.houdini.panel.qt import Qt, QtCore, QtGui, QtWidgets

GOOD, WARN, BAD = "#6aab5e", "#d9962e", "#e0685c"
QUIET = "#949494"
_SHEET = f"""
QLabel[tone="quiet"] {{ color: {QUIET}; }}
QLabel[tone="good"] {{ color: {GOOD}; }}
QLabel[tone="warn"] {{ color: {WARN}; }}
QLabel[tone="bad"] {{ color: {BAD}; }}
QLabel[tone="heading"] {{ font-weight: bold; }}
QFrame#card {{ border: 1px solid {WARN}; border-radius: 2px; }}
"""
_LONGEST_WORD = 28


def style_sheet() -> str:
    """Houdini's style sheet, and our tones."""
    return hou.qt.styleSheet() + _SHEET


def px(size: int) -> int:
    """A size at Houdini's UI scale."""
    return hou.ui.scaledSize(size)


class Label(QtWidgets.QLabel):
    """Plain text that wraps. A QLabel left alone guesses at HTML, and loads its images."""

    def __init__(self, text: str = "", tone: str = "") -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(True)
        self.setMinimumWidth(1)
        self.say(text, tone)

    def say(self, text: str, tone: str | None = None) -> None:
        """Show `text`, perhaps in another tone."""
        self.setText(" ".join(map(_breakable, text.split(" "))))
        if tone is not None and tone != self.property("tone"):
            self.setProperty("tone", tone)
            self.style().unpolish(self)
            self.style().polish(self)

    def say_or_hide(self, text: str, tone: str | None = None) -> None:
        """The same, and take no room when there is nothing to say."""
        self.say(text, tone)
        self.setVisible(bool(text))


def _breakable(word: str) -> str:
    """A label wraps only between words, and would cut a long path short."""
    return word.replace("/", "/\u200b").replace("_", "_\u200b") if word[_LONGEST_WORD:] else word


def one_line(text: str, most: int) -> str:
    """The start of `text`, on one line."""
    words = " ".join(text[: most * 4].split())
    return words if len(words) <= most else words[: most - 1] + "…"


def button(text: str, pressed: Callable[[], object]) -> QtWidgets.QPushButton:
    """A button that never has the keyboard, so that no key meant for a text presses it."""
    made = QtWidgets.QPushButton(text)
    made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    made.clicked.connect(lambda *_: pressed())
    return made


def field(placeholder: str = "", text: str = "") -> QtWidgets.QLineEdit:
    """A line to type in."""
    made = QtWidgets.QLineEdit(text)
    made.setPlaceholderText(placeholder)
    return made


def text_view() -> QtWidgets.QPlainTextEdit:
    """Plain text to read and copy."""
    made = QtWidgets.QPlainTextEdit()
    made.setReadOnly(True)
    made.setUndoRedoEnabled(False)
    made.setMinimumHeight(px(40))
    return made


Part = QtWidgets.QWidget | QtWidgets.QLayout | None


def _filled(box: QtWidgets.QBoxLayout, parts: Iterable[Part], margin: int) -> QtWidgets.QBoxLayout:
    box.setContentsMargins(*[px(margin)] * 4)
    box.setSpacing(px(4))
    for part in parts:
        if part is None:
            box.addStretch(1)
        elif isinstance(part, QtWidgets.QLayout):
            box.addLayout(part)
        else:
            box.addWidget(part)
    return box


def row(*parts: Part) -> QtWidgets.QBoxLayout:
    """Parts side by side. None takes up the slack."""
    return _filled(QtWidgets.QHBoxLayout(), parts, 0)


def column(*parts: Part, margin: int = 0) -> QtWidgets.QBoxLayout:
    """Parts from the top down. None takes up the slack."""
    return _filled(QtWidgets.QVBoxLayout(), parts, margin)


def group(*parts: Part) -> QtWidgets.QWidget:
    """A column that can be hidden as one."""
    made = QtWidgets.QWidget()
    made.setLayout(column(*parts))
    return made


def section(title: str, *parts: Part) -> QtWidgets.QWidget:
    """A group under a heading."""
    made = group(Label(title, "heading"), *parts)
    made.setContentsMargins(0, 0, 0, px(8))
    return made


class Page(QtWidgets.QScrollArea):
    """A column that scrolls up and down only."""

    def fill(self, *parts: Part, margin: int = 6) -> QtWidgets.QBoxLayout:
        """Give it its parts, once."""
        inner, box = QtWidgets.QWidget(), column(*parts, margin=margin)
        inner.setLayout(box)
        self.setWidget(inner)
        self.setWidgetResizable(True)
        self.setFrameShape(QtWidgets.QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        return box

    def minimumSizeHint(self) -> QtCore.QSize:
        return QtCore.QSize(0, px(40))


class Lines(QtWidgets.QWidget):
    """A short list of texts with tones. Only those that change are touched."""

    def __init__(self, when_empty: str = "") -> None:
        super().__init__()
        self._box, self._when_empty = column(), when_empty
        self._labels: list[Label] = []
        self.lines: list[tuple[str, str]] = []
        self.setLayout(self._box)
        self.show_lines([])

    def show_lines(self, lines: list[tuple[str, str]]) -> None:
        """Show these in place of those before."""
        lines = lines or [(self._when_empty, "quiet")]
        for position, line in enumerate(lines):
            if position == len(self._labels):
                self._labels.append(Label())
                self._box.addWidget(self._labels[-1])
            if self.lines[position : position + 1] != [line]:
                self._labels[position].say_or_hide(*line)
        for label in self._labels[len(lines) : len(self.lines)]:
            label.hide()
        self.lines = lines


def ink(colour: str = "", *, bold: bool = False) -> QtGui.QTextCharFormat:
    """A format for text in a `text_view`."""
    made = QtGui.QTextCharFormat()
    if colour:
        made.setForeground(QtGui.QColor(colour))
    if bold:
        font = QtGui.QFont()
        font.setBold(True)
        made.setFont(font, made.FontPropertiesInheritanceBehavior.FontPropertiesSpecifiedOnly)
    return made
