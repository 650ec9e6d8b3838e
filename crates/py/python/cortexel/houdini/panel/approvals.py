"""The calls that wait for the artist, from any client, as cards."""

from __future__ import annotations

import re
import time
from collections.abc import Callable

from cortexel import Runtime
from cortexel.acting import Approval
from cortexel.houdini.panel import look
from cortexel.houdini.panel.qt import QtCore, QtGui, QtWidgets

# A card that has just come under the pointer cannot be approved by a click meant for another.
SETTLING_SECONDS = 0.5
_MOST_CARDS = 5
_MOST_LINES = 10
_AT_MOST = QtWidgets.QSizePolicy.Policy.Maximum
_FIXED = QtGui.QFontDatabase.SystemFont.FixedFont
# All but plain ASCII is looked at. These are printable to Python, and yet show as nothing.
_UNUSUAL = re.compile(r"[^\t\n -~]")
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)
_FOREIGN = (
    "Another program on this project asks for this, and it would not run in this Houdini. "
    "Approve it there, or with cortexel approve."
)

Act = Callable[[Callable[[Runtime], object]], None]


def spelt_out(text: str) -> str:
    """With an escape for each character that is unseen, or that moves or breaks a line."""

    def shown(found: re.Match[str]) -> str:
        it = found[0]
        return it if it.isprintable() and not _BLANK.match(it) else f"\\u{{{ord(it):x}}}"

    return _UNUSUAL.sub(shown, text)


class Card(QtWidgets.QFrame):
    """One call, with the whole of its arguments."""

    def __init__(self, approval: Approval, act: Act, *, is_ours: bool) -> None:
        super().__init__()
        self.setObjectName("card")
        self.approval, call = approval, approval.call
        self.time_left = look.Label(tone="quiet")
        self.time_left.setWordWrap(False)
        self.time_left.setMinimumWidth(0)
        self.arguments = look.text_view()
        self.arguments.setFont(QtGui.QFontDatabase.systemFont(_FIXED))
        self.arguments.setPlainText(spelt_out(approval.arguments) or "(no arguments)")
        lines = approval.arguments.count("\n") + 1

        self.reason = look.field("Reason, if you reject it")
        self.approve = look.button("Approve", lambda: act(lambda it: it.approve(call)))
        self.allow = look.button(
            "Allow for this session", lambda: act(lambda it: it.approve(call, for_session=True))
        )

        def reject() -> None:
            reason = self.reason.text()
            act(lambda runtime: runtime.reject(call, reason or None))

        self.reject = look.button("Reject", reject)
        risk = "can be undone" if approval.reversible else "cannot be undone"
        length = f" · {lines} lines" if lines > _MOST_LINES else ""
        title = look.row(look.Label(approval.tool, "heading"), self.time_left)
        title.setStretch(0, 1)
        foreign = [] if is_ours else [look.Label(_FOREIGN, "warn")]
        self.setLayout(
            look.column(
                title,
                *foreign,
                look.Label(
                    f"{approval.level} · {risk} · from {spelt_out(approval.agent)}{length}", "quiet"
                ),
                self.arguments,
                look.row(self.reason, self.reject),
                look.row(self.approve, self.allow),
                margin=6,
            )
        )
        self.approve.setVisible(is_ours)
        self.allow.setVisible(is_ours and approval.can_allow_for_session)

    def resizeEvent(self, event: QtGui.QResizeEvent) -> None:
        """Be as tall as the arguments are once wrapped. Longer ones scroll."""
        metrics, width = self.arguments.fontMetrics(), max(1, self.width() - look.px(48))
        start = self.approval.arguments[:4000].split("\n")[:_MOST_LINES]
        # Wrapping at words leaves part of each line empty.
        lines = sum(1 + metrics.horizontalAdvance(it) * 3 // (width * 2) for it in start)
        height = min(lines, _MOST_LINES) * metrics.lineSpacing() + look.px(20)
        self.arguments.setFixedHeight(height)

    def tick(self, *, is_settled: bool) -> None:
        """Count down."""
        minutes, seconds = divmod(max(0, round(self.approval.until - time.time())), 60)
        self.time_left.say(f"{minutes}:{seconds:02} left")
        self.approve.setEnabled(is_settled)
        self.allow.setEnabled(is_settled)


class Approvals(look.Page):
    """The oldest cards. It is part of the panel, so it blocks nothing and takes no focus."""

    def __init__(self, act: Act) -> None:
        super().__init__()
        self._act, self._moved, self._more = act, 0.0, look.Label(tone="quiet")
        self.cards: dict[str, Card] = {}
        self.has_ours = False
        self._box = self.fill(self._more, margin=0)
        self.setSizePolicy(QtWidgets.QSizePolicy.Policy.Preferred, _AT_MOST)

    def sizeHint(self) -> QtCore.QSize:
        return QtCore.QSize(0, self._box.totalHeightForWidth(self.viewport().width()))

    def show_approvals(self, ours: list[Approval], foreign: list[Approval]) -> bool:
        """Show this Houdini's and then other programs', and say whether any of ours is new."""
        approvals, own = ours + foreign, {it.call for it in ours}
        self.has_ours = bool(ours)
        wanted = {it.call: it for it in approvals[:_MOST_CARDS]}
        new, gone = [it for it in wanted if it not in self.cards], self.cards.keys() - wanted.keys()
        for call in gone:
            card = self.cards.pop(call)
            card.hide()
            card.deleteLater()
        for call in new:
            self.cards[call] = Card(wanted[call], self._act, is_ours=call in own)
            self._box.insertWidget(list(wanted).index(call), self.cards[call])
            self.cards[call].show()
        if new or gone:
            self._moved = time.monotonic()
        more = len(approvals) - len(wanted)
        self._more.say_or_hide(f"{more} more are waiting" if more else "")
        self.setVisible(bool(approvals))
        self.tick()
        return not own.isdisjoint(new)

    def tick(self) -> None:
        """Count down, and make room for the cards."""
        self.updateGeometry()
        for card in self.cards.values():
            card.tick(is_settled=time.monotonic() - self._moved >= SETTLING_SECONDS)
