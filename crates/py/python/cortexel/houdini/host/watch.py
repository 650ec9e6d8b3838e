"""Measures what a mutation may change, before and after. Nothing is evaluated that would cook."""

from __future__ import annotations

from typing import Any

import hou

from cortexel.houdini.host.reads import flags_of
from cortexel.houdini.host.run import Run, components, parm_of


def snapshot(watched: dict[str, list[str]]) -> dict[str, Any]:
    """The children, wires and flags of these nodes, and the parameters named for each."""

    def state(node: hou.OpNode, names: list[str]) -> list[Any]:
        found = filter(None, (parm_of(node, name) for name in names))
        values = [_channel(it) for parm in found for it in components(parm)]
        return [_links(node), flags_of(node), values]

    nodes = {path: hou.node(path) for path in watched}
    return {
        path: state(node, watched[path]) if isinstance(node, hou.OpNode) else None
        for path, node in nodes.items()
    }


def widen(batch: Run, paths: list[str]) -> None:
    """Add to what a batch measures the nodes that its next step names, as they are now.

    An edit reaches past the parameters that it names, to its network and the nodes below, so those
    are taken as well: a later step may name them, when they are no longer as they were.
    """
    for node in map(hou.node, paths):
        if isinstance(node, hou.OpNode):
            keys = [f"links {it.path()}" for it in (node, node.parent() or node, *node.outputs())]
            for key in (*keys, f"parms {node.path()}"):
                if key not in batch.before and not batch.is_new(key.partition(" ")[2]):
                    batch.before[key] = measure(key)


def measure(key: str) -> Any:
    """One of the things that `widen` took."""
    what, _, path = key.partition(" ")
    node, kinds = hou.node(path), hou.parmTemplateType
    if not isinstance(node, hou.OpNode):
        return None
    if what == "links":
        return _links(node)
    plain = (kinds.Int, kinds.Float, kinds.String, kinds.Toggle, kinds.Menu)
    return [_channel(it) for it in node.parms() if it.parmTemplate().type() in plain]


def _links(node: hou.OpNode) -> list[Any]:
    sources = [source.path() if source else None for source in node.inputs()]
    return [sorted(child.name() for child in node.children()), sources]


def _channel(parm: hou.Parm) -> list[Any]:
    keys = [(key.frame(), key.asCode()) for key in parm.keyframes()]
    return keys or [parm.rawValue()]
