"""Worlds exported by the `cortexel` binary, for Pixar's library to judge."""

import json
import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest
from pxr import Plug

ROOT = Path(__file__).resolve().parents[2]
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))

# USD reads its schemas once, at their first use.
Plug.Registry().RegisterPlugins(str(ROOT / "schema"))

Cortexel = Callable[..., Any]


@pytest.fixture(scope="session")
def cortexel() -> Cortexel:
    """Run a command, and return what it prints with `--json`."""
    environment = {name: value for name, value in os.environ.items() if name != "CORTEXEL_STORE"}

    def run(*arguments: object, stdin: str = "") -> Any:
        command = [str(TARGET / "debug" / "cortexel"), *map(str, arguments), "--json"]
        done = subprocess.run(
            command, input=stdin.encode(), capture_output=True, env=environment, check=False
        )
        assert done.returncode == 0, done.stderr.decode()
        return json.loads(done.stdout)

    return run


@pytest.fixture(scope="session")
def scenes() -> Path:
    return ROOT / "scenes"


@pytest.fixture(scope="session")
def hard_texts() -> list[str]:
    return [
        "both \"double\" and 'single' quotes, \"\"\" and '''",
        "backslashes \\ \\n \\x41 and one at the end \\",
        'line one\nline two\r\ttabbed """ \'\'\'\nlast"',
        "灯台の光は12秒ごとに回る 🎬 é\u00a0\u2028.",
        "before\0after, a real ␀, a real ␛ and \x1babc \x7f.",
        'def Xform "Fake" { float utility = 9 } # @asset@ </Path>',
    ]


@pytest.fixture(scope="session")
def store(
    cortexel: Cortexel,
    scenes: Path,
    hard_texts: list[str],
    tmp_path_factory: pytest.TempPathFactory,
) -> Path:
    """A store with a whole day's work, and each hard text in every string of a memory."""
    folder = tmp_path_factory.mktemp("world") / "store"
    cortexel("run", scenes / "studio_day.ron", "--store", folder)
    for text in hard_texts:
        label = text.replace("\0", "")
        options = [f"--{name}={label}" for name in ["author", "scope", "reason", "node"]]
        options += ["--frame=-12", "--floor=0.30000000000000004"]
        cortexel("remember", "-", "--store", folder, *options, stdin=text)
    return folder


@pytest.fixture
def world(cortexel: Cortexel, store: Path, tmp_path: Path) -> Path:
    """The root layer of the store's whole world."""
    cortexel("export", tmp_path / "world.usda", "--personal", "--store", store)
    return tmp_path / "world.usda"
