"""What the panel reads from the store. It runs on the watcher's thread, and touches no widget."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from cortexel import Call, TurnResult
from cortexel.houdini.history import Request
from cortexel.houdini.panel.faces import REVIEW, WORK
from cortexel.houdini.panel.review import Provenance, Render
from cortexel.houdini.session import Session
from cortexel.houdini.workspace import Workspace

_SLOW_SECONDS = 2.0
_MOST_RECORDS = 12
_RENDER_STATUS = "synapse_render_farm_status"


class Reader:
    """Reads one runtime, and hands `tell` each reading that has changed, by name."""

    def __init__(
        self, session: Session, workspace: Workspace, tell: Callable[[dict[str, Any]], None]
    ) -> None:
        self._session, self._workspace, self._tell = session, workspace, tell
        self._runtime, self._project = workspace.runtime, workspace.place.folder
        self._history: list[Request] = []
        self._tools: frozenset[str] = frozenset()
        self._told: dict[str, Any] = {}
        self._slow_due = self._render_due = 0.0
        self._ended = self._face = 0
        self._money: float | None = None
        self._last_work: tuple[Request, TurnResult] | None = None
        self._is_reviewed = self._is_rendering = False
        self._render: Call | None = None

    def turn_to(self, face: int) -> None:
        """Read for this face from now on."""
        self._face, self._is_reviewed = face, False
        self.hurry()

    def hurry(self) -> None:
        """Take the slow readings at the next look too."""
        self._slow_due = 0.0

    def look(self) -> None:
        """Read what the face on show needs."""
        readings: dict[str, Any] = {"fault": ""}
        try:
            self._read(readings)
        except Exception as error:  # noqa: BLE001
            readings["fault"] = str(error)
        changed = {k: v for k, v in readings.items() if k not in self._told or self._told[k] != v}
        self._told.update(changed)
        if changed:
            self._tell(changed)

    def _read(self, readings: dict[str, Any]) -> None:
        runtime = self._runtime
        self._tools = self._tools or frozenset(it["name"] for it in runtime.tools())
        if (history := self._workspace.history.requests()) is not self._history:
            # It is the first reading, or something was forgotten: the panel starts again.
            self._history, self._ended, self._money, self._last_work = history, 0, None, None
            self._told.clear()
            self.turn_to(self._face)
            readings["history"] = history
        if perception := self._session.perception:
            perception.drop_forgotten()
        readings["approvals"] = self._workspace.approvals()
        readings["turns"] = len(self._history)
        while self._ended < len(self._history) and self._history[self._ended].turn.done():
            request = self._history[self._ended]
            result = request.turn.result()
            if result.cost is not None:
                self._money = (self._money or 0.0) + result.cost
            if result.tool_calls_made:
                self._last_work = request, result
            self._ended += 1
            self.turn_to(self._face)
        readings["money"] = self._money
        if self._face == REVIEW:
            self._review(readings)
        if time.monotonic() < self._slow_due:
            return
        self._slow_due = time.monotonic() + _SLOW_SECONDS
        state, settings = runtime.state(), runtime.settings()
        levels = state and (state.momentum, state.burnout, state.energy)
        readings["state"] = (levels, settings["cognition.enabled"])
        readings["model"] = settings["model.name"]
        readings["tools"] = self._tools
        readings["key_needed"] = self._session.key_needed
        readings["uses_pasted_key"] = self._session.uses_pasted_key
        readings["still_published"] = self._workspace.still_published()
        if self._face == WORK:
            readings["health"] = runtime.health()

    def _review(self, readings: dict[str, Any]) -> None:
        """The audit checks its whole chain, and each call is recorded, so neither is polled idly."""
        is_due = self._is_rendering and time.monotonic() >= self._render_due
        if (
            self._render is None
            and _RENDER_STATUS in self._tools
            and (is_due or not self._is_reviewed)
        ):
            self._render = self._runtime.submit_call(
                _RENDER_STATUS,
                {"preview": True},
                project=self._project,
                agent="panel",
                session=self._session.name,
            )
        if not self._is_reviewed and self._last_work:
            request, result = self._last_work
            audit = self._runtime.audit(
                session=self._session.name, limit=_MOST_RECORDS, check_store=False
            )
            records = [it for it in audit["records"] if it["time"] >= request.time]
            readings["provenance"] = Provenance(result, records, audit["sound"])
        self._is_reviewed = True
        if self._render and self._render.done():
            call, self._render = self._render, None
            was_rendering, self._is_rendering = self._is_rendering, False
            readings["render"] = render = Render.of(call.result())
            self._is_rendering = render.is_running
            # A job's own record is written as it ends.
            self._is_reviewed = render.is_running or not was_rendering
            self._render_due = time.monotonic() + _SLOW_SECONDS
