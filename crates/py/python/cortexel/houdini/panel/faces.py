"""Which face is shown, and when that may change by itself."""

from __future__ import annotations

DIRECT, WORK, REVIEW, INSPECT, SETUP = range(5)
TITLES = ("Direct", "Work", "Review", "Inspect", "Setup")


class Faces:
    """Idle shows Direct, a turn's first tool call Work, and the end of that turn Review.

    The artist's pick holds until the next work starts or an approval is asked for.
    """

    def __init__(self) -> None:
        self.shown = self._wanted = DIRECT
        self._is_held = False

    @property
    def is_waiting(self) -> bool:
        """Whether a switch is put off."""
        return self.shown != self._wanted

    def pick(self, face: int) -> None:
        """The artist chose this one."""
        self.shown = self._wanted = face
        self._is_held = True

    def prompt_sent(self) -> None:
        """There is talk, and no work yet."""
        self._want(DIRECT)

    def work_started(self) -> None:
        """A turn made its first tool call, or a call asks for approval."""
        self._is_held = False
        self._want(WORK)

    def work_finished(self) -> None:
        """A turn that called tools has ended."""
        self._want(REVIEW)

    def went_idle(self) -> None:
        """Nothing runs or waits, and there is nothing new to review."""
        if self._wanted == WORK:
            self._want(DIRECT)

    def settle(self, *, is_typing: bool) -> int:
        """The face to show now."""
        if not is_typing:
            self.shown = self._wanted
        return self.shown

    def _want(self, face: int) -> None:
        if not self._is_held:
            self._wanted = face
