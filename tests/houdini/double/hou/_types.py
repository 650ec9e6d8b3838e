"""Node types, read from the JSON files in ../types.

Each is `"Category/name": {"inputs": most, "outputs": count, "holds": category, "locked": bool,
"parms": {...}}`. A parameter is its default (a list for a tuple), or an object with `default` and any
of `suffixes`, `menu`, `tags`, `button`, `expressions` and `locked` (an item for each component), and
for a name with `#`, the `count` parameter and `first`.
"""

import json
from pathlib import Path

from hou._base import strict

__all__ = ["NodeType", "NodeTypeCategory", "nodeTypeCategories", "preferredNodeType"]

CATEGORIES = {}


@strict
class NodeTypeCategory:
    def __init__(self, name):
        self._name, self._types = name, {}

    def name(self):
        return self._name

    def nodeTypes(self):
        return dict(self._types)

    def nodeType(self, name):
        return self._types.get(name)


def category(name):
    return CATEGORIES.setdefault(name, NodeTypeCategory(name))


@strict
class NodeType:
    def __init__(self, full_name, spec):
        within, self._name = full_name.split("/", 1)
        self._category, self._spec, self._definition = category(within), spec, None
        self._made = []

    def name(self):
        return self._name

    def description(self):
        return self._name

    def instances(self):
        return tuple(it for it in self._made if not it._is_deleted)

    def nameWithCategory(self):
        return f"{self._category._name}/{self._name}"

    def category(self):
        return self._category

    def childTypeCategory(self):
        return category(self._spec["holds"]) if "holds" in self._spec else None

    def maxNumInputs(self):
        return self._spec.get("inputs", 0)

    def maxNumOutputs(self):
        return self._spec.get("outputs", 1)


def add(full_name, spec):
    kind = NodeType(full_name, spec)
    kind._category._types[kind._name] = kind
    return kind


def load():
    """Read every file again. Where several describe one type, their parameters add up."""
    CATEGORIES.clear()
    specs = {}
    for path in sorted((Path(__file__).parent.parent / "types").glob("*.json")):
        for name, spec in json.loads(path.read_text()).items():
            known = specs.setdefault(name, {})
            known.update(spec, parms={**known.get("parms", {}), **spec.get("parms", {})})
    for name, spec in specs.items():
        add(name, spec)


@strict
def nodeTypeCategories():
    return dict(CATEGORIES)


@strict
def preferredNodeType(name, parent_node=None):
    within, _, base = name.partition("/")
    types = category(within)._types
    versions = [it for it in types if it == base or it.rpartition("::")[0] == base]
    return types[max(versions)] if versions else None
