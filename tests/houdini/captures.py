"""What was captured from real Houdini builds, and what SideFX's type stubs say."""

import ast
import csv
import functools
import json
import os
import re
import sysconfig
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[3] / "shared" / "outside" / "houdini"
SUBCLASSES = {"hou.NodeType": ["OpNodeType"], "hou.ParmTemplate": ["FloatParmTemplate"]}
SUFFIXES = ("x", "y", "z", "w", "r", "g", "b", "a", "1", "2", "3", "4")


def load():
    """The captures. Without them a test is skipped, or in CI fails."""
    if not FOLDER.is_dir():
        stop = pytest.fail if os.environ.get("CORTEXEL_REQUIRE_SHARED") else pytest.skip
        stop("needs the Houdini captures in ../shared/outside")
    return _Captures()


def _json(name):
    return json.loads((FOLDER / name).read_text())


def _stubs():
    """Each class of the `hou` stubs, with its own members and its bases."""
    text = (Path(sysconfig.get_path("purelib")) / "hou-stubs" / "__init__.pyi").read_text()

    def names(body):
        for item in body:
            targets = getattr(item, "targets", [getattr(item, "target", item)])
            yield from (getattr(it, "name", getattr(it, "id", "")) for it in targets)

    module = ast.parse(text).body
    classes = [it for it in module if isinstance(it, ast.ClassDef)]
    members = {it.name: set(names(it.body)) for it in classes}
    bases = {it.name: [getattr(base, "id", "") for base in it.bases] for it in classes}

    def inherited(name):
        return members.get(name, set()).union(*map(inherited, bases.get(name, [])))

    within = {f"hou.{name}.{member}" for name in members for member in inherited(name)}
    return within | {f"hou.{name}" for name in names(module)}


@functools.cache
class _Captures:
    def __init__(self):
        self.symbols = {
            build: set((FOLDER / f"symbols_{build}.txt").read_text().split())
            for build in ("21.0.671", "22.0.400")
        }
        self.probe, self.stubs = _json("gui_probe_22.0.368.json"), _stubs()
        with (FOLDER / "node_types_by_build.tsv").open() as table:
            rows = list(csv.DictReader(table, delimiter="\t"))
        columns = {"20.5": "20.5.654", "21.0": "21.0.440", "22.0": "22.0.368"}
        self.builds = {
            row["type"]: {build for build, it in columns.items() if row[it] != "0"} for row in rows
        }
        self.parms = {}
        for name, parms in _json("nodes_21.0.671_mixed.json")["types"].items():
            if parms:
                self.parms[name] = {it[0]: {} for it in parms}
        for group in ("lop", "top", "cop", "cop2"):
            catalogue = _json(f"nodes_22.0.400_{group}.json")
            for name, kind in catalogue["types"].items():
                name = f"{catalogue['category']}/{name}"
                self.builds.setdefault(name, {"22.0"})
                self.parms[name] = {it["name"]: it for it in kind["parms"]}
        self.encoded = _json("encoded_parm_names_21.0.671.json")

    def source_of(self, name):
        """Where a dotted name is confirmed: "captured", "stubs" or None."""
        if self.probe.get(name) or all(name in it for it in self.symbols.values()):
            return "captured"
        # The double has one class where Houdini has a base and its subclasses.
        owner, _, member = name.rpartition(".")
        if any(self.source_of(f"hou.{it}.{member}") for it in SUBCLASSES.get(owner, ())):
            return "captured"
        return "stubs" if name in self.stubs else None

    def versions(self, kind):
        """A type and its later versions, of which a new node gets the newest."""
        is_a_version = re.compile(re.escape(kind) + r"(::[\d.]+)?").fullmatch
        return sorted(filter(is_a_version, self.builds))

    def builds_with(self, kind):
        return set().union(*(self.builds[it] for it in self.versions(kind)))

    def parm(self, kind, name):
        """A parameter's template; None if the type lacks it; {} if no capture can say."""
        captured = [it for it in self.versions(kind) if it in self.parms]
        if not captured:
            return {}
        parms, name = self.parms[captured[-1]], self.encoded.get(name, name)
        # An instance of a multiparm, or one component of a tuple.
        stems = [name, *(name.removesuffix(end) for end in SUFFIXES if name.endswith(end))]
        for stem in stems:
            for own, template in parms.items():
                if re.fullmatch(re.escape(own).replace(r"\#", r"(\d+|#)"), stem):
                    return {"name": own, **template}
        return None
