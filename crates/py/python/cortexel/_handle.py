"""What the handles to a tool call and to a turn have in common."""

from __future__ import annotations

from typing import Generic, TypeVar

from cortexel import _native, _waiting
from cortexel.errors import checked

_Work = TypeVar("_Work", _native.Call, _native.Turn)


class Handle(Generic[_Work]):
    """Work under way, which can be waited for."""

    def __init__(self, native: _Work) -> None:
        self._native: _Work = native

    @property
    def id(self) -> str:
        """The id of its entity."""
        return self._native.id()

    def done(self) -> bool:
        """Whether it has ended, well or not."""
        return self._native.wait(0.0)

    @checked
    def wait(self, timeout: float | None = None) -> bool:
        """Wait until it is done, for at most `timeout` seconds, and say whether it is."""
        return _waiting.wait(self._native.wait, timeout)
