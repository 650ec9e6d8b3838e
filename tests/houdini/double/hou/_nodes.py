"""Nodes, their wires and their flags."""

import itertools
import re

from hou import _application, _types
from hou._base import InvalidInput, OperationFailed, PermissionError, nodeFlag, strict
from hou._parms import ParmTemplate, ParmTuple
from hou._undos import undos

__all__ = ["Node", "NodeConnection", "OpNode", "node", "selectedNodes"]

CLASSES = {}
MANAGERS = {
    "obj": "Object",
    "stage": "Lop",
    "out": "Driver",
    "mat": "Vop",
    "img": "CopNet",
    "tasks": "TopNet",
}
_session_ids = itertools.count(1)
_root = None


def node_class(category):
    """Say that nodes of a category are of the decorated class."""
    return lambda kind: CLASSES.setdefault(category, kind)


@strict
class NodeConnection:
    def __init__(self, source, output, target, index):
        self._source, self._output, self._target, self._index = source, output, target, index

    def inputNode(self):
        return self._source

    def outputNode(self):
        return self._target

    def inputIndex(self):
        return self._index

    def outputIndex(self):
        return self._output


@strict
class Node:
    def __init__(self, parent, kind, name):
        self._parent, self._type, self._name = parent, kind, name
        self._children, self._wires, self._flags, self._user_data = {}, {}, frozenset(), {}
        self._is_gone, self._selected, self._comment = False, False, ""
        self._errors, self._warnings, self._id = (), (), next(_session_ids)
        self._locked = kind._spec.get("locked", False)
        kind._made.append(self)

    def __repr__(self):
        return f"<hou.{type(self).__name__} {self._name}>"

    @property
    def _is_deleted(self):
        return self._is_gone or bool(self._parent and self._parent._is_deleted)

    def _place(self, is_there):
        self._is_gone = not is_there
        others = {name: it for name, it in self._parent._children.items() if it is not self}
        placed = [*others.values(), self] if is_there else others.values()
        self._parent._children = {it._name: it for it in sorted(placed, key=lambda it: it._id)}

    def name(self):
        return self._name

    def setName(self, name):
        parent = self._parent
        if parent in (None, _root) or name in parent._children:
            raise OperationFailed("Invalid node name")

        def call_it(it):
            self._name = it
            self._place(True)

        earlier = self._name
        undos._do("Rename", lambda: call_it(name), lambda: call_it(earlier))

    def path(self):
        return f"{self._parent.path().rstrip('/')}/{self._name}" if self._parent else "/"

    def type(self):
        return self._type

    def parent(self):
        return self._parent

    def sessionId(self):
        return self._id

    def childTypeCategory(self):
        return self._type.childTypeCategory()

    def isNetwork(self):
        return self.childTypeCategory() is not None

    def children(self):
        return tuple(self._children.values())

    def allSubChildren(self, top_down=True, recurse_in_locked_nodes=True):
        def within(it):
            is_open = recurse_in_locked_nodes or not it._locked
            return it.allSubChildren(top_down, recurse_in_locked_nodes) if is_open else ()

        return tuple(it for child in self.children() for it in (child, *within(child)))

    def node(self, path):
        found = _root if path.startswith("/") else self
        for name in path.split("/"):
            if found and name not in ("", "."):
                found = found._parent if name == ".." else found._children.get(name)
        return found

    def createNode(self, node_type_name, node_name=None, exact_type_name=False):
        category = self.childTypeCategory()
        kind = category and category.nodeType(node_type_name)
        if category and not exact_type_name:
            kind = _types.preferredNodeType(f"{category.name()}/{node_type_name}") or kind
        if kind is None:
            raise OperationFailed("Invalid node type name")
        if self._locked:
            raise PermissionError("Cannot create a node inside a locked asset")
        if node_name is not None and not re.fullmatch(r"[\w.-]+", node_name, re.ASCII):
            raise OperationFailed("Invalid node name")
        name = node_name or re.sub(r"::[\d.]+$", "", kind.name()).rpartition("::")[2] + "1"
        stem, numbers = name.rstrip("0123456789"), itertools.count(1)
        while name in self._children:
            name = f"{stem}{next(numbers)}"
        usual = CLASSES.get(category.name(), OpNode)
        made = CLASSES.get(kind.nameWithCategory(), usual)(self, kind, name)
        if not self._children or category.name() == "Object":
            made._flags = frozenset([nodeFlag.Display, nodeFlag.Render])
        undos._do("Create Node", lambda: made._place(True), lambda: made._place(False))
        return made

    def destroy(self):
        if self._parent is None or self._parent is _root:
            raise OperationFailed("Cannot delete a manager")
        with undos.group("Delete Node"):
            for wire in self.outputConnections():
                wire.outputNode().setInput(wire.inputIndex(), None)
            undos._do("Delete Node", lambda: self._place(False), lambda: self._place(True))

    def setInput(self, input_index, item_to_become_input, output_index=0):
        source = item_to_become_input
        if not 0 <= input_index < self._type.maxNumInputs():
            raise InvalidInput("Invalid input.")
        wires = {at: it for at, it in self._wires.items() if at != input_index}
        if source is not None:
            if source.parent() is not self._parent:
                raise OperationFailed("The nodes are not in the same network.")
            if not 0 <= output_index < source._type.maxNumOutputs():
                raise InvalidInput("Invalid output.")
            wires[input_index] = NodeConnection(source, output_index, self, input_index)
        undos._assign("Wire", self, "_wires", dict(sorted(wires.items())))

    def inputConnections(self):
        return tuple(self._wires.values())

    def outputConnections(self):
        siblings = self._parent.children() if self._parent else ()
        return tuple(wire for it in siblings for wire in it._wires.values() if wire._source is self)

    def inputs(self):
        count = max(self._wires, default=-1) + 1
        return tuple(self._wires[at]._source if at in self._wires else None for at in range(count))

    def outputs(self):
        return tuple(wire._target for wire in self.outputConnections())

    def isFlagReadable(self, flag):
        return self._type.category().name() not in ("Director", "Manager")

    def isGenericFlagSet(self, flag):
        return flag in self._flags

    def setGenericFlag(self, flag, value):
        is_exclusive = flag != nodeFlag.Bypass and self._type.category().name() != "Object"
        with undos.group("Flag"):
            for other in self._parent.children() if value and is_exclusive else ():
                undos._assign("Flag", other, "_flags", other._flags - {flag})
            flags = self._flags | {flag} if value else self._flags - {flag}
            undos._assign("Flag", self, "_flags", flags)

    def isSelected(self):
        return self._selected

    def setSelected(self, on):
        self._selected = on

    def comment(self):
        return self._comment

    def userData(self, name):
        return self._user_data.get(name)

    def setUserData(self, name, value):
        undos._assign("User Data", self, "_user_data", {**self._user_data, name: value})

    def errors(self):
        return self._errors

    def warnings(self):
        return self._warnings

    def moveToGoodPosition(self, move_inputs=True, move_outputs=True, move_unconnected=True):
        """The double has no positions."""


@strict
class OpNode(Node):
    def __init__(self, parent, kind, name):
        super().__init__(parent, kind, name)
        self._tuples, self._specs = {}, kind._spec.get("parms", {})
        if kind._definition:
            kind._definition._fill(self)

    def _instances(self, name, spec):
        if "#" not in name:
            return [_application.text.encodeParm(name)]
        first = spec.get("first", 1)
        count = self._tuple(spec["count"], self._specs[spec["count"]])[0]._value
        return [name.replace("#", str(at)) for at in range(first, first + count)]

    def _tuple(self, name, spec):
        if name not in self._tuples:
            self._tuples[name] = ParmTuple(self, ParmTemplate(name, spec))
        return self._tuples[name]

    def parmTuples(self):
        specs = self._specs.items()
        return tuple(
            self._tuple(it, spec) for name, spec in specs for it in self._instances(name, spec)
        )

    def parms(self):
        return tuple(parm for it in self.parmTuples() for parm in it._parms)

    def parmTuple(self, name):
        return next((it for it in self.parmTuples() if it._template._name == name), None)

    def parm(self, name):
        return next((it for it in self.parms() if it._name == name), None)

    def evalParm(self, name):
        return self.parm(name).eval()

    def cook(self, force=False, frame_range=()):
        if self.errors():
            raise OperationFailed("Error while cooking.")

    def isLockedHDA(self):
        return self._locked

    def allowEditingOfContents(self):
        undos._assign("Unlock", self, "_locked", False)


def reset():
    """An empty scene."""
    global _root
    if _root:
        _root._is_gone = True
    _root = OpNode(None, _types.NodeType("Director/root", {"holds": "Manager"}), "")
    for name, holds in MANAGERS.items():
        OpNode(_root, _types.NodeType(f"Manager/{name}", {"holds": holds}), name)._place(True)


@strict
def node(path):
    return _root.node(path)


@strict
def selectedNodes():
    return tuple(it for it in _root.allSubChildren() if it._selected)
