"""Primitives that edit networks. Each notes how to take its edit back."""

from __future__ import annotations

from functools import partial
from typing import Any

import hou

from cortexel.houdini.host.reads import FLAGS, parm_fields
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

_REPORTED = ("value", "raw", "token", "expression", "keys")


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
    """Give `node` the values in `parms`. Code is refused unless `code` is true.

    `report` names one of them, whose old and new values are then the result.
    """
    node = run.node(op["node"])
    parm = parm_of(node, op["report"]) if "report" in op else None
    before = parm_fields(parm) if parm else {}
    _set_parms(run, node, op)
    if not parm:
        return {"node": node.path(), "set": list(op["parms"])}
    result = {"node": node.path(), "parm": op["report"]}
    for age, fields in (("old", before), ("new", parm_fields(parm))):
        result |= {f"{age}_{name}": it for name, it in fields.items() if name in _REPORTED}
    return result


@primitive
def key(run: Run, op: Op) -> dict[str, Any]:
    """Key `parm` of `node` at `value` on `frame`, or else on the present one."""
    node = run.node(op["node"])
    parm = parm_of(node, op["parm"])
    if parm is None:
        raise missing_parm(node, op["parm"])
    parm, *others = components(parm)
    if others:
        names = ", ".join(it.name() for it in (parm, *others))
        raise TypeError(f"{op['parm']} has several parts; key one of {names}")
    kinds = hou.parmTemplateType
    if parm.parmTemplate().type() not in (kinds.Float, kinds.Int, kinds.Toggle, kinds.Menu):
        raise TypeError(f"{parm.name()} holds no number, so it cannot be keyed at one")
    keys, keyframe = parm.keyframes(), hou.Keyframe()
    earlier = None if keys else parm.eval()
    keyframe.setFrame(op.get("frame", hou.frame()))
    keyframe.setValue(op["value"])
    parm.setKeyframe(keyframe)
    run.reversals.append(partial(restore, parm, earlier, keys))
    keyed = {"frame": keyframe.frame(), "value": op["value"], "key_count": len(parm.keyframes())}
    return {"node": node.path(), "parm": op["parm"], **keyed}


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
def connect(run: Run, op: Op) -> dict[str, Any] | None:
    """Wire `output` (0) of `source` to `input` (0) of `target`. With no source, cut that wire."""
    target, index = run.node(op["target"]), op.get("input", 0)
    source = run.node(op["source"]) if "source" in op else None
    output = op.get("output", 0)
    # Ports may go by name, since their order changes with the version of a shader or image node.
    if isinstance(index, str):
        index = _port("input", index, target, target.inputNames())
    if source and isinstance(output, str):
        output = _port("output", output, source, source.outputNames())
    earlier = [it for it in target.inputConnections() if it.inputIndex() == index]
    before = (earlier[0].inputNode(), earlier[0].outputIndex()) if earlier else (None, 0)
    if source == target:
        raise ValueError(f"{target.path()} cannot feed itself")
    if source and source.parent() != target.parent():
        raise ValueError(f"{source.path()} and {target.path()} are not in the same network")
    try:
        target.setInput(index, source, output)
    except hou.InvalidInput:
        ports = f"{target.path()} has no input {index}, or its source no output {output}"
        raise ValueError(f"{ports}; both count from 0") from None
    run.reversals.append(lambda: target.setInput(index, *before))
    if op["target"].startswith("@"):
        target.moveToGoodPosition(move_inputs=False, move_outputs=False, move_unconnected=False)
    if not op.get("report"):
        return None
    replaced = before[0].path() if before[0] else None
    return {"source": op["source"], "target": target.path(), "input": index, "replaced": replaced}


def _port(kind: str, name: str, node: hou.OpNode, names: tuple[str, ...]) -> int:
    if name not in names:
        raise Missing(kind, name, node.path(), names)
    return names.index(name)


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
    """Set any of `display`, `render` and `bypass` on `node`.

    `shown` is `display`, and for a SOP `render` too. If `optional`, a node may have no such flag.
    """
    node = run.node(op["node"])
    if "shown" in op and (not op.get("optional") or node.isFlagReadable(FLAGS["display"])):
        names = ["display", "render"] if isinstance(node, hou.SopNode) else ["display"]
        op = op | dict.fromkeys(names, op["shown"])
    siblings = (node.parent() or node).children()
    for name, which in FLAGS.items():
        if name in op:
            # Raising a node's display flag lowers its sibling's.
            raised = [it for it in siblings if it.isGenericFlagSet(which)]
            run.reversals.extend(partial(it.setGenericFlag, which, True) for it in raised)
            run.reversals.append(partial(node.setGenericFlag, which, node in raised))
            node.setGenericFlag(which, op[name])
