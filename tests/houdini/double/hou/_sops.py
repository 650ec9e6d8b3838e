"""SopNode and what it gives."""

from hou._base import strict
from hou._nodes import OpNode, node_class

__all__ = ["SopNode"]


@node_class("Sop")
@strict
class SopNode(OpNode):
    pass
