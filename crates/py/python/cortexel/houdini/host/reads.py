"""Primitives that read the scene and its nodes."""

from __future__ import annotations

from collections import deque
from contextlib import suppress
from typing import Any

import hou

from cortexel.houdini.host import guards
from cortexel.houdini.host.run import (
    Op,
    Reported,
    Run,
    components,
    missing_parm,
    parm_of,
    primitive,
    type_among,
)

FLAGS = {
    "display": hou.nodeFlag.Display,
    "render": hou.nodeFlag.Render,
    "bypass": hou.nodeFlag.Bypass,
}
_MOST_NODES = 500
_MOST_ATTRIBUTES = 100
_MOST_ERROR = 4000


@primitive
def scene(run: Run, op: Op) -> dict[str, Any]:
    """The file, the time, and the folders that the scene's variables name."""
    start, end = hou.playbar.frameRange()
    return {
        "hip_file": hou.hipFile.basename(),
        "hip_path": hou.hipFile.path(),
        "is_new_file": hou.hipFile.isNewFile(),
        "frame": hou.frame(),
        "fps": hou.fps(),
        "frame_range": [start, end],
        "houdini": hou.applicationVersionString(),
        "has_ui": hou.isUIAvailable(),
        "variables": {name: hou.getenv(name) for name in ("HIP", "HIPNAME", "JOB")},
    }


@primitive
def look_up(run: Run, op: Op) -> None:
    """Raise unless `node` exists, has one of `any_parm`, and can hold `types`, one in another.

    `values` are those that are to be set, which must not be code.
    """
    node = run.node(op["node"])
    names = op.get("any_parm", [])
    if names and not any(parm_of(node, name) for name in names):
        raise missing_parm(node, names[0])
    for name, value in (op.get("values") or {}).items():
        parts = value if isinstance(value, list) else [value]
        found = parm_of(node, name)
        for parm, part in zip(components(found) if found else (), parts, strict=False):
            guards.refuse_bad_text(parm, part)
    category: hou.NodeTypeCategory | None = node.childTypeCategory()
    for names in op.get("types", ()):
        category = type_among(category, names).childTypeCategory()


@primitive
def describe(run: Run, op: Op) -> dict[str, Any]:
    """`node`: its path, name, type, category, holds, inputs, outputs, flags, errors and so on.

    `cook` cooks it first, and a failure is then among its `errors`. `must_cook` raises it instead.
    `geometry` adds that of a SOP, which cooks it. `user_data` lists keys to read.
    `parms` is "changed", "all" or a list of names; one that the node lacks is an error, unless
    `optional` or `depth` is given. Each has a `value`, and may have `raw`, `expression`, `keys`,
    `token` and `is_code`. `depth` nests `children`, the shallowest `limit` (500) nodes of them, and
    stays out of locked assets below `node`. A node with fewer than its `child_count` was cut.
    """
    node = run.node(op["node"])
    failure = cook(node) if op.get("cook") or op.get("must_cook") else None
    top = _described(node, op)
    if failure and not top["errors"]:
        top["errors"] = [failure]
    if top["errors"] and op.get("must_cook"):
        raise Reported({"type": "CookError", "message": "\n".join(top["errors"])[:_MOST_ERROR]})
    if op.get("geometry") and isinstance(node, hou.SopNode):
        top["geometry"] = _geometry(node)
        top["errors"], top["warnings"] = list(node.errors()), list(node.warnings())
    room, waiting = op.get("limit", _MOST_NODES), deque([(node, top, op.get("depth", 0))])
    while waiting:
        parent, fields, depth = waiting.popleft()
        if depth > 0 and fields["child_count"] and (parent is node or not fields["is_locked"]):
            children = [it for it in parent.children()[:room] if isinstance(it, hou.OpNode)]
            room -= len(children)
            fields["children"] = [_described(it, op) for it in children]
            pairs = zip(children, fields["children"], strict=True)
            waiting.extend((child, its, depth - 1) for child, its in pairs)
    return top


@primitive
def selection(run: Run, op: Op) -> dict[str, Any]:
    """The selected nodes, and those up to `upstream` wires before them: `limit` in all."""
    selected = [it for it in hou.selectedNodes() if isinstance(it, hou.OpNode)]
    found = {it.path(): it for it in selected}
    latest = selected
    for _ in range(op.get("upstream", 0)):
        inputs = (it for node in latest for it in node.inputs() if isinstance(it, hou.OpNode))
        new = {it.path(): it for it in inputs if it.path() not in found}
        found, latest = found | new, list(new.values())
    nodes, count = [_described(it, op) for it in list(found.values())[: op["limit"]]], len(selected)
    is_cut = len(nodes) < len(found)
    return {"count": count, "nodes": nodes[:count], "upstream": nodes[count:], "truncated": is_cut}


def _geometry(node: hou.SopNode) -> dict[str, Any] | None:
    geometry = node.geometry()
    if geometry is None:
        return None
    box = geometry.boundingBox()
    owners = {
        "point": geometry.pointAttribs(),
        "primitive": geometry.primAttribs(),
        "vertex": geometry.vertexAttribs(),
        "detail": geometry.globalAttribs(),
    }
    return {
        "points": geometry.pointCount(),
        "primitives": geometry.primCount(),
        "bounds": [[corner[at] for at in range(3)] for corner in (box.minvec(), box.maxvec())],
        "attribute_count": sum(map(len, owners.values())),
        "attribute_sizes": {
            owner: {it.name(): it.size() for it in attributes[:_MOST_ATTRIBUTES]}
            for owner, attributes in owners.items()
        },
    }


def cook(node: hou.OpNode) -> str | None:
    """Cook a node, and say why if that fails."""
    try:
        node.cook()
    except hou.OperationFailed as error:
        return error.instanceMessage()
    return None


def flags_of(node: hou.OpNode) -> dict[str, bool]:
    """Those that it has."""
    return {
        name: node.isGenericFlagSet(it) for name, it in FLAGS.items() if node.isFlagReadable(it)
    }


def _described(node: hou.OpNode, op: Op) -> dict[str, Any]:
    holds = node.childTypeCategory()
    fields: dict[str, Any] = {
        "path": node.path(),
        "name": node.name(),
        "type": node.type().name(),
        "category": node.type().category().name(),
        "holds": holds.name() if holds else None,
        "child_count": len(node.children()),
        "is_locked": node.isLockedHDA(),
        "inputs": [it.path() if it else None for it in node.inputs()],
        "outputs": [it.path() for it in node.outputs()],
        "flags": flags_of(node),
        "errors": list(node.errors()),
        "warnings": list(node.warnings()),
        "comment": node.comment(),
    }
    if "user_data" in op:
        fields["user_data"] = {key: node.userData(key) for key in op["user_data"]}
    if op.get("parms", "none") != "none":
        fields["parms"] = {name: parm_fields(it) for name, it in _chosen_parms(node, op).items()}
    return fields


def _chosen_parms(node: hou.OpNode, op: Op) -> dict[str, hou.Parm | hou.ParmTuple]:
    wanted, kinds = op["parms"], hou.parmTemplateType
    if isinstance(wanted, list):
        found = {name: parm for name in wanted if (parm := parm_of(node, name))}
        absent = [name for name in wanted if name not in found]
        if absent and not (op.get("optional") or op.get("depth")):
            raise missing_parm(node, absent[0])
        return found
    valueless = (kinds.Button, kinds.Data, kinds.FolderSet, kinds.Label, kinds.Separator)
    return {
        hou.text.decodeParm(it.name()) if it.name().startswith("xn__") else it.name(): it
        for it in node.parmTuples()
        if (wanted == "all" or not it.isAtDefault()) and it.parmTemplate().type() not in valueless
    }


def parm_fields(parm: hou.Parm | hou.ParmTuple) -> dict[str, Any]:
    """What a parameter holds. For a tuple, each field is a list with an item for each part."""
    parts = [_part_fields(it) for it in components(parm)]
    names = {name for part in parts for name in part}
    fields = parts[0] if len(parts) == 1 else {it: [p.get(it) for p in parts] for it in names}
    template = parm.parmTemplate()
    traits = {"is_code": "editorlang" in template.tags(), "is_spare": parm.isSpare()}
    return {"label": template.label(), **fields, **{name: it for name, it in traits.items() if it}}


def _part_fields(parm: hou.Parm) -> dict[str, Any]:
    fields: dict[str, Any] = {"value": None}
    kind = parm.parmTemplate().type()
    # A broken expression is among the node's errors, and must not hide the other parameters.
    with suppress(hou.Error, TypeError):
        fields["value"] = parm.eval()
        if kind == hou.parmTemplateType.Menu:
            fields["token"] = parm.evalAsString()
    if keys := parm.keyframes():
        fields["keys"] = [it.frame() for it in keys]
        with suppress(hou.OperationFailed):
            fields["expression"] = parm.expression()
    elif kind == hou.parmTemplateType.String:
        fields["raw"] = parm.unexpandedString()
        if guards.private_variable(fields["raw"]):
            fields["value"] = fields["raw"]
    return fields


@primitive
def expand(run: Run, op: Op) -> list[str]:
    """`text` with its variables expanded, at each of `frames` or else at the present one."""
    if "`" in op["text"]:
        raise PermissionError("Houdini would run the text between backticks; leave them out")
    guards.refuse_private_variables(op["text"])
    return [hou.text.expandStringAtFrame(op["text"], it) for it in op.get("frames", [hou.frame()])]
