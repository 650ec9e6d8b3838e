"""LopNode and what it gives."""

from hou._base import strict
from hou._nodes import OpNode, node_class

__all__ = ["LopNode"]


@node_class("Lop")
@strict
class LopNode(OpNode):
    pass
