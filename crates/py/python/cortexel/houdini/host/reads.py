"""Primitives that read the scene and its nodes."""

from __future__ import annotations

from typing import Any

import hou

from cortexel.houdini.host.run import Op, Run, missing_parm, parm_of, primitive, type_among


@primitive
def scene(run: Run, op: Op) -> dict[str, Any]:
    """The file, the time, and the folders that the scene's variables name."""
    start, end = hou.playbar.frameRange()
    return {
        "hip_file": hou.hipFile.basename(),
        "hip_path": hou.hipFile.path(),
        "is_new_file": hou.hipFile.isNewFile(),
        "frame": hou.frame(),
        "fps": hou.fps(),
        "frame_range": [start, end],
        "houdini": hou.applicationVersionString(),
        "has_ui": hou.isUIAvailable(),
        "variables": {name: hou.getenv(name) for name in ("HIP", "HIPNAME", "JOB")},
    }


@primitive
def look_up(run: Run, op: Op) -> None:
    """Raise unless `node` exists, has one of `any_parm`, and can hold `types`, one in another."""
    node = run.node(op["node"])
    names = op.get("any_parm", [])
    if names and not any(parm_of(node, name) for name in names):
        raise missing_parm(node, names[0])
    category: hou.NodeTypeCategory | None = node.childTypeCategory()
    for names in op.get("types", ()):
        category = type_among(category, names).childTypeCategory()
