"""TOP networks for tests."""

import threading

import hou


def topnet(name="topnet1"):
    return hou.node(f"/tasks/{name}") or hou.node("/tasks").createNode("topnet", name)


def generator(count, work=None, name="work", after=None):
    """A node with `count` items, each of which runs `work(item)` and fails if that raises."""
    node = topnet().createNode("genericgenerator", name)
    node.parm("itemcount").set(count)
    node._work = work or node._work
    if after:
        node.setInput(0, after)
    return node


def failing(message, when=lambda item: True):
    def work(item):
        if when(item):
            raise RuntimeError(message)

    return work


class Endless:
    """Work that goes on until its cook is cancelled."""

    def __init__(self):
        self.has_begun = threading.Event()

    def __call__(self, item):
        self.has_begun.set()
        item.node.context._cancelled.wait(60)
