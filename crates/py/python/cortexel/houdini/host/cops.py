"""The primitive that reads images, from Copernicus and from legacy COP2."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import hou

from cortexel.houdini.host.run import Op, Run, primitive


@primitive
def image(run: Run, op: Op) -> dict[str, Any]:
    """Cook `node` at `frame`, and give its size, planes, channels, errors and warnings.

    With `file`, its first layer or colour plane is written there as interleaved 32-bit floats,
    bottom row first, unless it has over `most_pixels`. With no image, `resolution` is absent.
    """
    node, frame = run.node(op["node"]), op.get("frame", hou.frame())
    fields: dict[str, Any] = {}
    failures = []
    try:
        if isinstance(node, hou.CopNode):
            fields = _of_a_layer(node, frame, op)
        elif isinstance(node, hou.Cop2Node):
            fields = _of_a_plane(node, frame, op)
        else:
            kind = node.type().nameWithCategory()
            raise TypeError(f"{node.path()} is a {kind}, not an image node (a COP)")
    except hou.OperationFailed as error:
        failures = [error.instanceMessage()]
    return {
        "node": node.path(),
        "type": node.type().name(),
        "frame": frame,
        "errors": list(node.errors()) or failures,
        "warnings": list(node.warnings()),
        **fields,
    }


def _is_wanted(op: Op, width: int, height: int) -> bool:
    return "file" in op and width * height <= op["most_pixels"]


def _of_a_layer(node: hou.CopNode, frame: float, op: Op) -> dict[str, Any]:
    layer = node.layerAtFrame(frame)
    fields: dict[str, Any] = {"planes": list(node.outputNames())}
    if layer is None:
        return fields
    (width, height), channels = layer.bufferResolution(), layer.channelCount()
    if _is_wanted(op, width, height):
        floats = layer.allBufferElements(hou.imageLayerStorageType.Float32, channels)
        Path(op["file"]).write_bytes(floats)
    storage = layer.storageType().name()
    return {**fields, "resolution": [width, height], "channels": channels, "data_type": storage}


def _of_a_plane(node: hou.Cop2Node, frame: float, op: Op) -> dict[str, Any]:
    node.cook(frame_range=(frame, frame))
    width, height = node.xRes(), node.yRes()
    if _is_wanted(op, width, height):
        # The stubs' signature lacks `depth`, which their docstring has.
        depth: dict[str, Any] = {"depth": hou.imageDepth.Float32}
        floats = node.allPixelsAsString("C", time=hou.frameToTime(frame), **depth)
        Path(op["file"]).write_bytes(floats)
    return {
        "planes": list(node.planes()),
        "resolution": [width, height],
        "channels": len(node.components("C")),
        "data_type": node.depth("C").name(),
    }
