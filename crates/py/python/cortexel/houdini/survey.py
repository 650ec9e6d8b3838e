"""Checks the node types, parameters and menu tokens in our templates against this Houdini."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import hou

from cortexel import _native
from cortexel.houdini.host.run import Missing, Op, Run, components, parm_of, type_among

# A network of each category: where it is, and the type to make there, if any.
_NETWORKS = {
    "Object": ("/obj", None),
    "Lop": ("/stage", None),
    "Driver": ("/out", None),
    "Vop": ("/mat", None),
    "Sop": ("/obj", "geo"),
    "Top": ("/obj", "topnet"),
    "Cop": ("/obj", "copnet"),
    "Cop2": ("/obj", "cop2net"),
}
# Where a template's nodes go when its caller names the parent, by the start of its name.
_HOMES = {"cops": ["Cop"], "tops": ["Top"], "usd": ["Lop"], "render": ["Lop"]}
_MOST_NESTING = 3


def templates() -> dict[str, Any]:
    """Every graph that is kept as data, by the name of its file or tool."""
    found = {
        name.removeprefix("templates/").removesuffix(".json"): json.loads(text)
        for name, text in _native.houdini_assets("templates").items()
    }
    for text in _native.houdini_assets("tools").values():
        found |= {it["name"]: it["template"] for it in json.loads(text) if "template" in it}
    return found


class Survey:
    """Makes each template's nodes in the open scene, and cooks none. Clear the scene afterwards."""

    def __init__(self) -> None:
        self.faults: list[str] = []
        self.nodes = self.parameters = 0
        # Those of a node whose type only a caller knows.
        self.unchecked = 0
        self._networks: dict[str, hou.OpNode] = {}

    def check(self, name: str, template: Any) -> None:
        """Add what this build lacks to `faults`."""
        run, homes = Run(), _HOMES.get(name.partition("_")[0], list(_NETWORKS))
        for op in primitives_in(template):
            try:
                faults = self._faults_of(run, op, homes)
            except Missing as error:
                faults = ["no {kind} {name} in {place}".format(**error.fields)]
            except (hou.Error, TypeError) as error:
                faults = [f"{op.get('type', op.get('of'))}: {error}"]
            self.faults += [f"{name}: {it}" for it in faults if f"{name}: {it}" not in self.faults]

    def _faults_of(self, run: Run, op: Op, homes: list[str]) -> list[str]:
        if op.get("op") == "create":
            faults = [self._create(run, op, kind, homes) for kind in values_of(op["type"])]
            return [it for some in faults for it in some]
        if "of" in op:
            nodes = [node for name in op["of"] if (node := self._one_of(*name.split("/", 1)))]
            if not nodes:
                return [f"none of the node types {', '.join(op['of'])}"]
            return [] if op.get("optional") else [it for n in nodes for it in self._lacks(n, op)]
        if node := _made(run, op.get("node")):
            return self._lacks(node, op)
        self.unchecked += len(op["parms"]) if op.get("op") == "set" else 0
        return []

    def _create(self, run: Run, op: Op, kind: str | list[str], homes: list[str]) -> list[str]:
        place = op.get("parent")
        if not isinstance(place, str):
            parent = self._home_of(kind, homes)
        elif place.startswith("/"):
            parent = run.node(place)
        elif (made := _made(run, place)) is None:
            return []  # Why its parent is not there has been said.
        else:
            parent = made
        if parent.isLockedHDA() and op.get("unlock"):
            parent.allowEditingOfContents()
        node = self._add(parent, kind)
        run.made[str(op.get("id"))] = node
        return self._lacks(node, op)

    def _home_of(self, kind: str | list[str], homes: list[str]) -> hou.OpNode:
        categories = hou.nodeTypeCategories()
        for home in filter(categories.__contains__, (*homes, *_NETWORKS)):
            with suppress(Missing):
                type_among(categories[home], kind)
                return self._network(home)
        raise Missing("node type", str(kind), "any network", ())

    def _one_of(self, category: str, kind: str) -> hou.OpNode | None:
        try:
            return self._add(self._network(category), kind)
        except Missing:
            return None

    def _network(self, category: str) -> hou.OpNode:
        if category not in self._networks:
            path, kind = _NETWORKS[category]
            node = Run().node(path)
            self._networks[category] = self._add(node, kind) if kind else node
        return self._networks[category]

    def _add(self, parent: hou.OpNode, kind: str | list[str]) -> hou.OpNode:
        name = type_among(parent.childTypeCategory(), kind).name()
        self.nodes += 1
        return Run().node(parent.createNode(name, exact_type_name=True).path())

    def _lacks(self, node: hou.OpNode, op: Op) -> list[str]:
        faults, kind = list[str](), node.type().nameWithCategory()
        for name, value in parameters_of(op).items():
            self.parameters += 1
            if (parm := _parm_or_instance(node, name)) is None:
                faults.append(f"{kind} has no parameter {name}")
            elif (first := components(parm)[0]).parmTemplate().type() == hou.parmTemplateType.Menu:
                tokens = [it for it in values_of(value) if isinstance(it, str)]
                absent = [it for it in tokens if it not in first.menuItems()]
                faults += [f"{name} of {kind} has no choice {it}" for it in absent]
        return faults


def parameters_of(op: Op) -> dict[str, Any]:
    """The parameters that a primitive names, each with its value if it sets one."""
    given = {} if "$" in op.get("parms", {}) else op.get("parms", {})
    named = [*op.get("reads", {}).values(), op.get("file"), op.get("source"), op.get("parm")]
    return {**{it: None for it in named if isinstance(it, str)}, **given}


def primitives_in(value: Any) -> Iterator[Op]:
    """The primitives of a template, and whatever else in it says which types it is `of`."""
    if isinstance(value, dict) and ("op" in value or "of" in value):
        yield value
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    for part in inner:
        yield from primitives_in(part)


def values_of(value: Any) -> list[Any]:
    """What a value or a hole can be, apart from whatever a caller gives."""
    if not isinstance(value, dict):
        return [value]
    options = [*value.get("map", {}).values(), *([value["or"]] if "or" in value else [])]
    return [it for option in options for it in values_of(option)]


def _made(run: Run, path: Any) -> hou.OpNode | None:
    is_made = isinstance(path, str) and path[:1] == "@" and path[1:].split("/")[0] in run.made
    return run.node(path) if is_made else None


def _parm_or_instance(node: hou.OpNode, name: str) -> hou.Parm | hou.ParmTuple | None:
    """A multiparm's parameters are there only once it has instances. `#` is any number."""
    pattern = re.compile(re.escape(name).replace(r"\#", r"\d+"))
    number = re.search(r"(?<!\d)\d{1,2}$", name)
    instances = int(number[0]) + 1 if number else 1
    for _ in range(_MOST_NESTING):
        if "#" not in name and (parm := parm_of(node, name)):
            return parm
        for parms in node.parmTuples():
            if pattern.fullmatch(parms.name()):
                return parms
        for count in [it for it in node.parms() if it.isMultiParmParent()]:
            count.set(max(instances, int(count.eval())))
    return None
