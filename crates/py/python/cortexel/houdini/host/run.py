"""One job's run of primitives, and how they find what they name."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import hou

Op = dict[str, Any]
_Node = TypeVar("_Node", bound="hou.Node")
PRIMITIVES: dict[str, Callable[[Run, Op], Any]] = {}


def primitive(function: Callable[[Run, Op], Any]) -> Callable[[Run, Op], Any]:
    """Register a primitive under its function's name, less any trailing underscore."""
    PRIMITIVES[function.__name__.rstrip("_")] = function
    return function


class Reported(Exception):
    """An error that is already in the form in which the runtime takes it."""

    def __init__(self, fields: dict[str, Any]) -> None:
        super().__init__(fields)
        self.fields = fields


class Missing(Reported):
    """A name that Houdini does not have, with those that it has. The runtime finds the nearest."""

    def __init__(self, kind: str, name: str, place: str, known: Iterable[str]) -> None:
        super().__init__({"kind": kind, "name": name, "place": place, "known": list(known)})


class Run:
    """What the primitives of one job share."""

    def __init__(self, may_write: bool = False) -> None:
        self.made: dict[str, hou.Node] = {}
        # The paths of the nodes that it made or renamed.
        self.new_paths: set[str] = set()
        self.is_kept = False
        # Whether the artist was asked. If not, the modes to check, each with its harmless values.
        self.may_write, self.file_modes = may_write, list[tuple[hou.Parm, list[int]]]()
        # What it changed that the caller did not name.
        self.notes: list[str] = []
        # For a batch, the state of what its steps named, from before they did.
        self.before: dict[str, Any] = {}
        # How to take each edit back, for a Houdini with no undo history. None is one that cannot be.
        self.reversals: list[Callable[[], object] | None] = []
        # How to put back what undo does not reach, such as files, once the scene is rolled back.
        self.beyond_undo: list[Callable[[], object]] = []
        # What to do after a mutation, however it went.
        self.at_the_end: list[Callable[[], object]] = []

    def is_new(self, path: str) -> bool:
        """Whether a node, or one that it is inside, is among `new_paths`."""
        return bool(path) and (path in self.new_paths or self.is_new(path.rpartition("/")[0]))

    def node(self, path: str) -> hou.OpNode:
        """The node at a path, or the one that "@id" or "@id/child" names."""
        return self.node_of(path, hou.OpNode, "node")

    def node_of(self, path: str, kind: type[_Node], what: str) -> _Node:
        """Like `node`, for one that must be of a class such as `hou.LopNode`."""
        name, slash, inner = path[1:].partition("/")
        if path.startswith("@") and name in self.made:
            path = self.made[name].path() + slash + inner
        found = hou.node(path) if path.startswith("/") else None
        if found is None:
            raise Missing("node", path, "", _near(path))
        if not isinstance(found, kind):
            raise TypeError(f"{found.path()} is a {found.type().nameWithCategory()}, not a {what}")
        return found


def _near(path: str) -> list[str]:
    """The paths under the deepest part of `path` that exists, two levels down."""
    above = hou.node("/")
    for name in filter(None, path.split("/")):
        if above is None or above.node(name) is None:
            break
        above = above.node(name)
    children = above.children() if above else ()
    return [it.path() for child in children for it in (child, *child.children()[:200])]


def reached(node: hou.Node, step: Callable[[hou.Node], Iterable[Any]]) -> Iterator[hou.OpNode]:
    """A node and all that `step` leads to from it, such as its inputs and theirs, nearest first."""
    waiting, seen = [node], {node.path()}
    for at in waiting:
        if isinstance(at, hou.OpNode):
            yield at
        for following in step(at):
            if isinstance(following, hou.OpNode) and following.path() not in seen:
                seen.add(following.path())
                waiting.append(following)


def parm_of(node: hou.OpNode, name: str) -> hou.Parm | hou.ParmTuple | None:
    """A parameter or a tuple of them. A USD name such as inputs:intensity is encoded."""
    encoded = hou.text.encodeParm(name) if ":" in name else name
    # A path would reach another node's.
    if "/" in encoded:
        return None
    return node.parm(encoded) or node.parmTuple(encoded)


def missing_parm(node: hou.OpNode, name: str) -> Missing:
    """The error for a parameter that `node` does not have."""
    names = {it.name() for it in node.parms()} | {it.name() for it in node.parmTuples()}
    known = sorted(hou.text.decodeParm(it) if it.startswith("xn__") else it for it in names)
    return Missing("parameter", name, node.path(), known)


def components(parm: hou.Parm | hou.ParmTuple) -> list[hou.Parm]:
    """The single parameters of either."""
    return [parm] if isinstance(parm, hou.Parm) else [parm[at] for at in range(len(parm))]


def type_among(category: hou.NodeTypeCategory | None, names: str | list[str]) -> hou.NodeType:
    """The first of `names` that this build has, in the version that a new node would get."""
    wanted = [names] if isinstance(names, str) else names
    if category is None:
        raise TypeError("that node is not a network, so it cannot hold others")
    for name in wanted:
        found = category.nodeType(name)
        newest = None if "::" in name else hou.preferredNodeType(f"{category.name()}/{name}")
        if chosen := newest or found:
            return chosen
    raise Missing("node type", wanted[0], f"{category.name()} networks", category.nodeTypes())
