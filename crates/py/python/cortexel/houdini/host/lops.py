"""Primitives for Solaris: reading a stage, putting a node into a chain, and proving that it cooks."""

from __future__ import annotations

from typing import Any

import hou

from cortexel.houdini.host import prims
from cortexel.houdini.host.edits import connect, flag
from cortexel.houdini.host.run import Op, Run, primitive, reached

_MOST_LISTED = 10


class CompositionError(Exception):
    """A LOP does not cook, or its stage lacks what an edit was to put there."""


@primitive
def stage(run: Run, op: Op) -> dict[str, Any]:
    """Read the stage of `node`: a LOP, or a network (/stage), which stands for its display node.

    With `locate`, give only that `node` (null in an empty network), its `network`, and the nodes
    on the way from there to the display node that are `broken`.
    With `modified`, give the `paths` of the prims that it changes.
    Otherwise `prims.read` says what may be asked; a Houdini prim `pattern` may stand for its `paths`.
    """
    named = run.node(op.get("node", "/stage"))
    if op.get("modified"):
        lop = named if isinstance(named, hou.LopNode) and named.stage() is not None else None
        paths = lop.lastModifiedPrims() if lop else ()
        return {"paths": [str(it) for it in paths[:50]], "truncated": len(paths) > 50}
    node, network = _lop(named), named.parent() if isinstance(named, hou.LopNode) else named
    found = {"node": node and node.path(), "network": network and network.path()}
    if op.get("locate"):
        below = _from(node)[0] if node else ()
        return {**found, "broken": [it.path() for it in below if it.stage() is None]}
    if node is None:
        raise LookupError(f"{named.path()} has no display node, so there is no stage yet")
    composed = _cooked(node)
    if "pattern" in op:
        op = {**op, "paths": _matching(node, op["pattern"])}
    return {**found, **prims.read(composed, op, hou.frame())}


@primitive
def splice(run: Run, op: Op) -> None:
    """Make what `source` fed take `node` instead, and hand on its display flag."""
    source, node = run.node(op["source"]), run.node(op["node"])
    wires = [
        (it.outputNode(), it.inputIndex(), it.outputIndex()) for it in source.outputConnections()
    ]
    for target, index, output in wires:
        if target and output == 0:
            connect(run, {"source": node.path(), "target": target.path(), "input": index})
    if source.isGenericFlagSet(hou.nodeFlag.Display):
        flag(run, {"node": node.path(), "display": True})


@primitive
def composes(run: Run, op: Op) -> dict[str, Any]:
    """Raise unless `node` cooks, and the way to the display node but for the `broken`.

    Other branches may take minutes to cook, so they are only listed, as `unchecked_nodes`.
    Each of `expect` is a `path` or a `pattern`, with fields that `stage` must give for its prims.
    """
    node = run.node_of(op["node"], hou.LopNode, "LOP")
    shown, others = _from(node)
    for below in shown:
        if below.path() not in op.get("broken", ()):
            _cooked(below)
    composed, confirmed = _cooked(node), 0
    unchecked = 0
    for wanted in op.get("expect", ()):
        fields = {name: it for name, it in wanted.items() if name not in ("path", "pattern")}
        paths = [wanted["path"]] if "path" in wanted else _matching(node, wanted["pattern"])
        if not paths:
            raise CompositionError(f"no prim matches {wanted['pattern']}")
        unchecked += len(paths[prims.MOST_PRIMS :])
        for path in paths[: prims.MOST_PRIMS]:
            if fault := prims.fault(composed, path, fields):
                raise CompositionError(fault)
            confirmed += 1
    counts = {"confirmed_prims": confirmed, "unchecked_prims": unchecked}
    listed = [it.path() for it in others[:_MOST_LISTED]]
    return {
        "composes": True,
        "node": node.path(),
        **{name: it for name, it in counts.items() if it},
        **({"unchecked_nodes": listed, "unchecked_node_count": len(others)} if others else {}),
    }


def _lop(named: hou.OpNode) -> hou.LopNode | None:
    if isinstance(named, hou.LopNode):
        return named
    holds = named.childTypeCategory()
    if holds is None or holds.name() != "Lop":
        raise TypeError(f"{named.path()} is neither a LOP nor a network of them, such as /stage")
    return _displayed(named)


def _displayed(network: hou.Node) -> hou.LopNode | None:
    lops = (it for it in network.children() if isinstance(it, hou.LopNode))
    return next((it for it in lops if it.isGenericFlagSet(hou.nodeFlag.Display)), None)


def _from(node: hou.LopNode) -> tuple[list[hou.LopNode], list[hou.LopNode]]:
    """A node with the LOPs below it that the display node needs, and the others below it.

    A ROP among them is no LOP, so none is run.
    """
    shown = _displayed(node.parent() or node)
    needed = {node.path(), *(it.path() for it in reached(shown or node, lambda it: it.inputs()))}
    below = [it for it in reached(node, lambda it: it.outputs()) if isinstance(it, hou.LopNode)]
    others = [it for it in below if it.path() not in needed]
    return [it for it in below if it.path() in needed], others


def _cooked(node: hou.LopNode) -> Any:
    composed = node.stage()
    if composed is not None and not node.errors():
        return composed
    # Those below a fault only say that their input failed.
    cause: hou.OpNode = node
    while above := [it for it in cause.inputs() if isinstance(it, hou.OpNode) and it.errors()]:
        cause = above[0]
    raise CompositionError(f"{cause.path()} does not cook: {' '.join(cause.errors())[-1000:]}")


def _matching(node: hou.LopNode, pattern: str) -> list[Any]:
    rule = hou.LopSelectionRule()
    rule.setPathPattern(pattern)
    return list(rule.expandedPaths(node))
