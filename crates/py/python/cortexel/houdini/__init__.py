"""Cortexel inside Houdini. `docs/houdini.md` is its manual."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cortexel.houdini.session import Session

__all__ = ["Session", "current", "start", "stop"]

_session: Session | None = None


def start(*, wait: bool = True) -> Session:
    """Start Cortexel in this Houdini, or give the session that is there. Call it on the main thread.

    A new session's store opens on another thread. Without `wait`, `runtime` is None until the
    listeners of `on_change` are told. What goes wrong is not raised: it is the session's `problem`.
    """
    global _session
    if (session := current()) is None:
        from cortexel.houdini.session import Session

        _session = session = Session()
        if wait:
            session.wait_until_open()
    return session


def current() -> Session | None:
    """The session, if one was started and has not been stopped."""
    return None if _session is None or _session.is_stopped else _session


def stop(*, wait: bool = True) -> None:
    """Cancel all work, remove every handler and close the store. A second call does nothing."""
    if _session is not None:
        _session.stop(wait=wait)


def __getattr__(name: str) -> Any:
    # The session imports `hou`, which only Houdini has.
    if name == "Session":
        from cortexel.houdini.session import Session

        return Session
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
