"""The undo stack. A group is one step, an empty group leaves none, and nothing is undone in one."""

from contextlib import contextmanager

from hou._base import OperationFailed, strict

__all__ = ["undos"]


@strict
class _Undos:
    def __init__(self):
        self._enabled, self._done, self._undone, self._open = True, [], [], None

    def _do(self, label, forward, backward):
        """Make an edit, and note how to take it back."""
        forward()
        if not self._enabled:
            return
        self._undone.clear()
        if self._open is None:
            self._done.append((label, [(forward, backward)]))
        else:
            self._open.append((forward, backward))

    def _assign(self, label, owner, name, value):
        before = getattr(owner, name)
        self._do(label, lambda: setattr(owner, name, value), lambda: setattr(owner, name, before))

    def areEnabled(self):
        return self._enabled

    @contextmanager
    def group(self, label):
        if self._open is not None:
            yield
            return
        self._open = []
        try:
            yield
        finally:
            edits, self._open = self._open, None
            if edits:
                self._done.append((label, edits))

    @contextmanager
    def disabler(self):
        before, self._enabled = self._enabled, False
        try:
            yield
        finally:
            self._enabled = before

    def undoLabels(self):
        return tuple(label for label, _ in reversed(self._done))

    def redoLabels(self):
        return tuple(label for label, _ in reversed(self._undone))

    def _move(self, source, target):
        if self._open is not None:
            raise OperationFailed("Cannot undo within an undo group.")
        if not source:
            return []
        target.append(source.pop())
        return target[-1][1]

    def performUndo(self):
        for _, backward in reversed(self._move(self._done, self._undone)):
            backward()

    def performRedo(self):
        for forward, _ in self._move(self._undone, self._done):
            forward()

    def clear(self):
        self._done.clear()
        self._undone.clear()


undos = _Undos()
