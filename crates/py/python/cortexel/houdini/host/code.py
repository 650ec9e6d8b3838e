"""Primitives that run a caller's Python, and that step through the undo history."""

from __future__ import annotations

import io
import json
import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import Any

import hou

from cortexel.houdini.host.jobs import described
from cortexel.houdini.host.run import Op, Reported, Run, primitive

_MOST_CHARACTERS = 16_000
_MOST_CHARACTERS_IN_AN_ERROR = 2_000


class _Output(io.StringIO):
    """Keeps the start of what is printed."""

    is_cut = False

    def write(self, text: str) -> int:
        room = _MOST_CHARACTERS - self.tell()
        self.is_cut |= len(text) > room
        super().write(_valid(text[:room]))
        return len(text)

    def close(self) -> None:
        """It is read after the code has run, whatever that did."""


def _valid(text: str) -> str:
    return text.encode(errors="replace").decode()


def _no_input(*_: object) -> str:
    raise RuntimeError("a tool cannot wait for typing")


@primitive
def python(run: Run, op: Op) -> dict[str, Any]:
    """Run `source_code`, or with `dry_run` only compile it.

    If it raises and is `atomic`, so does this, for the job to roll back. Otherwise its edits stay,
    and the result has the `error`.
    """
    code = compile(op["source_code"].removeprefix("\ufeff"), "<tool>", "exec", dont_inherit=True)
    if op.get("dry_run"):
        return {"compiles": True, "executed": False}
    # The built-in exit and quit close the standard input first.
    names = {"__name__": "__main__", "hou": hou, "exit": sys.exit, "quit": sys.exit}
    names["input"], output = _no_input, _Output()
    try:
        with redirect_stdout(output), redirect_stderr(output):
            try:
                exec(code, names)  # noqa: S102
            except SystemExit as stop:
                if stop.code:
                    raise
            result, is_cut = _plain(names.get("result"))
    except BaseException as error:  # noqa: BLE001
        return _failed(error, output.getvalue(), bool(op.get("atomic")))
    printed = output.getvalue()
    truncated = is_cut or output.is_cut
    return {"executed": True, "result": result, "output": printed, "truncated": truncated}


def _plain(result: object) -> tuple[Any, bool]:
    """A result as JSON holds it or else as its text, and whether that was cut."""
    try:
        text = json.dumps(result, default=repr, ensure_ascii=False)
    except (TypeError, ValueError):
        text = json.dumps(repr(result), ensure_ascii=False)
    is_cut = len(text) > _MOST_CHARACTERS
    text = _valid(text[:_MOST_CHARACTERS])
    return text if is_cut else json.loads(text), is_cut


def _failed(error: BaseException, printed: str, is_atomic: bool) -> dict[str, Any]:
    fields = described(error)
    message = _valid(fields["message"][:_MOST_CHARACTERS_IN_AN_ERROR])
    if printed:
        message += f". It printed {printed[-_MOST_CHARACTERS_IN_AN_ERROR:]!r}"
    # hython may say that undo is on, and yet keep no history.
    has_history = hou.undos.areEnabled() and (hou.isUIAvailable() or hou.undos.undoLabels())
    if is_atomic and has_history:
        outside = "Whatever it did to files, or with undo turned off, stays"
        raise Reported({**fields, "message": f"{message}. {outside}"})
    why = "This Houdini has no undo history" if is_atomic else "It was not atomic"
    return {"error": {**fields, "message": f"{message}. {why}, so any edits that it made stay."}}


@primitive
def history(run: Run, op: Op) -> dict[str, Any]:
    """Take one step in `direction`, "undo" or "redo", if its label starts with `mark`."""
    direction, is_undo = op["direction"], op["direction"] == "undo"
    labels = hou.undos.undoLabels() if is_undo else hou.undos.redoLabels()
    if not labels:
        raise LookupError(f"there is nothing to {direction}")
    if not labels[0].startswith(op["mark"]):
        step = f"the next step to {direction}, {labels[0]!r},"
        raise PermissionError(f"{step} is the artist's own, so only they may {direction} it")
    if is_undo:
        hou.undos.performUndo()
    else:
        hou.undos.performRedo()
    return {"undone" if is_undo else "redone": labels[0]}
