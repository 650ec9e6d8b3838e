"""The primitives: the only code, with perception and the panel, that touches `hou`.

They decide nothing. Each module registers its own with `run.primitive`.
"""

from cortexel.houdini.host import assets, code, cops, edits, lops, reads, rops, tops

__all__ = ["assets", "code", "cops", "edits", "lops", "reads", "rops", "tops"]
