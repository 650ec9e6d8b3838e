"""Patterns in the person's work, the questions that they raise, and boundaries."""

from __future__ import annotations

import json
from typing import Any, cast

from cortexel import _native
from cortexel._convert import Path, to_json
from cortexel._native import Inquirer
from cortexel.errors import checked


class Inquiring:
    """The part of `Runtime` that concerns patterns and inquiry."""

    _native: _native.Runtime

    @property
    def _inquirer(self) -> Inquirer:
        return Inquirer(self._native)

    @checked
    def patterns(self, *, project: Path | None = None) -> dict[str, Any]:
        """The `patterns` that beat chance, their `count`, and the `skills` by domain.

        With `project`, only its words and the global ones are read.
        """
        return cast("dict[str, Any]", json.loads(self._inquirer.patterns(project)))

    @checked
    def inquiries(self) -> dict[str, Any]:
        """The `inquiries` so far, the `boundaries`, and any `hold` on asking just now."""
        return cast("dict[str, Any]", json.loads(self._inquirer.inquiries()))

    @checked
    def ask_inquiry(self, *, project: Path | None = None) -> dict[str, Any] | None:
        """The inquiry that is due, if this is a calm moment. Show it: it is given only once."""
        return cast("dict[str, Any] | None", json.loads(self._inquirer.ask(project)))

    @checked
    def answer_inquiry(self, inquiry: str, answer: str) -> dict[str, Any]:
        """Answer with "accept", "reject", "not now", "never" or the person's own words.

        The result's `answer` is None if the words were unclear, and then nothing has changed.
        """
        return cast("dict[str, Any]", json.loads(self._inquirer.answer(inquiry, answer)))

    @checked
    def set_boundary(self, topic: str | None = None, *, kind: str | None = None) -> str:
        """Rule out a topic's words or a kind of pattern, and return the boundary's id."""
        if topic is not None and kind is None:
            return self._inquirer.rule_out_topic(topic)
        if kind is not None and topic is None:
            return self._inquirer.rule_out_kind(to_json(kind))
        raise ValueError("give either topic or kind")

    @checked
    def lift_boundary(self, boundary: str) -> None:
        """Lift the boundary with this id."""
        self._inquirer.lift(boundary)
