"""The session: its file, time, variables and interface."""

import os
import re

from hou._base import OperationFailed, hipFileEventType, strict

__all__ = [
    "applicationVersion",
    "applicationVersionString",
    "fps",
    "frame",
    "getenv",
    "hipFile",
    "isUIAvailable",
    "playbar",
    "putenv",
    "setFrame",
    "text",
]


class Session:
    frame, has_ui, variables, version = 1.0, True, {}, (21, 0, 671)
    range = playback = (1.0, 240.0)


@strict
def frame():
    return Session.frame


@strict
def setFrame(frame):
    Session.frame = float(frame)


@strict
def fps():
    return 24.0


def isUIAvailable():
    return Session.has_ui


@strict
def applicationVersion():
    return Session.version


@strict
def applicationVersionString():
    return ".".join(map(str, Session.version))


@strict
def getenv(name, default_value=None):
    folder, file = os.path.split(hipFile.path())
    of_the_file = {"HIP": folder, "HIPNAME": os.path.splitext(file)[0], "HIPFILE": hipFile.path()}
    return {**os.environ, "JOB": folder, **Session.variables, **of_the_file}.get(
        name, default_value
    )


@strict
def putenv(name, value):
    Session.variables[name] = value


def expand(string, frame, node=None):
    def value(match):
        name = match[1] or match[2]
        if padding := re.fullmatch(r"F(\d?)", name):
            return str(round(frame)).zfill(int(padding[1] or 0))
        return node.name() if name == "OS" and node else getenv(name, "")

    return re.sub(r"(?<!\\)\$(?:\{(\w+)\}|(\w+))", value, string).replace("\\$", "$")


@strict
class _Text:
    def expandString(self, string):
        return expand(string, frame())

    def expandStringAtFrame(self, string, frame_number):
        return expand(string, frame_number)

    def encodeParm(self, name):
        """Not Houdini's scheme, so that a suffix which was guessed or copied fails here."""
        return "xn__" + name.replace(":", "_0_") if ":" in name else name

    def decodeParm(self, name):
        return name[4:].replace("_0_", ":") if name.startswith("xn__") else name


@strict
class _Playbar:
    def frameRange(self):
        return Session.range

    def setFrameRange(self, start, end):
        Session.range = (float(start), float(end))

    def setPlaybackRange(self, start, end):
        Session.playback = (float(start), float(end))


@strict
class _HipFile:
    def __init__(self):
        self._path, self._is_new, self._callbacks = os.path.abspath("untitled.hip"), True, []

    def _fire(self, *names):
        for name in names:
            for callback in list(self._callbacks):
                callback(hipFileEventType[name])

    def path(self):
        return self._path

    def setName(self, file_name):
        self._path = file_name

    def basename(self):
        return os.path.basename(self._path)

    _is_loading = False

    def isLoadingHipFile(self):
        return self._is_loading

    def isNewFile(self):
        return self._is_new

    def addEventCallback(self, callback):
        self._callbacks.append(callback)

    def removeEventCallback(self, callback):
        if not any(it is callback for it in self._callbacks):
            raise OperationFailed("The callback was not added.")
        self._callbacks = [it for it in self._callbacks if it is not callback]

    def eventCallbacks(self):
        return tuple(self._callbacks)

    def clear(self, suppress_save_prompt=False):
        from hou import _control

        self._fire("BeforeClear")
        _control.empty_the_scene()
        self._path, self._is_new = os.path.abspath("untitled.hip"), True
        self._fire("AfterClear")

    def load(self, file_name, suppress_save_prompt=False):
        """The file is not read: `_control.files` may hold a function that builds its scene."""
        from hou import _control

        self._fire("BeforeLoad")
        self._is_loading = True
        self.clear(True)
        self._path, self._is_new = str(file_name), False
        try:
            _control.build(file_name)
        finally:
            self._is_loading = False
        self._fire("AfterLoad")

    def merge(self, file_name):
        from hou import _control

        self._fire("BeforeMerge")
        _control.build(file_name)
        self._fire("AfterMerge")

    def save(self, file_name=None):
        self._fire("BeforeSave")
        self._path, self._is_new = str(file_name or self._path), False
        self._fire("AfterSave")


@strict
class Ui:
    def __init__(self):
        self._callbacks, self._dialogs, self._status = [], [], []

    def addEventLoopCallback(self, callback):
        self._callbacks.append(callback)

    def removeEventLoopCallback(self, callback):
        self._callbacks.remove(callback)

    def eventLoopCallbacks(self):
        return tuple(self._callbacks)

    def setStatusMessage(self, message):
        self._status.append(message)

    def scaledSize(self, size):
        return size

    def displayMessage(self, text, **_):
        self._dialogs.append(text)
        return 0


text, playbar, hipFile = _Text(), _Playbar(), _HipFile()
