"""SYNAPSE's WebSocket protocol, for its clients."""

from __future__ import annotations

import os

from cortexel import Runtime, _native


def serve(runtime: Runtime, project: str, port: int) -> _native.SocketServer:
    """Serve a runtime's tools on this machine. The key is `SYNAPSE_API_KEY`, or a new token."""
    key = os.environ.get("SYNAPSE_API_KEY", "").strip() or None
    return _native.SocketServer(runtime._native, project, port, key)
