"""Image nodes. The double computes no image: a test gives a node `_picture`, from frame to pixels."""

from array import array

from hou import _application
from hou._base import OperationFailed, strict
from hou._nodes import OpNode, node_class

__all__ = [
    "Cop2Node",
    "CopNode",
    "ImageLayer",
    "frameToTime",
    "imageDepth",
    "imageLayerStorageType",
]


class _Named:
    def __init__(self, name):
        self._name = name

    def name(self):
        return self._name


class imageLayerStorageType:
    Float16, Float32 = _Named("Float16"), _Named("Float32")


class imageDepth:
    Float16, Float32 = _Named("Float16"), _Named("Float32")


@strict
def frameToTime(frame):
    return (frame - 1) / _application.fps()


@strict
class ImageLayer:
    """Rows of pixels, each a tuple of channels. They are stored as halves, as is common."""

    def __init__(self, rows):
        self._rows = rows

    def bufferResolution(self):
        return (len(self._rows[0]), len(self._rows))

    def channelCount(self):
        return len(self._rows[0][0])

    def storageType(self):
        return imageLayerStorageType.Float16

    def allBufferElements(self, storagetype, channels):
        assert storagetype is imageLayerStorageType.Float32
        return array(
            "f", (it for row in self._rows for dot in row for it in dot[:channels])
        ).tobytes()


class _Pictured(OpNode):
    _picture = staticmethod(lambda frame: None)

    def _layer(self, frame=None):
        self.cook()
        rows = self._picture(_application.frame() if frame is None else frame)
        return rows and ImageLayer(rows)


@node_class("Cop")
@strict
class CopNode(_Pictured):
    def inputNames(self):
        return tuple(self._type._spec.get("input_names", ()))

    def outputNames(self):
        count = self.parm("aovs")
        if count is None:
            return ("output1",)
        return tuple(self.evalParm(f"aov{at + 1}") for at in range(count.eval()))

    def layerAtFrame(self, frame, output_index=0):
        return self._layer(frame)


@node_class("Cop2")
@strict
class Cop2Node(_Pictured):
    def _layer(self, frame=None):
        if layer := super()._layer(frame):
            return layer
        raise OperationFailed("The node could not be opened for processing.")

    def xRes(self):
        return self._layer().bufferResolution()[0]

    def yRes(self):
        return self._layer().bufferResolution()[1]

    def planes(self):
        return ("C", "A")

    def components(self, plane):
        return ("r", "g", "b")

    def depth(self, plane):
        return imageDepth.Float16

    def allPixelsAsString(self, plane="C", component=None, interleaved=True, time=-1.0, depth=None):
        assert depth is imageDepth.Float32
        frame = None if time == -1 else round(time * _application.fps() + 1)
        return self._layer(frame).allBufferElements(imageLayerStorageType.Float32, 3)
