"""`cortexel frames`, on files that OpenEXR's and Pillow's own libraries wrote."""

import json
import struct
import subprocess
import sys
import zlib

import numpy as np
import OpenEXR
import pytest
from PIL import Image

READABLE = ["NO", "RLE", "ZIPS", "ZIP", "PIZ", "PXR24", "B44", "B44A", "DWAA", "DWAB"]


def run(*arguments):
    command = [sys.executable, "-m", "cortexel", "frames", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def reports(folder, *options):
    """The report on each file, by the stem of its name."""
    found = json.loads(run(folder, "--json", *options).stdout)["sequences"]
    return {it["name"][len(str(folder)) + 1 : -4]: it["frames"]["0"] for it in found}


def checks(report):
    return [it["check"] for it in report["issues"]]


def ramp(kind="f", channels=3):
    return np.tile(np.linspace(0.1, 0.5, 72)[None, :, None], (40, 1, channels)).astype(kind)


def exr(path, channels, **header):
    OpenEXR.File({"type": OpenEXR.scanlineimage, **header}, channels).write(str(path))


def window(*corners):
    return np.array(corners[:2], "i"), np.array(corners[2:], "i")


def test_every_compression_gives_the_same_picture(tmp_path):
    tiles = OpenEXR.TileDescription()
    tiles.xSize = tiles.ySize = 32
    layouts = {"lines": {}, "tiles": {"type": OpenEXR.tiledimage, "tiles": tiles}}
    for name in READABLE:
        for kind in "ef":
            for layout, header in layouts.items():
                picture = ramp(kind)
                picture[5::10, 5::10] = 50
                compression = getattr(OpenEXR, f"{name}_COMPRESSION")
                word = name.replace("24", "").replace("44", "")
                path = tmp_path / f"{word}_{kind}_{layout}.exr"
                exr(path, {"RGB": picture}, compression=compression, **header)
    found = reports(tmp_path)
    assert len(found) == 40
    for name, report in found.items():
        assert (checks(report), report["measures"]["fireflies"]) == (["fireflies"], 28), name
        assert report["measures"]["brightness"] == pytest.approx(0.336, abs=0.005), name


def test_data_and_alpha_are_not_taken_for_colour(tmp_path):
    depth, normals, dark = np.full((40, 72), np.inf, "f"), ramp() * 0, ramp("f", 4) * 0
    parts = {"N": {"RGB": normals}, "depth": {"Z": depth}, "C": {"RGB": ramp("e")}}
    parts = [OpenEXR.Part({"type": OpenEXR.scanlineimage}, it, name) for name, it in parts.items()]
    OpenEXR.File(parts).write(str(tmp_path / "parts.exr"))
    planes = {"Z": depth, "RGB": ramp()}
    planes["albedo.R"] = np.full((40, 72), np.nan, "f")
    exr(tmp_path / "layers.exr", planes)
    exr(tmp_path / "depth.exr", {"Z": depth})
    spark = dark.copy()
    spark[10:16, 10:16] = 0.8
    exr(tmp_path / "spark.exr", {"RGBA": spark})
    exr(tmp_path / "empty.exr", {"RGBA": dark.copy()})
    dark[..., 3] = 1
    exr(tmp_path / "unlit.exr", {"RGBA": dark})
    found = reports(tmp_path)
    assert {name: checks(it) for name, it in found.items() if it["issues"]} == {
        "layers": ["nan"],
        "empty": ["empty"],
        "unlit": ["black"],
    }
    assert found["parts"]["layer"] == "C"
    assert "albedo.R" in found["layers"]["issues"][0]["message"]
    assert found["depth"]["skipped"] == ["black", "fireflies", "clipping"]
    assert reports(tmp_path, "--layer", "N")["parts"]["skipped"]


def test_only_what_is_in_both_windows_is_judged(tmp_path):
    overscan = ramp() * 0
    overscan[18:22, 30:40] = 0.5
    data = window(-30, -18, 41, 21)
    exr(tmp_path / "over.exr", {"RGB": overscan}, dataWindow=data, displayWindow=window(0, 0, 9, 3))
    data, display = window(500, 500, 571, 539), window(0, 0, 1919, 1079)
    exr(tmp_path / "crop.exr", {"RGB": ramp()}, dataWindow=data, displayWindow=display)
    found = reports(tmp_path)
    assert found["over"]["measures"]["brightness"] == pytest.approx(0.5)
    assert (found["crop"]["width"], checks(found["crop"]), checks(found["over"])) == (1920, [], [])


def test_every_kind_of_png_is_linear_light(tmp_path):
    grey = np.full((40, 72), 128, "B")
    grey[:4] = 255
    for mode in ("L", "LA", "P", "RGB", "RGBA"):
        Image.fromarray(grey).convert(mode).save(tmp_path / f"as_{mode}.png")
    Image.fromarray(grey.astype("H") * 257).save(tmp_path / "wide.PNG", "png")
    found = reports(tmp_path)
    assert len(found) == 6
    for report in found.values():
        assert checks(report) == ["clipping"]
        assert report["measures"]["brightness"] == pytest.approx(0.1 + 0.9 * 0.2159, abs=1e-3)


def test_what_cannot_be_read_says_why(tmp_path):
    exr(tmp_path / "cut.exr", {"RGB": ramp()})
    whole = (tmp_path / "cut.exr").read_bytes()
    (tmp_path / "cut.exr").write_bytes(whole[:-9])
    exr(tmp_path / "jpeg.exr", {"RGB": ramp()}, compression=OpenEXR.HTJ2K32_COMPRESSION)
    (tmp_path / "empty.exr").touch()
    (tmp_path / "text.png").write_text("hello")
    Image.new("L", (8, 8)).save(tmp_path / "huge.png")
    small = (tmp_path / "huge.png").read_bytes()
    (tmp_path / "short.png").write_bytes(small[:-14])
    head = b"IHDR" + struct.pack(">II", 60000, 60000) + small[24:29]
    (tmp_path / "huge.png").write_bytes(
        small[:12] + head + struct.pack(">I", zlib.crc32(head)) + small[33:]
    )
    words = {"cut": "damaged", "empty": "empty", "text": "not an EXR", "huge": "limit"}
    words |= {"short": "damaged", "jpeg": "write a flat image"}
    found = reports(tmp_path)
    for name, word in words.items():
        assert word in found[name]["issues"][0]["message"]


def test_an_element_may_start_empty_but_not_stay_so(tmp_path):
    for frame in range(1, 7):
        element = ramp("f", 4) * 0
        element[10:30, : max(frame - 2, 0) * 8] = 0.5
        exr(tmp_path / f"fx.{frame:04}.exr", {"RGBA": element})
    assert run(tmp_path).returncode == 0
    assert run(tmp_path / "fx.0001.exr", tmp_path / "fx.0002.exr").returncode == 1


def test_the_status_says_whether_a_sequence_passed(tmp_path):
    for frame in range(-1, 4):
        exr(tmp_path / f"shot_v2.{frame:04}.exr", {"RGB": ramp() * (1.5 if frame == 1 else 1)})
    done = run(tmp_path)
    assert done.returncode == 0
    assert "shot_v2.#.exr: passed, score 0.90, 5 frames\n  1: brightness flickers" in done.stdout
    assert run(tmp_path, "--threshold", "passing_score=0.95").returncode == 1
    assert "score 1.00" in run(tmp_path, "--checks", "black,nan").stdout
    short = run(*tmp_path.iterdir(), "--range", "-1-6")
    assert (short.returncode, "frames 4 to 6 are missing" in short.stdout) == (1, True)
    assert run(tmp_path / "absent.exr").returncode == 1
    assert "unknown field" in run(tmp_path, "--threshold", "flickr=1").stderr
