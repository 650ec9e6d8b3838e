"""A clock for tests and simulations."""

from cortexel import _native
from cortexel.errors import checked


class ManualClock:
    """A clock, in Unix seconds, that moves only when told to.

    A runtime on one does nothing between calls: a sleep pass that is due runs before the next
    write.
    """

    @checked
    def __init__(self, seconds: float) -> None:
        self._native = _native.Clock(seconds)

    @checked
    def set(self, seconds: float) -> None:
        """Move it to this time, forward or back."""
        self._native.set(seconds)

    @checked
    def advance(self, seconds: float) -> None:
        """Move it on by this long."""
        self.set(self.now() + seconds)

    def now(self) -> float:
        """Its time."""
        return self._native.now()
