"""Primitives for rendering. Which nodes and parameters matter is data that comes with each."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Any

import hou

from cortexel.houdini.host import lops
from cortexel.houdini.host.run import (
    Missing,
    Op,
    Run,
    components,
    missing_parm,
    parm_of,
    primitive,
    reached,
)
from cortexel.houdini.host.values import refuse_locked, restore


@primitive
def survey(run: Run, op: Op) -> dict[str, Any]:
    """The `rop` named, or else the only one (of `lop`, if given), and the LOPs above it.

    Each of `roles` says which types it is `of`, which parameters it `reads`, and which names its
    `file`, to be expanded at each of `frames`. The first is the ROP's, and names its `source`.
    """
    roles = {kind: role for role in op["roles"] for kind in role["of"]}
    own, frames = op["roles"][0], op.get("frames", [hou.frame()])

    def role_of(node: hou.OpNode) -> Any:
        return roles.get(node.type().nameWithCategory().split("::")[0])

    def source(node: hou.OpNode) -> hou.LopNode | None:
        wired = next(iter(node.inputs()), None)
        path = _value(node, own["source"])
        named = wired if isinstance(wired, hou.LopNode) else path and node.node(path)
        return _shown(run, named.path()) if named else None

    def part(node: hou.OpNode) -> dict[str, Any]:
        role = role_of(node)
        file = node.parm(role["file"]) if "file" in role else None
        return {
            "path": node.path(),
            "role": role["role"],
            "id": node.sessionId(),
            "values": {name: _value(node, parm) for name, parm in role.get("reads", {}).items()},
            "files": [file.evalAsStringAtFrame(it) for it in frames] if file else [],
        }

    if "rop" in op:
        rops = [run.node(op["rop"])]
        if role_of(rops[0]) is not own:
            kind = rops[0].type().nameWithCategory()
            raise TypeError(f"{rops[0].path()} is a {kind}, not a USD Render ROP")
    else:
        near = (it for path in ("/stage", "/out") for it in run.node(path).children())
        rops = [it for it in near if isinstance(it, hou.OpNode) and role_of(it) is own]
    lop = _shown(run, op.get("lop", "/stage"))
    if "lop" in op:
        rops = [it for it in rops if source(it) == lop]
    rop = rops[0] if len(rops) == 1 else None
    lop = source(rop) if rop else lop
    above = list(reached(lop, lambda it: it.inputs())) if lop else []
    shown = _shown(run, (lop.parent() or lop).path()) if rop and lop else None
    used = (it for it in above if not it.isGenericFlagSet(hou.nodeFlag.Bypass))
    return {
        "rop": rop and part(rop),
        "rops": [it.path() for it in rops],
        "lop": lop and lop.path(),
        "chain": [part(it) for it in used if role_of(it)],
        "unseen_display": shown.path() if shown and shown not in above else None,
        "frames": frames,
        "has_ui": hou.isUIAvailable(),
    }


def _shown(run: Run, path: str) -> hou.LopNode | None:
    """The LOP at a path, or the display node of the network there."""
    return lops._lop(run.node(path))


def _value(node: hou.OpNode, name: str) -> Any:
    parm = parm_of(node, name)
    return parm.eval() if parm else None


@primitive
def render(run: Run, op: Op) -> None:
    """Render `frame` of `node`, with `overrides` that are put back and leave no undo step."""
    rop = run.node_of(op["node"], hou.RopNode, "render node")
    if rop.sessionId() != op["session_id"]:
        raise LookupError(f"{rop.path()} is no longer the node that was approved")
    with hou.undos.disabler(), ExitStack() as afterwards:
        for override in op["overrides"]:
            node = run.node(override["node"])
            for name, value in override["parms"].items():
                if parm := parm_of(node, name):
                    values = value if isinstance(value, list) else [value]
                    for single, part in zip(components(parm), values, strict=True):
                        _override(single, part, afterwards)
                elif not override.get("optional"):
                    raise missing_parm(node, name)
        rop.render(frame_range=(op["frame"], op["frame"]), ignore_inputs=True)


def _override(parm: hou.Parm, value: Any, afterwards: ExitStack) -> None:
    keys = parm.keyframes()
    earlier = None if keys else parm.unexpandedString() if isinstance(value, str) else parm.eval()
    if earlier != value:
        refuse_locked(parm)
        afterwards.callback(restore, parm, earlier, keys)
        restore(parm, value, ())


@primitive
def viewport(run: Run, op: Op) -> dict[str, Any]:
    """Write the scene viewer's present frame to `file`, at `size`."""
    if not hou.isUIAvailable():
        raise RuntimeError("hython has no viewport; render a frame instead")
    viewer = hou.ui.paneTabOfType(hou.paneTabType.SceneViewer)
    if not isinstance(viewer, hou.SceneViewer):
        raise Missing("pane", "Scene View", "this desktop", ())
    # A copy, so that the artist's flipbook settings stay as they are.
    settings, (width, height) = viewer.flipbookSettings().stash(), op["size"]
    settings.frameRange((hou.frame(), hou.frame()))
    settings.output(op["file"])
    settings.outputToMPlay(False)
    settings.useResolution(True)
    settings.resolution((width, height))
    viewer.flipbook(viewer.curViewport(), settings)
    return {"frame": hou.frame(), "width": width, "height": height}
