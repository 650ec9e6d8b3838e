"""Lets the runtime see scenes and TOP cooks. Use it on the main thread only."""

from __future__ import annotations

from typing import Any

from cortexel import Runtime, _native


class Perception:
    """Watches one Houdini session for the runtime's session `session_name`."""

    def __init__(
        self, runtime: Runtime, bridge: _native.Bridge, session_name: str, project: str
    ) -> None:
        self._arguments = (runtime, bridge, session_name, project)

    def start(self) -> None:
        """Begin to watch."""

    def stop(self) -> None:
        """Leave no handler or thread behind. A second call does nothing."""

    def scene_changed(self, kind: str, path: str) -> None:
        """`kind` is before_clear, cleared, loaded, merged, saved or saved_as."""

    def tick(self, budget_seconds: float) -> None:
        """Find new TOP nodes, for no longer than this. Call it with each pump."""

    def cooks(self) -> list[dict[str, Any]]:
        """Each node's latest cook: `node`, `state`, `done`, `failed` and `total`.

        The state is cooking, cooked, failed or cancelled. `done` counts items that succeeded.
        """
        return []

    def failures_since(self, number: int) -> list[dict[str, Any]]:
        """The latest failed items after `number`: `number` (from 1), `node`, `item`, `frame`, `log`."""
        return []
