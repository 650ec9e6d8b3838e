"""A reader of the docs: a new home and working folder, in which they type what a page shows."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import cortexel
from docs_pages import ROOT

PATIENCE_SECONDS = 90
# These run until Ctrl+C, and say something once they are up.
SERVERS = re.compile(r"cortexel (inspect(?!.*--report)|.*--follow|mcp .*--http)")
GREETING = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "reader", "version": "1"},
}
# What the reader, or their client, types into a command.
TYPED = {
    "cortexel intake": "2\nspecific details\n\ndone\n",
    "cortexel chat": "What do we deliver in?\n",
    "cortexel mcp": json.dumps(
        {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": GREETING}
    )
    + "\n",
}
HYTHON = """#!{python}
import runpy, sys
sys.path.insert(0, {double!r})
import hou
hou._control.reset(has_ui=False)
if sys.argv[1] == "-m":
    runpy.run_module(sys.argv[2], run_name="__main__")
else:
    runpy.run_path(sys.argv[1], run_name="__main__")
"""


class Reader(ExitStack):
    """They have no key, and `model_url`, on this machine, is their proxy for every other host."""

    def __init__(self, folder: Path, model_url: str) -> None:
        super().__init__()
        self.home, self.work = folder / "home", folder / "work"
        self.store, self.model_url = self.home / ".local/share/cortexel/store", model_url
        self.python = sys.executable
        # What stands in the docs for something of the reader's own, and how to get that.
        self.stand_ins: dict[str, Callable[[], object]] = {
            "http://localhost:11434": lambda: model_url,
            "/path/to/cortexel": lambda: ROOT,
            "/shows/harbour": lambda: self.home / "shows/harbour",
            "/tools/cortexel": lambda: folder / "studio",
        }
        self._exports: list[str] = []
        # Each installed plugin has a copy of the native module, which is large.
        self.callback(shutil.rmtree, folder)
        self.home.mkdir()
        double = str(ROOT / "tests/houdini/double")
        hython = self.write("~/bin/hython", HYTHON.format(python=sys.executable, double=double))
        hython.chmod(0o755)
        self.work.mkdir()
        programs = [hython.parent, Path(sys.executable).parent, os.environ["PATH"]]
        self.variables = {
            "HOME": str(self.home),
            "PATH": os.pathsep.join(map(str, programs)),
            "PYTHONPATH": os.environ.get("PYTHONPATH", ""),
            "TMPDIR": str(folder),
            "LANG": "C.UTF-8",
            "OMP_NUM_THREADS": "1",
            "ALL_PROXY": model_url,
            "NO_PROXY": "127.0.0.1",
            "HF_ENDPOINT": model_url,
        }

    def path(self, name: str) -> Path:
        """A place in their working folder, or with `~/` in their home. Its parent is made."""
        path = self.home / name[2:] if name.startswith("~/") else self.work / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def write(self, name: str, text: str) -> Path:
        self.path(name).write_text(text, encoding="utf-8")
        return self.path(name)

    def runtime(self, **options: Any) -> cortexel.Runtime:
        """Another program on their default store, which stays open."""
        return self.enter_context(cortexel.Runtime.open(self.store, **options))

    def shell(self, command: str) -> str:
        """Run a command that must succeed, and give all that it prints."""
        command = self._made_their_own(command)
        inside = (str(self.home.parent), str(ROOT), sys.executable, "/dev/null")
        paths = re.findall(r"""(?<![^\s="'>])/[^\s"']+""", command)
        assert all(it.startswith(inside) for it in paths), f"give a stand-in for a path: {command}"

        is_server = SERVERS.match(command)
        script = "\n".join([*self._exports, f"exec {command}" if is_server else command])
        if command.startswith("export "):
            self._exports.append(command)
        with subprocess.Popen(
            ["bash", "-euo", "pipefail", "-c", script],
            cwd=self.work,
            env=self.variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            start_new_session=True,
        ) as process:
            watch = threading.Timer(PATIENCE_SECONDS, _kill, [process])
            watch.start()
            try:
                said = _interrupt(process, command) if is_server else ""
                said += process.communicate(TYPED.get(command, ""))[0]
            finally:
                watch.cancel()
        statuses = (0, -signal.SIGINT) if is_server else (0,)
        assert process.returncode in statuses, (
            f"{command}\nended with {process.returncode}:\n{said}"
        )
        return said

    def script(self, code: str) -> str:
        """Run Python. A fragment gets `cortexel`, and an open runtime as `rt` and `runtime`."""
        if not re.search(r"(?m)^(import|from) ", code):
            opening = f"rt = runtime = cortexel.Runtime.open({str(self.store)!r})"
            code = f"import cortexel\n{opening}\n{code}"
        self.write("example.py", self._made_their_own(code))
        return self.shell(f"{shlex.quote(self.python)} example.py")

    def _made_their_own(self, text: str) -> str:
        for mark, value in self.stand_ins.items():
            whole_word = rf"(?<![\w~/]){re.escape(mark)}\b"
            text = re.sub(whole_word, lambda _, value=value: str(value()), text)
        return text


def _kill(process: subprocess.Popen[str]) -> None:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


def _interrupt(server: subprocess.Popen[str], command: str) -> str:
    """Press Ctrl+C once it has given its address, or taken something in."""
    said = ""
    assert server.stdout
    for line in server.stdout:
        said += line
        if re.search(r"http://127\.0\.0\.1:|Z added ", line):
            server.send_signal(signal.SIGINT)
            return said
    raise AssertionError(f"{command}\nnever came up:\n{said}")
