"""What only the main thread can tell of a caller's value: whether Houdini would run it, write a
file for it, or expand a secret into it. The names are data, in `assets/houdini/guards.json`."""

from __future__ import annotations

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import hou

from cortexel import _native
from cortexel.houdini.host.run import Reported, Run

TABLE: dict[str, Any] = json.loads(_native.houdini_assets("guards.json")["guards.json"])
CODE_NAME = re.compile("|".join(TABLE["code"]))
_VARIABLE = re.compile(r"\$\{?(\w+)", re.ASCII)
_COMPUTED_VARIABLE = re.compile(r"\$\{[^}]*\$|\$[$(]")


def _refusal(kind: str, message: str) -> Reported:
    return Reported({"type": kind, "message": message})


def menu_of(parm: hou.Parm) -> tuple[str, ...]:
    """Its tokens, or none if it has no menu, for which Houdini raises."""
    with suppress(hou.OperationFailed):
        return parm.menuItems()
    return ()


def refuse_bad_text(parm: hou.Parm, value: Any) -> None:
    """Raise if `value` would be run there, or has a variable that is not a caller's to read."""
    template = parm.parmTemplate()
    if not value or not isinstance(value, str) or template.type() != hou.parmTemplateType.String:
        return
    # A menu may offer whole scripts, so only a plain word counts as a choice.
    if "editorlang" in template.tags() or (
        CODE_NAME.search(parm.name()) and not (value.isidentifier() and value in menu_of(parm))
    ):
        advice = "use houdini_execute_python or houdini_execute_vex, which ask the artist"
        raise _refusal("CodeRefused", f"Houdini would run the text of {parm.name()}; {advice}")
    refuse_private_variables(value)


def private_variable(text: str) -> str | None:
    """The first variable in `text` that is set, and is neither a known one nor a path on disk."""
    if computed := _COMPUTED_VARIABLE.search(text):
        return computed[0]
    for name in _VARIABLE.findall(text):
        value = None if name in TABLE["variables"] else hou.getenv(name) or os.environ.get(name)
        if value and not _is_a_path(value):
            return f"${name}"
    return None


def _is_a_path(value: str) -> bool:
    """A key may start with a slash too, so a folder of it below the root has to exist."""
    path = Path(value)
    return path.is_absolute() and any(map(os.path.exists, (path, *path.parents)[:-1]))


def refuse_private_variables(text: str) -> None:
    """The expanded text goes back to the caller, in results and in errors."""
    if name := private_variable(text):
        rule = "only Houdini's own variables, such as $HIP, and those that name a folder or file"
        raise _refusal("VariableRefused", f"{name} may hold a secret; {rule} are expanded")


def touch(run: Run, node: hou.OpNode, parm: hou.Parm | None = None) -> None:
    """Note an edit that matters if `node` writes files: to `parm`, or else to the node itself."""
    if run.may_write:
        return
    kind = node.type().nameWithCategory()
    may_be_a_path = parm is None or parm.parmTemplate().type() == hou.parmTemplateType.String
    for row in TABLE["writes"]:
        is_the_mode = parm is not None and parm.name() == row["mode"]
        matters = is_the_mode or (may_be_a_path and not row.get("temporary"))
        if matters and re.fullmatch(row["of"], kind) and (mode := node.parm(row["mode"])):
            run.file_modes.append((mode, row["harmless"]))


def refuse_writers(run: Run) -> None:
    """Raise if a node that was touched would now write when the viewport or a read cooks it."""
    while run.file_modes:
        mode, harmless = run.file_modes.pop()
        # Between two keys, a mode passes through the others.
        if len(mode.keyframes()) > 1 or mode.eval() not in harmless:
            why = f"with this {mode.name()}, {mode.node().path()} writes files whenever it cooks"
            advice = f"set {mode.name()} to {harmless[0]}, or use houdini_execute_python"
            raise _refusal("WriteRefused", f"{why}; {advice}, which asks the artist")
