"""The self-test, on the double: it passes, it can fail, and it leaves the user's things alone."""

import json
import os
import subprocess
import sys
from pathlib import Path

import hou
import pytest
from cortexel.houdini import selftest, survey

HYTHON = """
import runpy, sys
sys.path.insert(0, sys.argv[1])
import hou
hou._control.reset(has_ui=False, has_undo=False)
runpy.run_module("cortexel.houdini.selftest", run_name="__main__")
"""


@pytest.fixture(autouse=True)
def hython(houdini, tmp_path, monkeypatch):
    hou._control.reset(has_ui=False)
    for name in ("HOME", "XDG_DATA_HOME", "JOB", "TMPDIR"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.delenv("CORTEXEL_STORE", raising=False)


def verdicts(report):
    lines = [it.split() for it in report.splitlines()[1:-1] if not it.startswith(" ")]
    return {name: verdict for verdict, name, *_ in lines}


def test_every_check_passes(capsys):
    status, report = selftest.main(), capsys.readouterr().out
    assert status == 0 and list(verdicts(report).values()) == ["pass"] * 8, report
    assert hou.hipFile.eventCallbacks() == () and hou.node("/obj").children() == ()


def test_as_a_program_it_touches_none_of_the_users_files(tmp_path):
    command = [sys.executable, "-c", HYTHON, Path(__file__).parent / "double"]
    paths = os.pathsep.join(map(os.path.abspath, sys.path))
    variables = {**os.environ, "PYTHONPATH": paths}
    done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, check=False)
    assert (done.returncode, done.stderr) == (0, b""), done.stdout
    assert verdicts(done.stdout.decode())["undo"] == "skip" and not os.listdir(tmp_path)


def test_a_failure_is_reported_without_personal_paths(tmp_path, monkeypatch, capsys):
    def broken():
        raise hou.OperationFailed(
            f"{tmp_path}/a.hip, /shows/secret/b.hip, P:\\secret in /obj/crate"
        )

    monkeypatch.setattr(hou.undos, "performUndo", broken)
    status, (report, errors) = selftest.main(), capsys.readouterr()
    assert status == 1 and verdicts(report)["undo"] == "FAIL" and "/obj/crate" in report
    assert str(tmp_path) not in report + errors and "secret" not in report + errors


def test_a_studios_policy_holds_but_its_stores_are_not_used(tmp_path, monkeypatch, capsys):
    rules = {"denied_tools": ["tops"], "stores": str(tmp_path / "stores")}
    (tmp_path / "policy.json").write_text(json.dumps(rules))
    monkeypatch.setenv("CORTEXEL_HOUDINI_POLICY", str(tmp_path / "policy.json"))
    assert selftest.main() == 0 and verdicts(capsys.readouterr().out)["cook"] == "skip"
    assert not (tmp_path / "stores").exists()


def test_it_will_not_clear_a_scene_that_is_open(capsys):
    hou.hipFile.load("shot.hip")
    hou.node("/obj").createNode("geo", "hero")
    assert (
        selftest.main() == 1 and hou.node("/obj/hero") and "new hython" in capsys.readouterr().err
    )


def test_the_survey_finds_what_a_build_lacks():
    made = survey.Survey()
    choices = {"$": "limit", "map": {"one": "1", "many": "lots"}}
    template = [
        {"op": "create", "id": "home", "parent": "/obj", "type": ["gone", "geo"]},
        {"op": "create", "parent": "@home", "type": "bocks"},
        {"op": "set", "node": "@home", "parms": {"ty": 1, "tw": 1}},
        {"op": "create", "type": "localscheduler", "parms": {"maxprocsmenu": choices}},
        {"op": "create", "type": "wedge", "parms": {"name#": "a", "nome#": "a"}},
        {"op": "set", "of": ["Lop/gone"], "parms": {}},
    ]
    made.check("tops_trial", template)
    assert [it.removeprefix("tops_trial: ") for it in made.faults] == [
        "no node type bocks in Sop networks",
        "Object/geo has no parameter tw",
        "maxprocsmenu of Top/localscheduler has no choice lots",
        "Top/wedge has no parameter nome#",
        "none of the node types Lop/gone",
    ]
