"""The open scene: what its events mean, and what a turn is told of it. Main thread only."""

from __future__ import annotations

import hou

from cortexel._convert import to_json

_MOST_SELECTED = 20
_CHANGES = {
    "BeforeClear": "before_clear",
    "AfterClear": "cleared",
    "BeforeLoad": "before_load",
    "AfterLoad": "loaded",
    "AfterMerge": "merged",
    "AfterSave": "saved",
    # Only Houdini 22 has this one.
    "BeforeQuit": "before_quit",
}


class Scene:
    """Follows the scene file from event to event."""

    def __init__(self) -> None:
        self._file, self.is_loading = hou.hipFile.path(), False

    def change_of(self, event: hou.EnumValue) -> str | None:
        """Take an event, and give its kind: a value of `_CHANGES`, or saved_as."""
        names = (it for it in _CHANGES if getattr(hou.hipFileEventType, it, it) == event)
        kind = _CHANGES.get(next(names, ""))
        if kind in ("before_load", "loaded"):
            self.is_loading = kind == "before_load"
        if kind in (None, "before_load", "before_quit"):
            return kind
        before, self._file = self._file, hou.hipFile.path()
        return "saved_as" if kind == "saved" and self._file != before else kind

    def is_within_a_load(self) -> bool:
        """Like `is_loading`, but true to a load that failed, which sends no AfterLoad."""
        self.is_loading = self.is_loading and hou.hipFile.isLoadingHipFile()
        return self.is_loading


def context() -> str:
    """The file, frame and selection, as JSON."""
    selected = hou.selectedNodes()
    return to_json(
        {
            "houdini": hou.applicationVersionString(),
            "file": None if hou.hipFile.isNewFile() else hou.hipFile.path(),
            "frame": hou.frame(),
            "selected": [it.path() for it in selected[:_MOST_SELECTED]],
            "selected_count": len(selected),
        }
    )
