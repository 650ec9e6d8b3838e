"""The handle to a runtime's inspector."""

from __future__ import annotations

from typing import TYPE_CHECKING, final

if TYPE_CHECKING:
    from cortexel.runtime import Runtime


@final
class Inspector:
    """A page that shows a runtime. It is served until it or the runtime is closed."""

    def __init__(self, runtime: Runtime, port: int) -> None:
        self._runtime = runtime
        self.url = runtime._native.inspect(port)
        """Its address on this machine, with the token that it needs."""

    def close(self) -> None:
        """Stop serving. Closing twice does nothing."""
        self._runtime._native.stop_inspecting(self.url)

    def __enter__(self) -> Inspector:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Inspector {self.url}>"
