"""What every install must be able to do, with no checkout at hand and an empty home."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

PINNED = Path(__file__).resolve().parents[1] / "tests" / "data" / "pinned"

THROUGH_PYTHON = """
import cortexel, pathlib, sys
package = pathlib.Path(cortexel.__file__).resolve().parent
assert package.is_relative_to(pathlib.Path(sys.prefix).resolve()), package
assert (package / "py.typed").is_file() and (package / "_native.pyi").is_file()
with cortexel.Runtime.open("store") as runtime:
    assert "ACEScg" in runtime.query("what do we deliver in?")[0].payload
    states = [runtime.observe("monday", "Soften the fill") for _ in range(3)]
    assert set(states[-1].forecast) == {1, 5}
with cortexel.Runtime.in_memory() as runtime:
    print(runtime.run("studio_day")["state_hash"])
"""

AS_HOUDINI_DOES = """
import sys
sys.path.insert(0, sys.argv[1])
import cortexel.houdini
with cortexel.Runtime.in_memory() as runtime:
    runtime.deposit("The fog cache is on the farm")
    print(len(runtime))
"""


class User:
    """Someone whose path has one install's programs, and nothing else."""

    def __init__(self, programs: Path, home: Path) -> None:
        home.mkdir()
        self.programs, self.home = programs, home
        self.environment = {"HOME": str(home), "USERPROFILE": str(home), "PATH": str(programs)}
        if "SYSTEMROOT" in os.environ:
            self.environment["SYSTEMROOT"] = os.environ["SYSTEMROOT"]

    def run(self, program: str, *arguments: str, environment: dict[str, str] | None = None) -> str:
        command = [str(self.programs / program), *arguments]
        return subprocess.check_output(
            command, cwd=self.home, env=environment or self.environment, encoding="utf-8"
        )

    def cortexel(self, *arguments: str, environment: dict[str, str] | None = None) -> Any:
        return json.loads(self.run("cortexel", *arguments, "--json", environment=environment))

    def read(self, path: str) -> str:
        return (self.home / path).read_text(encoding="utf-8")

    def write(self, path: str, text: str) -> None:
        (self.home / path).write_text(text, encoding="utf-8")


def check_command(user: User) -> None:
    for check in (_scenes, _transcript, _store_and_stage, _forecast):
        check(user)
    assert "remember" in user.run("cortexel", "completions", "bash")


def check_python(user: User) -> None:
    state_hash = user.run("python", "-c", THROUGH_PYTHON).strip()
    assert state_hash == user.cortexel("run", "studio_day")["state_hash"]


def check_houdini(user: User, *options: str, environment: dict[str, str] | None = None) -> None:
    """The plugin that is installed works in a Python that has no packages of its own."""
    done = user.cortexel("houdini", "install", "--prefs=h21", *options, environment=environment)
    plugin = Path(done["installed"][0]["plugin"])
    assert plugin.name in json.loads(user.read("h21/packages/cortexel.json"))["hpath"]
    assert (plugin / "python_panels" / "cortexel.pypanel").is_file()
    library = str(plugin / "scripts" / "python")
    assert user.run(sys.executable, "-I", "-S", "-c", AS_HOUDINI_DOES, library).strip() == "1"


def check_houdini_without_a_package(user: User) -> None:
    done = user.cortexel("houdini", "install", "--prefs=h21")
    assert not done["self_contained"] and "--build" in done["missing"], done


def _scenes(user: User) -> None:
    day = user.cortexel("run", "studio_day", "--report", "day.html")
    assert day["prompts"] > 0 and "A day in the lighting department" in user.read("day.html")
    copy = user.cortexel("sample", "studio_day")["path"]
    assert user.cortexel("run", copy)["state_hash"] == day["state_hash"]
    # Every system and build must reach the very same world.
    user.write("pinned.ron", PINNED.with_suffix(".ron").read_text(encoding="utf-8"))
    pinned = PINNED.with_suffix(".hash").read_text().strip()
    assert user.cortexel("run", "pinned.ron")["state_hash"] == pinned


def _transcript(user: User) -> None:
    turns = [
        ("user", "Bake the lights for shot 40"),
        ("assistant", [{"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": "b"}}]),
        ("user", [{"type": "tool_result", "tool_use_id": "t", "content": "no", "is_error": True}]),
    ]
    lines = [
        {
            "type": role,
            "uuid": str(at),
            "sessionId": "monday",
            "cwd": "/show/alley",
            "timestamp": f"2026-03-09T09:0{at}:00Z",
            "message": {"role": role, "content": content},
        }
        for at, (role, content) in enumerate(turns)
    ]
    user.write("monday.jsonl", "".join(json.dumps(line) + "\n" for line in lines))
    played = user.cortexel("replay", "monday.jsonl")
    assert [played[it] for it in ("prompts", "tool_calls", "tool_errors")] == [1, 1, 1], played


def _store_and_stage(user: User) -> None:
    for text in ("We deliver in ACEScg", "The fog cache is on the farm"):
        user.cortexel("remember", text, "--store=store")
    hits = user.cortexel("recall", "what do we deliver in?", "--store=store")
    assert hits[0]["payload"] == "We deliver in ACEScg", hits
    user.cortexel("export", "world.usda", "--personal", "--store=store")
    stored = user.cortexel("status", "--store=store")
    assert user.cortexel("run", "world.usda")["state_hash"] == stored["state_hash"]
    user.cortexel("schema", "schema")
    assert "UsdCortexelMemory" in user.read("schema/plugInfo.json")
    assert 'class CortexelMemory "CortexelMemory"' in user.read("schema/generatedSchema.usda")


def _forecast(user: User) -> None:
    judged = user.cortexel("forecast", "eval", "--generated=20", "--store=store")
    score = next(it for it in judged["sets"][0]["accuracy"] if it["facet"] == "all four")
    assert judged["built_in"] and score["right"]["count"] > score["same_as_now"]["count"], score
