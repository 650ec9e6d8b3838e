"""Primitives that edit networks. Each notes how to take its edit back."""

from __future__ import annotations

from functools import partial
from typing import Any

import hou

from cortexel.houdini.host import guards, values
from cortexel.houdini.host.reads import FLAGS, flags_of, parm_fields
from cortexel.houdini.host.run import (
    Missing,
    Op,
    Run,
    components,
    missing_parm,
    parm_of,
    primitive,
    reached,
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
    run.new_paths.add(node.path())
    guards.touch(run, node)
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

    `report` names one of them, whose old and new values are then the result. The artist's keys or
    expression are replaced only with `replace_animation`.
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
    values.refuse_locked(parm)
    if values.expression_of(parm):
        advice = "first give it a value, by houdini_set_parm with replace_animation"
        raise PermissionError(f"{parm.path()} has {values.animation(parm)}; {advice}")
    keys, keyframe = parm.keyframes(), hou.Keyframe()
    earlier = None if keys else parm.eval()
    keyframe.setFrame(op.get("frame", hou.frame()))
    keyframe.setValue(op["value"])
    parm.setKeyframe(keyframe)
    run.reversals.append(partial(values.restore, parm, earlier, keys))
    guards.touch(run, node, parm)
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
            parts = value if isinstance(value, list) else [value]
            if len(parts) != len(parms):
                raise ValueError(f"{name} takes {len(parms)} value(s), not {len(parts)}")
            for single, part in zip(parms, parts, strict=True):
                values.assign(run, single, part, op)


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
    if source and source in reached(target, lambda it: it.outputs()):
        through = "" if source == target else f" through {source.path()}"
        raise ValueError(f"{target.path()} cannot feed itself{through}")
    if not source and not earlier:
        raise LookupError(f"no wire goes into input {index} of {target.path()}; they count from 0")
    if source and source.parent() != target.parent():
        raise ValueError(f"{source.path()} and {target.path()} are not in the same network")
    try:
        target.setInput(index, source, output)
    except hou.InvalidInput:
        ports = f"{target.path()} has no input {index}, or its source no output {output}"
        raise ValueError(f"{ports}; both count from 0") from None
    run.reversals.append(lambda: target.setInput(index, *before))
    guards.touch(run, target)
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
def rename(run: Run, op: Op) -> dict[str, Any]:
    """Give `node` its `name`, if there is one, and say how it now stands."""
    node = run.node(op["node"])
    if (name := op.get("name", node.name())) != node.name():
        if (node.parent() or node).node(name):
            raise ValueError(f"a node beside {node.path()} is already called {name}")
        earlier = node.name()
        node.setName(name)
        run.reversals.append(partial(node.setName, earlier))
        run.new_paths.add(node.path())
        # Its name is in its paths, as $OS.
        guards.touch(run, node)
    inputs = [it.path() if it else None for it in node.inputs()]
    return {"path": node.path(), "flags": flags_of(node), "inputs": inputs}


@primitive
def timeline(run: Run, op: Op) -> dict[str, Any]:
    """Set the scene's `range`, and go to `frame`. Neither is an undo step."""
    old = {"old_frame": hou.frame(), "old_frame_range": list(hou.playbar.frameRange())}
    if "range" in op:
        hou.playbar.setFrameRange(*op["range"])
        if hou.isUIAvailable():
            hou.playbar.setPlaybackRange(*op["range"])
    if "frame" in op:
        hou.setFrame(op["frame"])
    return {**old, "frame": hou.frame(), "frame_range": list(hou.playbar.frameRange())}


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
            if not node.isFlagReadable(which):
                raise TypeError(f"{node.path()} has no {name} flag")
            # Raising a node's display flag lowers its sibling's.
            raised = [it for it in siblings if it.isGenericFlagSet(which)]
            run.reversals.extend(partial(it.setGenericFlag, which, True) for it in raised)
            run.reversals.append(partial(node.setGenericFlag, which, node in raised))
            node.setGenericFlag(which, op[name])
    if op.get("bypass") is False:
        guards.touch(run, node)
