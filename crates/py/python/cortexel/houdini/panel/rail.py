"""The rail that every face shares: the person's state, the cost, and Stop."""

from __future__ import annotations

from collections.abc import Callable

from cortexel.houdini.panel import look
from cortexel.houdini.panel.approvals import Act
from cortexel.houdini.panel.qt import QtGui, QtWidgets
from cortexel.houdini.panel.settings import Choose

_FINE = {"burnout": "green", "energy": "medium"}
_CORRECTIONS = {
    "I'm fine": _FINE,
    "I'm in flow": {"momentum": "rolling", "burnout": "green", "energy": "high"},
    "I'm tired": {"energy": "low"},
    "I'm stuck": {"momentum": "crashed"},
    "I need a break": {"burnout": "orange"},
}
_STRAIN = {"yellow": "some strain", "orange": "strained", "red": "time for a break"}
_TONES = {"yellow": "warn", "orange": "warn", "red": "bad"}


class Rail(QtWidgets.QWidget):
    """Two rows, which stay put."""

    def __init__(self, act: Act, choose: Choose, stop: Callable[[], None]) -> None:
        super().__init__()
        self._is_on = True
        self.state, self.activity = look.Label(), look.Label(tone="quiet")
        self.state.setToolTip("An estimate from your activity, not a diagnosis.")
        self.fine = look.button("I'm fine", lambda: act(lambda it: it.correct(None, **_FINE)))
        self.stop = look.button("Stop", stop)
        self.menu = QtWidgets.QMenu(self)
        self._corrections = [
            self._entry(words, lambda it, levels=levels: it.correct(None, **levels), act)
            for words, levels in _CORRECTIONS.items()
        ]
        self.menu.addSeparator()
        self.switch = self.menu.addAction("")
        self.switch.triggered.connect(
            lambda *_: choose({"cognition.enabled": not self._is_on}, True)
        )
        # A button's own menu would run a nested event loop; `popup` does not.
        self.correct = look.button(
            "Correct",
            lambda: self.menu.popup(self.mapToGlobal(self.correct.geometry().bottomLeft())),
        )
        rows = look.row(self.state, self.fine, self.correct), look.row(self.activity, self.stop)
        for row in rows:
            row.setStretch(0, 1)
        self.setLayout(look.column(*rows))
        self.fine.hide()

    def _entry(self, words: str, change: Callable[..., object], act: Act) -> QtGui.QAction:
        entry = self.menu.addAction(words)
        entry.triggered.connect(lambda *_: act(change))
        return entry

    def show_state(self, levels: tuple[str, str, str] | None, is_on: bool, is_fixed: bool) -> None:
        """`levels` are momentum, burnout and energy. `is_fixed` is whether policy sets `is_on`."""
        self._is_on = is_on
        is_low = False
        if levels and is_on:
            momentum, burnout, energy = levels
            words = [momentum.replace("_", " ").capitalize(), f"{energy} energy"]
            words += [_STRAIN[burnout]] if burnout in _STRAIN else []
            self.state.say(" · ".join(words), _TONES.get(burnout, ""))
            is_low = burnout != "green" or energy in ("low", "depleted")
        else:
            self.state.say("No estimate yet" if is_on else "Estimates are off", "quiet")
        self.fine.setVisible(is_low)
        for entry in self._corrections:
            entry.setEnabled(is_on)
        turn = f"Turn estimates {'off' if is_on else 'on'} in all projects"
        self.switch.setText("Your studio has set estimates" if is_fixed else turn)
        self.switch.setEnabled(not is_fixed)

    def show_activity(self, doing: str, tokens: int, money: float | None) -> None:
        """No currency is shown, since prices are in whichever they were given."""
        count = f"{tokens / 1000:,.1f}k" if tokens >= 10_000 else f"{tokens:,}"
        cost = "" if money is None else f" · cost {money:.{2 if money >= 0.1 else 4}f}"
        self.activity.say(f"{doing} · {count} tokens{cost}")
