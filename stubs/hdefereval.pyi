"""The part of Houdini's `hdefereval` that Cortexel uses."""

from collections.abc import Callable

def executeDeferred(code: Callable[[], object], /) -> None: ...
