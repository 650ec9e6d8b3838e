"""Errors, enumerations, and the rule of the main thread."""

import enum
import functools
import inspect
import threading

__all__ = [
    "Error",
    "InvalidInput",
    "ObjectWasDeleted",
    "OperationFailed",
    "PermissionError",
    "hipFileEventType",
    "nodeFlag",
    "parmTemplateType",
]

# Kept as well as raised, since the caller may swallow the error.
off_thread_calls = []


class Error(Exception):
    def instanceMessage(self):
        return str(self)


class OperationFailed(Error):
    pass


class InvalidInput(Error):
    pass


class ObjectWasDeleted(Error):
    pass


class PermissionError(Error):
    pass


nodeFlag = enum.Enum("nodeFlag", "Display Render Bypass")
parmTemplateType = enum.Enum(
    "parmTemplateType", "Int Float String Toggle Menu Button Folder Data FolderSet Label Separator"
)
hipFileEventType = enum.Enum(
    "hipFileEventType",
    "BeforeClear AfterClear BeforeLoad AfterLoad BeforeMerge AfterMerge BeforeSave AfterSave",
)


def strict(thing):
    """Make a function, or each public method of a class, raise off the main thread."""
    if inspect.isclass(thing):
        for name, member in list(vars(thing).items()):
            if inspect.isfunction(member) and not name.startswith("_"):
                setattr(thing, name, strict(member))
        return thing

    @functools.wraps(thing)
    def guarded(*arguments, **keywords):
        if threading.current_thread() is not threading.main_thread():
            off_thread_calls.append(thing.__qualname__)
            raise RuntimeError(f"hou's {thing.__qualname__} was called off the main thread")
        if arguments and getattr(arguments[0], "_is_deleted", False):
            raise ObjectWasDeleted("Attempt to access an object that no longer exists in Houdini.")
        return thing(*arguments, **keywords)

    return guarded
