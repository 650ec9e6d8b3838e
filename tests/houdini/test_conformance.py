"""The double, the host and the templates, against what was captured from real Houdini.

`unconfirmed.txt` lists what the captures can neither confirm nor deny. Run with
CORTEXEL_UPDATE_DOCS=1 to write it again.
"""

import ast
import enum
import inspect
import json
import os
from pathlib import Path

import captures
import cortexel.houdini
import hou
import pdg
import pytest
from cortexel.houdini import survey

HERE = Path(__file__).parent
HOMES = {"cops": "Cop", "tops": "Top", "usd": "Lop", "render": "Lop", "material": "Lop"}
INSIDE = {"/obj": "Object", "/stage": "Lop", "/out": "Driver", "/mat": "Vop", "/img": "CopNet"}
HOLDS = {
    "geo": "Sop",
    "topnet": "Top",
    "copnet": "Cop",
    "cop2net": "Cop2",
    "materiallibrary": "Vop",
}


@pytest.fixture(scope="module")
def real():
    return captures.load()


def public(thing):
    return [name for name in dir(thing) if not name.startswith("_")]


def names_of_the_double():
    for module in (hou, pdg):
        for name in public(module):
            thing, dotted = getattr(module, name), f"{module.__name__}.{name}"
            origin = getattr(thing, "__module__", None) or type(thing).__module__
            if inspect.ismodule(thing) or not origin.startswith(module.__name__):
                continue
            yield dotted
            if isinstance(thing, enum.EnumMeta):
                yield from (f"{dotted}.{it}" for it in thing.__members__)
            elif not inspect.isfunction(thing):
                own = set(public(thing)) - set(dir(Exception))
                yield from (f"{dotted}.{it}" for it in own)


def names_in_the_host():
    for path in Path(cortexel.houdini.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            dotted = ast.unparse(node) if isinstance(node, ast.Attribute) else ""
            if dotted.startswith(("hou.", "pdg.", "hdefereval.")) and "(" not in dotted:
                yield dotted


def test_every_name_is_a_real_one(real):
    names = {*names_of_the_double(), *names_in_the_host()}
    assert {"hou.OpNode.parm", "hou.undos.group", "pdg.EventType.CookComplete"} <= names
    assert not real.source_of("hou.pdgEventType") and not real.source_of("hou.ui.processEvents")
    assert sorted(it for it in names if not real.source_of(it)) == []


def double_types():
    for path in sorted((HERE / "double" / "types").glob("*.json")):
        yield from json.loads(path.read_text()).items()


def test_the_doubles_types_are_real_ones(real):
    faults = []
    for kind, spec in double_types():
        faults += [] if kind in real.builds else [kind]
        for name, own in spec.get("parms", {}).items():
            template = real.parm(kind, name)
            menu = own.get("menu", []) if isinstance(own, dict) else []
            if template is None or not set(menu) <= set(template.get("menu_tokens", menu)):
                faults.append(f"{kind} {name}")
    assert faults == []


def nodes_in(name, template, real):
    """For each primitive on nodes of a known type: the types that it may be, and the primitive."""
    made = {}
    for op in survey.primitives_in(template):
        if op.get("op") == "create":
            parent = op.get("parent") if isinstance(op.get("parent"), str) else ""
            above = made.get(parent[1:], [[""]])[0][0].rpartition("/")[2]
            likely = INSIDE.get(parent) or HOLDS.get(above) or HOMES.get(name.split("_")[0])
            choices = []
            for names in survey.values_of(op["type"]):
                names = [names] if isinstance(names, str) else names
                for home in (likely, "Sop", "Object", "Lop", "Cop", "Cop2", "Top", "Vop"):
                    kinds = [f"{home}/{it}" for it in names]
                    if any(map(real.versions, kinds)):
                        break
                choices.append(kinds)
            if isinstance(op.get("id"), str) and choices:
                made[op["id"]] = choices
        else:
            node = op.get("node") if isinstance(op.get("node"), str) else ""
            choices = [op["of"]] if "of" in op else made.get(node[1:], [])
        yield from ((kinds, op) for kinds in choices)


def check_templates(real):
    faults, unconfirmed, checked = set(), set(), 0
    for name, template in survey.templates().items():
        for kinds, op in nodes_in(name, template, real):
            builds = set().union(*map(real.builds_with, kinds))
            if not builds:
                faults.add(f"{name}: no build has {kinds}")
            elif lacking := sorted({"20.5", "21.0", "22.0"} - builds):
                unconfirmed.add(f"{kinds[0]} is not in {' or '.join(lacking)}")
            for kind in filter(real.versions, kinds):
                for parm, value in survey.parameters_of(op).items():
                    found, checked = real.parm(kind, parm), checked + 1
                    if found == {}:
                        unconfirmed.add(f"{kind} has no captured parameters: {parm}")
                    elif found is None and not op.get("optional"):
                        faults.add(f"{name}: {kind} has no {parm}")
                    elif found and found.get("type") == "Menu":
                        tokens = {it for it in survey.values_of(value) if isinstance(it, str)}
                        for token in tokens - set(found["menu_tokens"]):
                            faults.add(f"{name}: {parm} of {kind} has no choice {token}")
    return faults, unconfirmed, checked


def test_the_templates_name_real_types_parameters_and_choices(real):
    faults, _, checked = check_templates(real)
    assert sorted(faults) == [] and checked > 200


def test_what_the_captures_cannot_confirm_is_listed(real):
    used = {*names_of_the_double(), *names_in_the_host()}
    lines = {f"{it} is only in the stubs" for it in used if real.source_of(it) == "stubs"}
    text = "".join(f"{it}\n" for it in sorted(lines | check_templates(real)[1]))
    if os.environ.get("CORTEXEL_UPDATE_DOCS"):
        (HERE / "unconfirmed.txt").write_text(text)
    assert (HERE / "unconfirmed.txt").read_text() == text
