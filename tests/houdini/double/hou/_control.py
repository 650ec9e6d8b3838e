"""What a test does that no script in Houdini could."""

import queue

import hou
from hou import _application, _base, _nodes, _qt, _types
from hou._undos import undos

# For each path, the function that builds the scene in that file.
files = {}
# What `hdefereval.executeDeferred` has queued.
deferred = queue.SimpleQueue()
# Called as the scene is emptied, by the parts of the double that hold something of it.
on_emptying = []


def reset(has_ui=True, has_undo=True):
    """Start a new Houdini: with an interface, or as hython."""
    _types.load()
    empty_the_scene()
    undos.__init__()
    undos._enabled = has_undo
    _application.hipFile.__init__()
    session = _application.Session
    session.frame, session.has_ui, session.variables = 1.0, has_ui, {}
    session.range = session.playback = (1.0, 240.0)
    vars(hou).pop("ui", None)
    vars(hou).pop("qt", None)
    if has_ui:
        hou.ui, hou.qt = _application.Ui(), _qt.Qt()
    files.clear()
    _base.off_thread_calls.clear()
    while not deferred.empty():
        deferred.get()


def empty_the_scene():
    for tell in on_emptying:
        tell()
    _nodes.reset()
    undos.clear()


def build(file_name):
    with undos.disabler():
        files.get(str(file_name), lambda: None)()


def turn_the_event_loop():
    """One idle moment of the interface."""
    for _ in range(deferred.qsize()):
        deferred.get()()
    for callback in hou.ui.eventLoopCallbacks():
        callback()
