"""Pixar's usd-core, writing and opening the prims of a stage that Cortexel wrote."""

from pathlib import Path
from typing import Any

from harness.timing import Lap, lap
from pxr import Sdf, Usd  # type: ignore[import-untyped]

from contenders import Closable

# A prim's path, specifier and type, and each attribute's name, type and value.
Prim = tuple[Any, Any, str, list[tuple[str, Any, Any]]]


def prims_of(file: Path) -> list[Prim]:
    """Read a layer's prims, each before its children."""
    layer = Sdf.Layer.OpenAsAnonymous(str(file))
    prims: list[Prim] = []
    waiting = list(layer.rootPrims)
    while waiting:
        spec = waiting.pop()
        values = sorted((it.name, it.typeName, it.default) for it in spec.attributes)
        prims.append((spec.path, spec.specifier, spec.typeName, values))
        waiting.extend(reversed(list(spec.nameChildren)))
    return prims


def write(file: Path, prims: list[Prim]) -> Any:
    """Author a layer with Sdf in one change block, the fastest way from Python, and save it."""
    layer = Sdf.Layer.CreateAnonymous(".usda")
    with Sdf.ChangeBlock():
        for path, specifier, type_name, values in prims:
            spec = Sdf.CreatePrimInLayer(layer, path)
            spec.specifier, spec.typeName = specifier, type_name
            for name, kind, value in values:
                Sdf.AttributeSpec(spec, name, kind).default = value
    layer.Export(str(file))
    return layer


class UsdCore(Closable):
    """It is given the values ready made, and freeing a layer or a stage is not timed."""

    def read(self, folder: str) -> Lap:
        self.layers = {file.name: prims_of(file) for file in sorted(Path(folder).iterdir())}
        return Lap(0)

    def export(self, path: str) -> Lap:
        folder = Path(path).parent
        return lap(lambda: [write(folder / name, prims) for name, prims in self.layers.items()])

    def compare(self, folder: str) -> Lap:
        """It gives whether the layers that were written hold the prims that were read."""
        return Lap(0, all(prims_of(Path(folder) / it) == self.layers[it] for it in self.layers))

    def load(self, path: str) -> Lap:
        """It composes the stage with its payloads, and reads no value."""

        def memories(stage: Any) -> int:
            return sum(prim.GetTypeName() == "CortexelMemory" for prim in stage.Traverse())

        return lap(lambda: Usd.Stage.Open(path), memories)
