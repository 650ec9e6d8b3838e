"""CopNode and what it gives."""

from hou._base import strict
from hou._nodes import OpNode, node_class

__all__ = ["CopNode"]


@node_class("Cop")
@strict
class CopNode(OpNode):
    pass
