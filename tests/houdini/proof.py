"""Notes what each tool touched of the double while the tests ran, for the table of tools."""

from collections import defaultdict
from contextlib import contextmanager
from unittest import mock

import hou
from cortexel.houdini.host import jobs

# For each tool that has succeeded: (node type, parameter or None), and () if it needed Houdini.
touched = defaultdict(set)


@contextmanager
def noting(tool):
    seen, create, assign, perform = set(), hou.Node.createNode, hou.Parm.set, jobs.perform

    def created(*arguments, **keywords):
        node = create(*arguments, **keywords)
        seen.add((node.type().nameWithCategory(), None))
        return node

    def assigned(parm, *arguments, **keywords):
        if not parm.isSpare():
            name = hou.text.decodeParm(parm.tuple().name())
            seen.add((parm.node().type().nameWithCategory(), name))
        return assign(parm, *arguments, **keywords)

    def performed(*arguments):
        seen.add(())
        return perform(*arguments)

    with (
        mock.patch.object(hou.Node, "createNode", created),
        mock.patch.object(hou.Parm, "set", assigned),
        mock.patch.object(jobs, "perform", performed),
    ):
        yield
    touched[tool] |= seen
