"""When a wait on the main thread gives up, because only that thread could move it on."""

from __future__ import annotations

import time

from cortexel import NotDoneError, _native
from cortexel.houdini.workspace import Workspace

_PATIENCE_SECONDS = 0.5


class Patience:
    """That of one wait, in the session with this name."""

    def __init__(self, awaited: object, session: str) -> None:
        self._call = awaited.id() if isinstance(awaited, _native.Call) else None
        self._session, self._asked = session, set[str]()
        self._next_look = time.monotonic() + _PATIENCE_SECONDS

    def check(self, workspace: Workspace | None, *, is_within_a_tool: bool) -> None:
        """Raise `NotDoneError` if the wait is stuck. Give a workspace if a panel would ask."""
        if time.monotonic() < self._next_look:
            return
        if is_within_a_tool:
            raise NotDoneError("a tool cannot wait for another on the main thread")
        approvals = workspace.approvals()[0] if workspace else []
        if self._call:
            approvals = [it for it in approvals if it.call == self._call]
        else:
            approvals = [
                it for it in approvals if it.session == self._session or it.origin == "chat"
            ]
        # Seen twice, so that a loop over a turn's events has had its chance to answer.
        if stuck := next((it for it in approvals if it.call in self._asked), None):
            raise NotDoneError(
                f"{stuck.tool} needs approval, and the panel cannot ask while the main thread "
                f"waits; answer there or with runtime.approve({stuck.call!r}), and wait again"
            )
        self._asked = {it.call for it in approvals}
        self._next_look = time.monotonic() + _PATIENCE_SECONDS
