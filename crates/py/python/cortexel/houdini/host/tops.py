"""Primitives for TOP networks. None waits for a cook."""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable
from typing import Any, Protocol, cast

import hou
import pdg

from cortexel.houdini.host.run import Op, Run, components, missing_parm, parm_of, primitive

_PAGE_SECONDS = 0.0002
_MOST_ERRORS = 3
_MOST_ATTRIBUTES = 40
_MOST_VALUES = 16
_MOST_CHARACTERS = 500
_LOG_CHARACTERS = 8000
_STATES = {
    pdg.workItemState.CookedSuccess: "cooked",
    pdg.workItemState.CookedCache: "cooked",
    pdg.workItemState.CookedFail: "failed",
    pdg.workItemState.CookedCancel: "cancelled",
    pdg.workItemState.Cooking: "cooking",
    pdg.workItemState.Scheduled: "scheduled",
    pdg.workItemState.Waiting: "waiting",
}

# Each is given the network that a tool is about to cook, once that has its PDG nodes.
before_cook: list[Callable[[hou.Node], None]] = []


class _WithPdg(Protocol):
    """What a `hou.TopNode` has, and its stubs lack."""

    def getPDGNode(self) -> object: ...
    def getPDGGraphContext(self) -> pdg.GraphContext | None: ...


def pdg_node_of(node: hou.TopNode) -> pdg.Node | None:
    """None for a scheduler, and for a node that has yet to be initialised."""
    found = cast(_WithPdg, node).getPDGNode()
    return found if isinstance(found, pdg.Node) else None


def state_of(item: pdg.WorkItem) -> str:
    """The name by which the tools know an item's state."""
    return _STATES.get(item.state, "uncooked")


def log_of(item: pdg.WorkItem) -> str:
    """The end of a log, with far more than is shown, so that a credential is not cut in two."""
    return item.logMessages[-_LOG_CHARACTERS:]


def _is_a_task(node: hou.Node) -> bool:
    return node.type().category().name() == "Top"


@primitive
def top_nodes(run: Run, op: Op) -> dict[str, Any]:
    """The nodes of the network that `node` is in. With `inside`, or for no TOP, those within it."""
    node = run.node(op["node"])
    is_named = _is_a_task(node) and not op["inside"]
    network = (node.parent() or node) if is_named else node
    category = network.childTypeCategory()

    def described(it: hou.OpNode) -> dict[str, Any]:
        errors = it.errors()[:_MOST_ERRORS] if _is_a_task(it) else ()
        return {
            "path": it.path(),
            "type": it.type().name(),
            "inputs": [source.path() for source in it.inputs() if source],
            "is_scheduler": isinstance(it, hou.TopNode) and it.isScheduler(),
            "is_displayed": it.isGenericFlagSet(hou.nodeFlag.Display),
            "errors": [error[:_MOST_CHARACTERS] for error in errors],
        }

    holds_tops = category is not None and category.name() == "Top"
    # A network of another kind may lie among tasks, and is none.
    kind = hou.TopNode if holds_tops else hou.OpNode
    return {
        "path": network.path(),
        "task": node.path() if is_named else None,
        "holds_tops": holds_tops,
        "nodes": [described(it) for it in network.children() if isinstance(it, kind)],
    }


def _holder(node: hou.Node | None) -> pdg.Node | None:
    """The PDG node with a task's items. A subnet's are those of its output."""
    if not isinstance(node, hou.TopNode):
        return None
    return pdg_node_of(node) or (_holder(node.outputNode()) if node.isNetwork() else None)


def _short(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_short(it) for it in value[:_MOST_VALUES]] + ["…"] * (len(value) > _MOST_VALUES)
    if isinstance(value, int | float):
        return value
    text = str(value)
    return text if len(text) <= _MOST_CHARACTERS else text[:_MOST_CHARACTERS] + "…"


@primitive
def top_items(run: Run, op: Op) -> list[Any]:
    """The ids of `node`'s items. Or, given `ids`, as many of those items as there is time for.

    Each may have `attributes`, `outputs` and its `log`. One that has gone is None.
    """
    holder = _holder(run.node(op["node"]))
    if holder is None:
        return []
    if "ids" not in op:
        return [item.id for item in holder.workItems]

    def described(item: pdg.WorkItem) -> dict[str, Any]:
        fields: dict[str, Any] = {
            "id": item.id,
            "name": item.name,
            "index": item.index,
            "state": state_of(item),
            "frame": item.frame if item.hasFrame else None,
            "cook_time": item.cookDuration,
        }
        if op.get("log"):
            fields["log"] = log_of(item)
        if op.get("outputs"):
            fields["outputs"] = [it.local_path for it in item.outputFiles[:_MOST_VALUES]]
        if op.get("attributes"):
            first = itertools.islice(item.attribValues().items(), _MOST_ATTRIBUTES)
            fields["attributes"] = {name: _short(value) for name, value in first}
        return fields

    graph, end, page = holder.context.graph, time.perf_counter() + _PAGE_SECONDS, []
    for item in map(graph.workItemById, op["ids"]):
        page.append(described(item) if item else None)
        if time.perf_counter() >= end:
            break
    return page


@primitive
def top_act(run: Run, op: Op) -> bool:
    """Cook, generate, cancel, dirty, dirty_failed or look at `nodes`, which share a network.

    It says whether their graph is cooking, or for a cancel whether it was.
    """
    action = op["action"]
    nodes = [run.node_of(path, hou.TopNode, "TOP node") for path in op["nodes"]]
    if not nodes:
        return False
    if action in ("cook", "generate"):
        nodes[0].cookWorkItems(tops_only=True, nodes=nodes)
        for tell in before_cook:
            tell(nodes[0].parent() or nodes[0])
        nodes[0].cookWorkItems(block=False, generate_only=action == "generate", nodes=nodes)
    elif action == "dirty":
        for node in nodes:
            node.dirtyWorkItems(False)
    elif action == "dirty_failed":
        for holder in filter(None, map(_holder, nodes)):
            for item in holder.workItems:
                if item.state == pdg.workItemState.CookedFail:
                    item.dirty(False)
    contexts = (cast(_WithPdg, it).getPDGGraphContext() for it in nodes)
    context = next(filter(None, contexts), None)
    if context is None or not context.cooking:
        return False
    if action == "cancel":
        context.cancelCook()
    return True


@primitive
def channels(run: Run, op: Op) -> list[dict[str, Any]]:
    """The path and raw value of each component of `parm`, or with `#` of each instance."""
    node, name = run.node(op["node"]), op["parm"]
    if "#" in name:
        parms: list[hou.Parm] = []
        while instance := node.parm(name.replace("#", str(len(parms) + 1))):
            parms.append(instance)
    elif found := parm_of(node, name):
        parms = components(found)
    else:
        raise missing_parm(node, name)
    return [{"path": it.path(), "value": it.rawValue()} for it in parms]
