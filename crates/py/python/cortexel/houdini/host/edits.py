"""Primitives that edit networks. Each notes how to take its edit back."""

from __future__ import annotations

from functools import partial
from typing import Any

import hou

from cortexel.houdini.host.run import (
    Missing,
    Op,
    Run,
    components,
    missing_parm,
    parm_of,
    primitive,
    type_among,
)


@primitive
def create(run: Run, op: Op) -> dict[str, Any]:
    """Make a node of `type` (or the first of a list) in `parent`, with `name` and `parms`.

    With `unlock`, the parent is opened if it is a locked asset. `user_data` is kept on the node.
    """
    parent = run.node(op["parent"])
    if op.get("unlock") and parent.isLockedHDA():
        parent.allowEditingOfContents()
    kind = type_among(parent.childTypeCategory(), op["type"])
    made = parent.createNode(kind.name(), op.get("name"), exact_type_name=True)
    run.reversals.append(made.destroy)
    node = run.node(made.path())
    if "id" in op:
        run.made[op["id"]] = node
    for key, text in op.get("user_data", {}).items():
        node.setUserData(key, text)
    _set_parms(run, node, op)
    node.moveToGoodPosition(move_inputs=False, move_outputs=False, move_unconnected=False)
    return {"path": node.path(), "name": node.name(), "type": kind.name()}


@primitive
def set_(run: Run, op: Op) -> dict[str, Any]:
    """Give `node` the values in `parms`. Code is refused unless `code` is true."""
    node = run.node(op["node"])
    _set_parms(run, node, op)
    return {"node": node.path(), "set": list(op["parms"])}


def _set_parms(run: Run, node: hou.OpNode, op: Op) -> None:
    waiting = dict(op.get("parms", {}))
    # Setting a count of instances makes the parameters that the next round finds.
    while waiting:
        found = {name: parm for name in waiting if (parm := parm_of(node, name))}
        if not found:
            raise missing_parm(node, next(iter(waiting)))
        for name, parm in found.items():
            value, parms = waiting.pop(name), components(parm)
            values = value if isinstance(value, list) else [value]
            if len(values) != len(parms):
                raise ValueError(f"{name} takes {len(parms)} value(s), not {len(values)}")
            for single, part in zip(parms, values, strict=True):
                _set(run, single, part, bool(op.get("code")))


def _set(run: Run, parm: hou.Parm, value: Any, may_be_code: bool) -> None:
    template = parm.parmTemplate()
    if isinstance(value, dict) and "path_of" in value:
        value = value.get("prefix", "") + run.node(value["path_of"]).path()
    if template.type() == hou.parmTemplateType.Button:
        raise TypeError(f"{parm.name()} is a button, and has no value")
    if value and not may_be_code and "editorlang" in template.tags():
        raise PermissionError(f"{parm.name()} holds code; use a tool that asks the artist")
    is_text = template.type() == hou.parmTemplateType.String
    if isinstance(value, str) and not is_text:
        is_menu = template.type() in (hou.parmTemplateType.Menu, hou.parmTemplateType.Int)
        tokens = parm.menuItems() if is_menu else ()
        if not tokens:
            raise TypeError(f"{parm.name()} takes a number, not text")
        if value not in tokens:
            raise Missing("choice", value, parm.path(), tokens)
    keys = parm.keyframes()
    earlier = None if keys else parm.unexpandedString() if is_text else parm.eval()
    # Otherwise a channel reference would pass the value on to a node that was not named.
    parm.set(value, follow_parm_reference=False)
    run.reversals.append(partial(restore, parm, earlier, keys))


def restore(parm: hou.Parm, value: Any, keys: Any) -> None:
    """Give a parameter back its keyframes, or with none its value."""
    parm.deleteAllKeyframes()
    if keys:
        parm.setKeyframes(keys)
    else:
        parm.set(value)


@primitive
def connect(run: Run, op: Op) -> None:
    """Wire `output` (0) of `source` to `input` (0) of `target`. With no source, cut that wire."""
    target, index = run.node(op["target"]), op.get("input", 0)
    source = run.node(op["source"]) if "source" in op else None
    earlier = [it for it in target.inputConnections() if it.inputIndex() == index]
    before = (earlier[0].inputNode(), earlier[0].outputIndex()) if earlier else (None, 0)
    target.setInput(index, source, op.get("output", 0))
    run.reversals.append(lambda: target.setInput(index, *before))
    if op["target"].startswith("@"):
        target.moveToGoodPosition(move_inputs=False, move_outputs=False, move_unconnected=False)


@primitive
def delete(run: Run, op: Op) -> dict[str, Any]:
    """Destroy `node`."""
    node = run.node(op["node"])
    path = node.path()
    node.destroy()
    run.reversals.append(None)
    return {"deleted": path}


@primitive
def flag(run: Run, op: Op) -> None:
    """Set any of `display`, `render` and `bypass` on `node`."""
    node = run.node(op["node"])
    flags = {
        "display": hou.nodeFlag.Display,
        "render": hou.nodeFlag.Render,
        "bypass": hou.nodeFlag.Bypass,
    }
    siblings = (node.parent() or node).children()
    for name, which in flags.items():
        if name in op:
            # Raising a node's display flag lowers its sibling's.
            raised = [it for it in siblings if it.isGenericFlagSet(which)]
            run.reversals.extend(partial(it.setGenericFlag, which, True) for it in raised)
            run.reversals.append(partial(node.setGenericFlag, which, node in raised))
            node.setGenericFlag(which, op[name])
