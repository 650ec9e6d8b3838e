"""SopNode and what it gives. A box has a box's geometry, and any other node that of its input."""

from hou._base import strict
from hou._nodes import OpNode, node_class

__all__ = ["Attrib", "BoundingBox", "Geometry", "SopNode"]


@strict
class Attrib:
    def __init__(self, name, size):
        self._name, self._size = name, size

    def name(self):
        return self._name

    def size(self):
        return self._size


@strict
class BoundingBox:
    def __init__(self, size):
        self._size = size

    def minvec(self):
        return tuple(-it / 2 for it in self._size)

    def maxvec(self):
        return tuple(it / 2 for it in self._size)


@strict
class Geometry:
    def __init__(self, size=None):
        self._size = size

    def pointCount(self):
        return 8 if self._size else 0

    def primCount(self):
        return 6 if self._size else 0

    def boundingBox(self):
        return BoundingBox(self._size or (0, 0, 0))

    def pointAttribs(self):
        return (Attrib("P", 3),)

    def primAttribs(self):
        return ()

    def vertexAttribs(self):
        return ()

    def globalAttribs(self):
        return ()


@node_class("Sop")
@strict
class SopNode(OpNode):
    def cook(self, force=False, frame_range=()):
        """The only VEX that the double knows is that a snippet ends in a semicolon or brace."""
        if snippet := self.parm("snippet"):
            is_whole = snippet.rawValue().rstrip()[-1:] in ("", ";", "}")
            self._errors = () if is_whole else ("Syntax error, unexpected '}', expecting ';'.",)
        super().cook(force, frame_range)

    def geometry(self):
        if self._errors:
            return None
        if self._type.name() == "box":
            return Geometry(self.parmTuple("size").eval())
        source = next(filter(None, self.inputs()), None)
        return source.geometry() if source else Geometry()
