"""Write memories with vectors as .usda, beside Pixar's usd-core writing the same prims.

usd-core is given the values ready made, and uses Sdf in one change block, its fastest way from
Python. Both sides replace their files each round, and neither flushes them to the disk.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from common import DATA, Comparison, build_bench, report
from pxr import Sdf, Usd  # type: ignore[import-untyped]

DIMENSION = 384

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


def write_with_pixar(layers: dict[Path, list[Prim]]) -> float:
    """Author and save the layers, and return the seconds that took."""
    start = time.perf_counter()
    written = []
    for file, prims in layers.items():
        layer = Sdf.Layer.CreateAnonymous(".usda")
        with Sdf.ChangeBlock():
            for path, specifier, type_name, values in prims:
                spec = Sdf.CreatePrimInLayer(layer, path)
                spec.specifier, spec.typeName = specifier, type_name
                for name, kind, value in values:
                    Sdf.AttributeSpec(spec, name, kind).default = value
        layer.Export(str(file))
        written.append(layer)  # Freeing a layer is not timed.
    return time.perf_counter() - start


def main() -> int:
    """Run both sides and report."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memories", type=int, default=20_000)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    executable = build_bench("usd")
    DATA.mkdir(parents=True, exist_ok=True)

    with tempfile.TemporaryDirectory(dir=DATA) as name:
        folder = Path(name)
        shape = (options.memories, DIMENSION)
        vectors = np.random.default_rng(1).standard_normal(shape, dtype=np.float32)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        vectors.astype("<f4").tofile(folder / "vectors")
        command = [executable, folder / "vectors", DIMENSION, folder / "ours.usda", options.rounds]
        output = subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE)
        ours = json.loads(output.stdout)
        files = sorted((folder / "ours.layers").iterdir())
        layers = {folder / file.name: prims_of(file) for file in files}
        peer = [write_with_pixar(layers) for _ in range(options.rounds)]
        if any(prims_of(file) != prims for file, prims in layers.items()):
            sys.exit("usd-core wrote other prims than Cortexel did")

    case = f"Write {options.memories:,} memories of {DIMENSION} dimensions"
    comparison = Comparison(case, statistics.median(ours["exports"]), statistics.median(peer), 3)
    version = ".".join(map(str, Usd.GetVersion()[1:]))
    met = report(f"usd-core {version}", [comparison])
    print(f"\nLoading the stage into a world: {ours['load']:.2f} s")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
