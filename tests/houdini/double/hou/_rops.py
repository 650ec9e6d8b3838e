"""RopNode, which writes real EXR files, and the scene viewer, which writes real flipbooks.

A picture has fireflies while the samples are under 64 and the indirect clamp is over 10, and clips
while the camera's exposure is above -0.5, but only at the frames that a test lists in `Renderer`.
"""

import copy
import enum
import threading
from pathlib import Path

import numpy as np
import OpenEXR
from PIL import Image
from pxr import UsdRender

from hou import _application, _control, _lops
from hou._base import OperationFailed, nodeFlag, strict
from hou._nodes import CLASSES, OpNode, node_class

__all__ = ["FlipbookSettings", "GeometryViewport", "RopNode", "SceneViewer", "paneTabType"]

paneTabType = enum.Enum("paneTabType", "SceneViewer NetworkEditor PythonPanel")


class Renderer:
    """What husk does, and what it was asked."""

    @classmethod
    def reset(cls):
        # For each frame: fireflies, clipping, flicker, black, nan, nothing, truncated or error.
        cls.defects, cls.renders = {}, []
        # A render in the background writes its file only while this is set.
        cls.may_finish = threading.Event()
        cls.may_finish.set()


Renderer.reset()
_control.on_emptying.append(Renderer.reset)


@_lops.cooks("karmarendersettings")
def _karma_settings(node, stage):
    prim = _lops.define(stage, node.evalParm("primpath"), "RenderSettings", "Scope")
    UsdRender.Settings(prim).CreateCameraRel().SetTargets([node.evalParm("camera")])


def _picture(defect, size, samples, clamp, exposure):
    width, height = size
    rgb = np.tile(np.linspace(0.2, 0.6, width, dtype="f")[None, :, None], (height, 1, 3))
    if defect == "fireflies" and samples < 64 and clamp > 10:
        rgb[3::7, 3::7] = clamp
    elif defect == "clipping":
        rgb[: height // 8] = min(1.2 * 2**exposure, 1)
    elif defect == "flicker" and samples < 96:
        rgb *= 1.4
    elif defect == "nan":
        rgb[0, 0, 0] = np.nan
    return rgb * (defect != "black")


def _write(path, rgb, defect, may_finish):
    if may_finish.wait(10) and defect != "nothing":
        path.parent.mkdir(parents=True, exist_ok=True)
        OpenEXR.File({"type": OpenEXR.scanlineimage}, {"RGB": rgb.astype("e")}).write(str(path))
        if defect == "truncated":
            path.write_bytes(path.read_bytes()[:-40])


@node_class("Driver")
@strict
class RopNode(OpNode):
    def _above(self, type_name):
        node = next(iter(self.inputs()), None) or self.node(self.evalParm("loppath"))
        if node and node.children():
            node = next(it for it in node.children() if it.isGenericFlagSet(nodeFlag.Display))
        while node and node._type._name != type_name:
            node = next(iter(node.inputs()), None)
        return node

    def render(self, frame_range=(), ignore_inputs=False):
        """As documented, it waits for the renderer only with `soho_foreground`."""
        frame = frame_range[0] if frame_range else _application.frame()
        settings, camera = self._above("karmarendersettings"), self._above("camera")
        size = settings.parmTuple("resolution").eval()
        size = {
            "specific": self.parmTuple("res_user").eval(),
            "scale": tuple(it * self.evalParm("res_scale") // 100 for it in size),
        }.get(self.evalParm("override_res"), size)
        is_linked = settings.evalParm("colorlimitindlinked")
        asked = {
            "size": size,
            "samples": settings.evalParm("samplesperpixel"),
            "clamp": settings.evalParm("colorlimit" if is_linked else "colorlimitindirect"),
            "exposure": camera.evalParm("exposure") if camera else 0,
        }
        waits, defect = self.evalParm("soho_foreground"), Renderer.defects.get(frame)
        Renderer.renders.append({"frame": frame, "waits": waits, **asked})
        if defect == "error":
            raise OperationFailed("Command Exit Code: 1")
        named = self.parm("outputimage").evalAtFrame(frame)
        path = Path(named or settings.parm("picture").evalAtFrame(frame))
        if self.evalParm("husk_skip_existing_frames") and path.exists():
            return
        work = (path, _picture(defect, **asked), defect, Renderer.may_finish)
        if waits:
            _write(*work)
        else:
            threading.Thread(target=_write, args=work, daemon=True).start()


# Though it sits among LOPs, it is a ROP.
CLASSES["Lop/usdrender_rop"] = RopNode


def _setting(name):
    def access(self, value=None):
        if value is None:
            return self._values[name]
        self._values[name] = value

    return access


@strict
class FlipbookSettings:
    def __init__(self):
        self._values = {"outputToMPlay": True, "useResolution": False, "output": ""}

    def stash(self):
        return copy.deepcopy(self)

    frameRange, output = _setting("frameRange"), _setting("output")
    outputToMPlay = _setting("outputToMPlay")
    resolution, useResolution = _setting("resolution"), _setting("useResolution")


class GeometryViewport:
    pass


@strict
class SceneViewer:
    def __init__(self):
        self._settings = FlipbookSettings()

    def curViewport(self):
        return GeometryViewport()

    def flipbookSettings(self):
        return self._settings

    def flipbook(self, viewport=None, settings=None, open_dialog=False):
        settings = settings or self._settings
        if not settings.outputToMPlay():
            size = settings.resolution() if settings.useResolution() else (640, 360)
            Image.new("RGB", size, "grey").save(settings.output())


@strict
def paneTabOfType(self, type, index=0):
    is_viewer = type == paneTabType.SceneViewer and index == 0
    return vars(self).setdefault("_viewer", SceneViewer()) if is_viewer else None


_application.Ui.paneTabOfType = paneTabOfType
