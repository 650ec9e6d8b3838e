"""Checks a rendered sequence with `cortexel frames`, and with OpenEXR and NumPy.

Both decode every channel, use every core, and must count the same fireflies and brightness. Ours
includes starting the program; the peer's does not include starting Python.
"""

import argparse
import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from common import Comparison, add_run_options, positive, report, run_cortexel

# It has no types.
OpenEXR = import_module("OpenEXR")
RING = [(v, u) for v in range(-2, 3) for u in range(-2, 3) if max(abs(u), abs(v)) == 2]
NEAR = [(v, u) for v in range(-1, 2) for u in range(-1, 2) if u or v]


def write(folder: Path, count: int, compression: str) -> list[Path]:
    """Write noisy 1080p frames of half RGBA, each with a few fireflies."""
    random, paths = np.random.default_rng(0), [folder / f"a.{it:04}.exr" for it in range(count)]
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


def compare(binary: Path, compression: str, count: int, repeats: int) -> Comparison:
    """Time both, interleaved, and keep the best of each."""
    ours, theirs = [], []
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        paths = write(Path(folder), count, compression)
        for _ in range(repeats):
            run = run_cortexel(binary, "frames", folder)
            began = time.perf_counter()
            expected = list(pool.map(measured, paths))
            theirs.append(time.perf_counter() - began)
            ours.append(run.seconds)
    for number, wanted in enumerate(expected):
        got = run.report["sequences"][0]["frames"][str(number)]["measures"]
        is_as_bright = abs(got["brightness"] - wanted["brightness"]) < 1e-3
        if got["fireflies"] != wanted["fireflies"] or not is_as_bright:
            sys.exit(f"frame {number}: we measured {got}, and the peer {wanted}")
    return Comparison(f"{count} frames of 1080p, {compression}", min(ours), min(theirs), 2)


def main() -> None:
    """Compare, and exit with 1 if a target is missed."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=positive, default=24)
    add_run_options(parser, repeats=3)
    asked = parser.parse_args()
    kinds = ("ZIPS", "PIZ", "DWAA")
    rows = [compare(asked.binary, it, asked.frames, asked.repeats) for it in kinds]
    sys.exit(not report("OpenEXR + NumPy", rows))


if __name__ == "__main__":
    main()
