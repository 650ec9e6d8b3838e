"""SYNAPSE's WebSocket protocol, for its clients."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from cortexel import _native

if TYPE_CHECKING:
    from cortexel.houdini.session import Session


def serve(session: Session, port: int = 9999) -> _native.SocketServer:
    """Serve the session's tools on this machine. The key is `SYNAPSE_API_KEY`, or a new token."""
    key = os.environ.get("SYNAPSE_API_KEY", "").strip() or None
    return _native.SocketServer(session.runtime._native, session.project, port, key)
