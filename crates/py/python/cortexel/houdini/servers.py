"""The servers for external clients, which follow a session from project to project."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Protocol

from cortexel import Error, McpServer
from cortexel.houdini import websocket
from cortexel.houdini.workspace import Workspace


class Server(Protocol):
    """Serves external clients at `url`, if they show `token`."""

    url: str
    token: str

    def close(self) -> None:
        """Stop serving."""


class Servers:
    """One of each kind at most: "mcp" and "websocket"."""

    def __init__(self) -> None:
        self.mcp: McpServer | None = None
        self.websocket: Server | None = None
        self._wanted: dict[str, Callable[[Workspace], object]] = {}

    def serve_mcp(self, workspace: Workspace, port: int) -> McpServer:
        """Start it, unless it runs."""
        _require(workspace.policy.allows_mcp, workspace, "MCP")
        if self.mcp is None:
            self.mcp = workspace.runtime.serve_mcp(
                port, project=workspace.place.folder, advertise=True, name="houdini"
            )
            self._wanted["mcp"] = partial(self.serve_mcp, port=port)
        return self.mcp

    def serve_websocket(self, workspace: Workspace, port: int) -> Server:
        """Start it, unless it runs."""
        _require(workspace.policy.allows_websocket, workspace, "WebSocket")
        if self.websocket is None:
            self.websocket = websocket.serve(workspace.runtime, workspace.place.folder, port)
            self._wanted["websocket"] = partial(self.serve_websocket, port=port)
        return self.websocket

    def stop(self, kind: str) -> None:
        """Stop one, for later projects too."""
        self._wanted.pop(kind, None)
        if server := getattr(self, kind):
            setattr(self, kind, None)
            server.close()

    def take(self) -> list[Server]:
        """Give up those that run, for the caller to close. They are still wanted."""
        servers: list[Server | None] = [self.mcp, self.websocket]
        self.mcp = self.websocket = None
        return [it for it in servers if it]

    def wanted(self) -> list[Callable[[Workspace], object]]:
        """What starts each of them again."""
        return list(self._wanted.values())


def _require(is_allowed: bool, workspace: Workspace, clients: str) -> None:
    if not is_allowed:
        path = workspace.policy.path
        raise Error(f"your studio's policy ({path}) does not allow {clients} clients")
