"""Performs a job: its primitives, with no dialog, and a mutation as one undo step."""

from __future__ import annotations

import json
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import hou

from cortexel.houdini.host import guards, watch
from cortexel.houdini.host.run import PRIMITIVES, Op, Reported, Run

__all__ = ["Run", "perform", "to_json"]

_MODAL = (
    "displayMessage",
    "displayConfirmation",
    "displayCustomConfirmation",
    "displayFileDependencyDialog",
    "selectFromList",
    "selectFromTree",
    "selectFile",
    "selectNode",
    "readInput",
    "readMultiInput",
)
_MOST_NOTES = 20


class _NotKept(Exception):
    """A batch let go of the main thread without saying that its edits stand."""


def perform(job: Op, held: Run | None, hold: Callable[[Run], None]) -> dict[str, Any]:
    """Run a job. `held` is the run of the batch that it is a step of, and `hold` serves a batch."""
    run, results = Run(bool(job.get("may_write"))), list[Any]()
    if held:
        run.reversals, held.is_kept = held.reversals, bool(job.get("keep"))

    def work() -> None:
        if held:
            watch.widen(held, list(job.get("watch", ())))
        for op in job.get("ops", ()):
            # A node is judged once it has all its values, and before anything can cook it.
            if op["op"] not in ("create", "set"):
                guards.refuse_writers(run)
            results.append(PRIMITIVES[op["op"]](run, op))
        guards.refuse_writers(run)
        if held:
            held.new_paths |= run.new_paths
        if job.get("holds"):
            hold(run)
            if not run.is_kept:
                raise _NotKept("the batch was stopped")

    reply: dict[str, Any] = {"results": results}
    with _no_dialogs():
        try:
            if job.get("mutates"):
                _mutate(job, run, work, reply)
            else:
                work()
        except (Exception, SystemExit) as error:  # noqa: BLE001
            reply["error"] = described(error)
    if run.notes:
        more = len(run.notes) - _MOST_NOTES
        reply["notes"] = run.notes[:_MOST_NOTES] + [f"and {more} more"] * (more > 0)
    return reply


def _mutate(job: Op, run: Run, work: Callable[[], None], reply: dict[str, Any]) -> None:
    label, has_history = job["label"], hou.undos.areEnabled()
    reply["thread"] = threading.current_thread() is threading.main_thread()
    # That of a batch grows with each step.
    reply["before"] = run.before if job.get("holds") else watch.snapshot(job["watch"])
    try:
        if label:
            with hou.undos.group(label):
                work()
        else:
            work()
    except BaseException:
        if label:
            reply["rolled_back"] = False
            is_whole = _roll_back(label, run)
            for put_back in reversed(run.beyond_undo):
                put_back()
            reply["rolled_back"] = is_whole
        raise
    finally:
        for finish in run.at_the_end:
            # What it acts on may have gone with the rollback.
            with suppress(hou.ObjectWasDeleted):
                finish()
        if job.get("holds"):
            reply["after"] = {key: watch.measure(key) for key in run.before}
        else:
            reply["after"] = watch.snapshot(job["watch"])
    if label and has_history and _is_next_to_undo(label):
        reply["undo"] = True
    elif label and has_history and hou.isUIAvailable() and reply["before"] != reply["after"]:
        reply["undo"] = False


def _is_next_to_undo(label: str) -> bool:
    return label in hou.undos.undoLabels()[:1]


def _roll_back(label: str, run: Run) -> bool:
    """A group that changed nothing leaves no step, and undoing then would take the artist's."""
    if _is_next_to_undo(label):
        hou.undos.performUndo()
        return True
    with hou.undos.disabler():
        for reverse in filter(None, reversed(run.reversals)):
            reverse()
    return None not in run.reversals


@contextmanager
def _no_dialogs() -> Iterator[None]:
    """A modal dialog would hold the main thread until someone clicked, so it raises instead."""

    def refuse(*_: object, **__: object) -> None:
        raise RuntimeError("a tool cannot open a dialog")

    names = [it for it in _MODAL if hasattr(hou.ui, it)] if hou.isUIAvailable() else []
    own = {name: vars(hou.ui)[name] for name in names if name in vars(hou.ui)}
    for name in names:
        setattr(hou.ui, name, refuse)
    try:
        yield
    finally:
        for name in names:
            if name in own:
                setattr(hou.ui, name, own[name])
            else:
                delattr(hou.ui, name)


def described(error: BaseException) -> dict[str, Any]:
    """An error as the runtime takes it."""
    if isinstance(error, Reported):
        return error.fields
    message = error.instanceMessage() if isinstance(error, hou.Error) else str(error)
    # Our own frames tell a model nothing; those of the code that it gave us do.
    frames = [it for it in traceback.extract_tb(error.__traceback__) if it.filename[:1] == "<"]
    trace = "".join(traceback.format_list(frames))
    return {"type": type(error).__name__, "message": message, "traceback": trace}


def to_json(reply: dict[str, Any]) -> str:
    """A reply as JSON. What that cannot hold, such as NaN or a `hou` object, goes as its text."""
    try:
        return json.dumps(reply, default=str, allow_nan=False)
    except ValueError:
        return json.dumps(json.loads(json.dumps(reply, default=str), parse_constant=str))
