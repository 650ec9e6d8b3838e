"""The Work face: the turn's calls, the cooks, and the agents' health."""

from __future__ import annotations

from typing import Any

from cortexel.houdini.panel import look
from cortexel.houdini.panel.conversation import MARKS, Exchange
from cortexel.houdini.panel.qt import QtWidgets

_MOST_STEPS, _MOST_COOKS, MOST_FAILURES = 12, 6, 3
_TONES = {"running": "warn", "done": "", "failed": "bad"}


class CookRow(QtWidgets.QWidget):
    """One TOP node's progress."""

    def __init__(self) -> None:
        super().__init__()
        self.label, self.bar = look.Label(), QtWidgets.QProgressBar()
        self.bar.setTextVisible(False)
        self.bar.setFixedHeight(look.px(6))
        self.setLayout(look.column(self.label, self.bar))

    def show_cook(self, cook: dict[str, Any]) -> None:
        """Show one of `Perception.cooks`."""
        failed = f", {cook['failed']} failed" if cook["failed"] else ""
        words = f"{cook['node']} · {cook['state']} · {cook['done']} of {cook['total']}{failed}"
        self.label.say(words, "bad" if failed else "")
        self.bar.setRange(0, max(1, cook["total"]))
        self.bar.setValue(min(cook["done"] + cook["failed"], cook["total"]))


class Work(look.Page):
    """What is being done now."""

    def __init__(self) -> None:
        super().__init__()
        self.plan, self.health = look.Lines("No calls yet."), look.Lines("No calls yet.")
        self.cooks, self.failures = [CookRow() for _ in range(_MOST_COOKS)], look.Lines()
        self._no_cooks = look.Label(tone="quiet")
        self.fill(
            look.section("Plan", self.plan),
            look.section("Cooks", *self.cooks, self._no_cooks, self.failures),
            look.section("Agent health", self.health),
            None,
        )
        self.show_cooks([], [])

    def show_plan(self, exchange: Exchange | None) -> None:
        """The latest calls of a turn."""
        steps = list(exchange.steps.values()) if exchange else []
        earlier = len(steps) - _MOST_STEPS
        lines = [(f"{earlier} earlier calls", "quiet")] if earlier > 0 else []
        for step in steps[-_MOST_STEPS:]:
            words = f"{MARKS[step.state]} {step.title}  {step.error or step.summary}"
            lines.append((words, _TONES[step.state]))
        self.plan.show_lines(lines)

    def show_cooks(self, cooks: list[dict[str, Any]], failures: list[dict[str, Any]]) -> None:
        """Cooks that run come first, then those that failed."""
        cooks = sorted(cooks, key=lambda it: (it["state"] != "cooking", not it["failed"]))
        for position, row in enumerate(self.cooks):
            row.setVisible(position < len(cooks))
            if position < len(cooks):
                row.show_cook(cooks[position])
        more = f"{len(cooks) - _MOST_COOKS} more nodes" if cooks[_MOST_COOKS:] else ""
        self._no_cooks.say_or_hide(more if cooks else "Nothing has cooked.")
        self.failures.show_lines(
            [(look.one_line(f"{it['item']}: {it['log']}", 160), "quiet") for it in failures]
        )

    def show_health(self, health: dict[str, Any]) -> None:
        """What `Runtime.health` gave."""
        lines = [
            (
                f"{it['name']}: {it['operations'] - it['failures']} of {it['operations']} went well",
                "",
            )
            for it in health["agents"][:_MOST_COOKS]
        ]
        lines += [(it["rationale"], "warn") for it in health["recommendations"][:MOST_FAILURES]]
        self.health.show_lines(lines)
