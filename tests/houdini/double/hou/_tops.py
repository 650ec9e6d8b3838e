"""TopNode and what it gives. A test sets a node's `_work` to what each of its items does."""

import itertools

import pdg

from hou import _control, _types
from hou._base import OperationFailed, strict
from hou._nodes import OpNode, node_class

__all__ = ["TopNode", "topNodeTypeCategory"]

_contexts = []


def _stop_every_cook():
    while _contexts:
        _contexts[-1].cancelCook()
        _contexts.pop()._wait()


_control.on_emptying.append(_stop_every_cook)


@strict
def topNodeTypeCategory():
    return _types.category("Top")


@node_class("TopNet")
@node_class("Top")
@strict
class TopNode(OpNode):
    def __init__(self, parent, kind, name):
        super().__init__(parent, kind, name)
        self._pdg, self._work = None, lambda item: None
        if kind.name() == "topnet":
            scheduler = topNodeTypeCategory().nodeType("localscheduler")
            TopNode(self, scheduler, "localscheduler")._place(True)

    def _instances(self, name, spec):
        if name.count("#") < 2:
            return super()._instances(name, spec)
        counts = super()._instances(spec["count"], self._specs[spec["count"]])
        return [
            name.replace("#_#", f"{outer}_{inner + 1}")
            for outer, count in enumerate(counts, 1)
            for inner in range(self._tuple(count, self._specs[spec["count"]])[0]._value)
        ]

    def isScheduler(self):
        return self._type.name().endswith("scheduler")

    def outputNode(self):
        return next((it for it in reversed(self.children()) if not it.isScheduler()), None)

    def getPDGNode(self):
        return self._pdg

    def getPDGNodeId(self):
        return self._id if self._pdg else None

    def getPDGGraphContext(self):
        return vars(self if self.isNetwork() else self._parent).get("_context")

    def getPDGGraphContextName(self):
        return self._pdg and self._pdg.context.name

    def cookWorkItems(
        self, block=False, generate_only=False, tops_only=False, save_prompt=False, nodes=()
    ):
        network = self if self.isNetwork() else self._parent
        if not self.getPDGGraphContext():
            network._context = pdg.GraphContext(f"top_context_{network._id}")
            _contexts.append(network._context)
        context = network._context
        for it in network.children():
            it._pdg = it._pdg or (pdg.Scheduler if it.isScheduler() else pdg.Node)(
                context, it._name
            )
        if tops_only:
            return
        targets = [it.outputNode() if it.isNetwork() else it for it in nodes or [self]]
        assert all(it and not it.isScheduler() for it in targets), "Houdini would hang"
        if context.cooking or any(it._parent is not network for it in targets):
            raise OperationFailed("The graph is cooking, or the nodes are in several.")
        order = dict.fromkeys(fed for it in targets for fed in it._with_its_inputs())
        steps = [(it._pdg, it._generator(), it._work) for it in order]
        tasks = [it._pdg for it in network.children() if not it.isScheduler()]
        context._start(tasks, steps, generate_only)
        if block:
            context._wait()

    def dirtyWorkItems(self, remove_outputs):
        if self._pdg:
            self._pdg._clear()
        for it in self.outputs():
            it.dirtyWorkItems(remove_outputs)

    def _with_its_inputs(self):
        return [fed for it in filter(None, self.inputs()) for fed in it._with_its_inputs()] + [self]

    def _generator(self):
        """Parameters are read here, on the main thread."""
        kind, variants = self._type.name(), [({}, None)]
        if kind == "genericgenerator":
            variants *= self.evalParm("itemcount")
        elif kind == "wedge":
            variants = [(self._wedged(at), None) for at in range(self.evalParm("wedgecount"))]
        elif kind == "ropfetch" and self.evalParm("framegeneration") == 1:
            start, end, step = map(int, self.parmTuple("range").eval())
            variants = [({}, float(frame)) for frame in range(start, end + 1, step)]
        node, inputs = self._pdg, [it._pdg for it in filter(None, self.inputs())]

        def generate():
            above = [item for it in inputs for item in it.workItems]
            groups = [[it] for it in above] if inputs and kind != "waitforall" else [above]
            for parents, (attributes, frame) in itertools.product(groups, variants):
                inherited = parents[0]._attributes if parents else {}
                node._add(inherited | attributes, frame, parents)

        return generate

    def _wedged(self, index):
        """Only lists of values are modelled."""
        attributes = {"wedgeindex": index}
        for at in range(1, self.evalParm("wedgeattributes") + 1):
            assert self.evalParm(f"wedgetype{at}") == 2
            kind = {0: "float", 2: "int", 4: "str"}[self.evalParm(f"type{at}")]
            place = index % self.evalParm(f"values{at}") + 1
            attributes[self.evalParm(f"name{at}")] = self.evalParm(f"{kind}value{at}_{place}")
        return attributes
