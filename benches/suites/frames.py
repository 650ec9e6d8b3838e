"""Checks a rendered sequence with `cortexel frames`, and with OpenEXR and NumPy.

Both decode every channel, use every core, and must count the same fireflies and brightness. Ours
includes starting the program; the peer's does not include starting Python.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from harness.context import Context
from harness.machine import CORES
from harness.processes import require
from harness.results import Figure, Row, speed_up
from harness.timing import lap

# It has no types.
OpenEXR = import_module("OpenEXR")
RING = [(v, u) for v in range(-2, 3) for u in range(-2, 3) if max(abs(u), abs(v)) == 2]
NEAR = [(v, u) for v in range(-1, 2) for u in range(-1, 2) if u or v]


def write(folder: Path, seed: int, count: int, compression: str) -> list[Path]:
    """Write noisy 1080p frames of half RGBA, each with a few fireflies."""
    random, paths = np.random.default_rng(seed), [folder / f"a.{it:04}.exr" for it in range(count)]
    for path in paths:
        ramp = np.linspace(0.1, 0.9, 1920)[None, :, None]
        pixels = (ramp * random.normal(1, 0.02, (1080, 1920, 4))).astype("e")
        pixels[100::200, 100::200], pixels[..., 3] = 30, 1
        header = {"compression": getattr(OpenEXR, f"{compression}_COMPRESSION")}
        OpenEXR.File({"type": OpenEXR.scanlineimage, **header}, {"RGBA": pixels}).write(str(path))
    return paths


def measured(path: Path) -> dict[str, Any]:
    """Measure one frame as `cortexel frames` does."""
    channels = OpenEXR.File(str(path), separate_channels=True).channels()
    red, green, blue, alpha = (channels[it].pixels.astype("f") for it in "RGBA")
    highest, covered = np.maximum(np.maximum(red, green), blue), alpha > 0
    dark, peak = highest < 0.001, highest.max()
    lowest = np.minimum(np.minimum(red, green), blue) if peak in (1, 65504) else None
    light = 0.2126 * red + 0.7152 * green + 0.0722 * blue
    inner = light[2:-2, 2:-2]
    y, x = (it + 2 for it in np.nonzero((inner > 0.25) & (inner > 2 * light[:-4, 2:-2])))
    value = light[y, x]
    ring, near = (np.array([light[y + v, x + u] for v, u in it]) for it in (RING, NEAR))
    is_lone = (value > 2 * ring.max(0)) & (value >= near.max(0))
    is_bright = value - ring.mean(0) > np.maximum(10 * ring.std(0), 0.25)
    cells = np.clip(light, 0, 4).reshape(8, 135, 8, 240).mean((1, 3))
    return {
        "non_finite": sum(np.count_nonzero(~np.isfinite(it)) for it in (red, green, blue, alpha)),
        "black": np.count_nonzero(dark & covered),
        "clipped": 0 if lowest is None else np.count_nonzero((lowest >= peak) & covered),
        "fireflies": np.count_nonzero(is_lone & is_bright),
        "brightness": cells.mean(),
    }


def compare(context: Context, compression: str, count: int) -> Figure:
    """The two sides take turns."""
    folder, ours, theirs = context.folder(), [], []
    paths = write(folder, context.seed, count, compression)
    with ThreadPoolExecutor(CORES) as pool:
        for _ in range(context.rounds(3)):
            ours.append(context.cortexel("frames", folder))
            theirs.append(lap(lambda: list(pool.map(measured, paths)), list))
    frames = ours[-1].report["sequences"][0]["frames"]
    for number, wanted in enumerate(theirs[-1].result):
        got = frames[str(number)]["measures"]
        is_as_bright = abs(got["brightness"] - wanted["brightness"]) < 1e-3
        is_same = is_as_bright and got["fireflies"] == wanted["fireflies"]
        require(is_same, f"frame {number}: we measured {got}, and the peer {wanted}")
    case = f"{count} frames of 1080p, {compression}, beside OpenEXR and NumPy"
    return speed_up(case, median(it.seconds for it in ours), median(it.seconds for it in theirs), 2)


def run(context: Context) -> Iterator[Row]:
    for compression in ("ZIPS", "PIZ", "DWAA"):
        yield compare(context, compression, context.largest(2, 8, 24))
