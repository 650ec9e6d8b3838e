"""TopNode and what it gives."""

from hou._base import strict
from hou._nodes import OpNode, node_class

__all__ = ["TopNode"]


@node_class("Top")
@strict
class TopNode(OpNode):
    pass
