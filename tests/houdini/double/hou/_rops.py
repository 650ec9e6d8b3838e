"""RopNode and what it gives."""

from hou._base import strict
from hou._nodes import OpNode, node_class

__all__ = ["RopNode"]


@node_class("Driver")
@strict
class RopNode(OpNode):
    pass
