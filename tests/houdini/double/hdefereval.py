"""A double of Houdini's `hdefereval`, for tests only."""

from hou import _control


def executeDeferred(code, *arguments):
    _control.deferred.put(lambda: code(*arguments))
