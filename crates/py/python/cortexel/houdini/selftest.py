"""Tries the plugin in a real Houdini: `hython -m cortexel.houdini.selftest`.

It works in a scratch scene and a temporary store, needs no model, and prints a report to send us.
"""

from __future__ import annotations

import contextlib
import getpass
import io
import os
import platform
import re
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cortexel

try:
    import hou
except ImportError:
    sys.exit("The self-test needs Houdini's own Python: hython -m cortexel.houdini.selftest")

from cortexel.houdini import survey
from cortexel.houdini.host.run import Run
from cortexel.houdini.session import Session

_CALL_SECONDS = 120
_PERCEPTION_SECONDS = 10
_ITEMS = 3
_DECISION = "The hero's rim light stays at 5600 K"


class _Skipped(Exception):
    """A check that this Houdini or the studio's policy rules out."""


def _expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise AssertionError(f"{what} is {found!r}, and should be {wanted!r}")


def _paths() -> list[str]:
    top = hou.node("/obj")
    return [it.path() for it in top.allSubChildren()] if top else []


def _box(parm: str) -> dict[str, Any]:
    steps = [
        ("houdini_create_node", {"parent": "/obj", "type": "geo", "name": "crate"}),
        ("houdini_create_node", {"parent": "/obj/crate", "type": "box", "name": "shape"}),
        ("houdini_set_parm", {"node": "/obj/crate", "parm": parm, "value": 2}),
    ]
    return {"commands": [{"tool": tool, "arguments": arguments} for tool, arguments in steps]}


class _Checks:
    """Each public method is a check, which starts in an empty scene and says what it saw."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def _call(self, tool: str, **arguments: Any) -> Any:
        call = self._session.submit_call(tool, arguments)
        if self._session.runtime and call.state == "awaiting_approval":
            self._session.runtime.approve(call.id)
        try:
            return self._session.wait(call, _CALL_SECONDS)
        except cortexel.ToolError as error:
            policy = self._session.policy
            is_limited = policy and (policy.only_tools is not None or policy.denied_tools)
            if is_limited and error.error_type == "ToolNotRegistered":
                raise _Skipped("the studio's policy leaves out a tool that it needs") from None
            raise

    def nodes(self) -> str:
        self._call("synapse_batch", **_box("ty"))
        _expect("the scene", _paths(), ["/obj/crate", "/obj/crate/shape"])
        _expect("ty", Run().node("/obj/crate").evalParm("ty"), 2)
        return "made a box and moved it"

    def undo(self) -> str:
        self._call("synapse_batch", **_box("ty"))
        if not hou.undos.areEnabled() or not hou.undos.undoLabels():
            raise _Skipped("this hython keeps no undo history")
        hou.undos.performUndo()
        _expect("the scene after one undo", _paths(), [])
        return "three edits were one step"

    def rollback(self) -> str:
        self._call("houdini_create_node", parent="/obj", type="geo", name="earlier")
        try:
            self._call("synapse_batch", **_box("no_such_parameter"))
        except cortexel.ToolError as error:
            _expect("the scene after a failure", _paths(), ["/obj/earlier"])
            _expect("naming the nearest parameters", "nearest" in str(error), True)
            return "a failed batch left nothing, and the edit before it stayed"
        raise AssertionError("a parameter that does not exist was set")

    def usd(self) -> str:
        self._call("houdini_create_usd_prim", prim_path="/ball", prim_type="Sphere")
        where = {"prim_path": "/ball", "attribute_name": "radius"}
        self._call("houdini_set_usd_attribute", value=2.5, **where)
        _expect("the radius", self._call("houdini_get_usd_attribute", **where)["value"], 2.5)
        return "authored a prim and an attribute, and read them from the stage"

    def cook(self) -> str:
        network = self._call("houdini_create_node", parent="/obj", type="topnet")["path"]
        items = {"type": "genericgenerator", "parms": {"itemcount": _ITEMS}}
        node = self._call("houdini_create_node", parent=network, **items)["path"]
        self._call("tops_cook_node", node=node)
        perception, end = self._session.perception, time.monotonic() + _PERCEPTION_SECONDS
        assert perception
        while True:
            seen = [(it["state"], it["done"]) for it in perception.cooks() if it["node"] == node]
            if seen == [("cooked", _ITEMS)] or time.monotonic() > end:
                break
            perception.tick(0.01)
            time.sleep(0.02)
        _expect("the cook as perceived", seen, [("cooked", _ITEMS)])
        return f"cooked {_ITEMS} work items, and perceived each"

    def memory(self) -> str:
        self._call("store", message=_DECISION, type="decision")
        self._session.reopen()
        found = self._call("recall", query="how warm is the rim light?")
        _expect("recalling it", "5600 K" in str(found), True)
        return "a decision was recalled after the store was opened again"

    def templates(self) -> str:
        made, all_of_them = survey.Survey(), survey.templates()
        for name, template in all_of_them.items():
            made.check(name, template)
        if made.faults:
            raise AssertionError("\n".join(["this build lacks what these need", *made.faults]))
        return (
            f"{len(all_of_them)} templates, {made.nodes} nodes and {made.parameters} parameters; "
            f"{made.unchecked} more are on nodes that a caller names, and were not checked"
        )


def _outcome(check: Callable[[], str], scratch: Path) -> tuple[str, str]:
    try:
        hou.hipFile.clear(suppress_save_prompt=True)
        # A TOP cook writes under $HIP.
        hou.hipFile.setName((scratch / "selftest.hip").as_posix())
        return "pass", check()
    except _Skipped as why:
        return "skip", str(why)
    except Exception as error:  # noqa: BLE001
        kind = "" if isinstance(error, AssertionError) else f"{type(error).__name__}: "
        return "FAIL", f"{kind}{error}"


def _outcomes(scratch: Path) -> list[tuple[str, str, str]]:
    session = Session(scratch=str(scratch))
    try:
        if not session.wait_until_open(_CALL_SECONDS):
            return [("start", "FAIL", session.problem or "the store did not open in time")]
        checks, names = _Checks(session), [it for it in vars(_Checks) if it[0] != "_"]
        outcomes = [(name, *_outcome(getattr(checks, name), scratch)) for name in names]
        hou.hipFile.clear(suppress_save_prompt=True)
    finally:
        session.stop()
    warnings = "\n".join(session.warnings)
    return [*outcomes, ("session", "FAIL" if warnings else "pass", warnings or "no warnings")]


def _impersonal(text: str) -> str:
    """Without file paths or the login. A node's path starts with one of Houdini's own roots."""
    known = [str(Path.home()), os.getcwd(), os.environ.get("CORTEXEL_HOUDINI_POLICY", "")]
    # First, since these may hold spaces.
    for folder in sorted((it for it in known if len(it) > 3), key=len, reverse=True):
        text = text.replace(folder, "/_")
    path = r"(?<![\w/])(?:[A-Za-z]:[\\/]|\\\\|/(?!(?:obj|stage|out|mat|tasks|ball)\b))[^\s'\"]+"
    text = re.sub(path, "<path>", text)
    with contextlib.suppress(OSError, KeyError):  # A farm's user may have no name.
        text = re.sub(rf"\b{re.escape(getpass.getuser())}\b", "<user>", text)
    return text


def main() -> int:
    """Run every check, print the report, and return 1 if any failed."""
    if hou.isUIAvailable() or not hou.hipFile.isNewFile() or cortexel.houdini.current():
        print("The self-test clears the scene, so run it in a new hython.", file=sys.stderr)
        return 1
    with (
        tempfile.TemporaryDirectory(prefix="cortexel-", ignore_cleanup_errors=True) as scratch,
        # What the session says there is in the report, with no paths.
        contextlib.redirect_stderr(io.StringIO()),
    ):
        outcomes = _outcomes(Path(scratch))
    system = f"{platform.system()} {platform.machine()}, Python {platform.python_version()}"
    print(f"Cortexel {cortexel.__version__}, Houdini {hou.applicationVersionString()}, {system}")
    for name, verdict, words in outcomes:
        print(f"{verdict}  {name:<10} " + _impersonal(words).replace("\n", "\n" + " " * 19))
    verdicts = [it[1] for it in outcomes]
    counts = [verdicts.count(it) for it in ("pass", "FAIL", "skip")]
    print("{} passed, {} failed, {} skipped".format(*counts))
    return int("FAIL" in verdicts)


if __name__ == "__main__":
    sys.exit(main())
