"""Projects: their stores, settings and shared stages."""

import os
import subprocess
import sys
from pathlib import Path

import cortexel
import hou
import pytest
from cortexel import Runtime
from cortexel import houdini as plugin
from sessions import (
    RIM,
    command,
    configure,
    idle_until,
    restart,
    set_job,
    texts,
)

pytestmark = pytest.mark.usefixtures("home")


def test_each_project_has_its_own_store_outside_it(tmp_path, home):
    session, seen = plugin.start(), []
    session.on_change(lambda: seen.append(session.project))
    session.runtime.deposit(RIM, tags=["ours"])
    command = [sys.executable, "-m", "cortexel", "houdini", "store", session.project]
    assert subprocess.check_output(command, text=True).strip() == session.store
    assert Path(session.store).is_relative_to(home) and not os.listdir(session.project)
    set_job(tmp_path / "desert")
    idle_until(lambda: session.project == str(tmp_path / "desert"))
    assert seen == [None, session.project] and texts(session) == []
    hou._control.files["a.hip"] = lambda: set_job(tmp_path / "harbour")
    hou.hipFile.load("a.hip")
    assert session.wait_until_open() and texts(session) == [RIM]


def test_an_unset_job_gets_the_default_store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path / "harbour")
    for job in ("", os.environ["HOME"], os.getcwd()):
        hou.putenv("JOB", job)
        session = restart()
        assert session.store == os.environ["CORTEXEL_STORE"]
    with pytest.raises(cortexel.Error, match="JOB is not set"):
        session.publish().result(30)
    os.mkdir("cortexel")
    assert restart().project == os.getcwd()


def test_the_teams_stages_are_taken_in_once_and_grant_nothing(tmp_path, monkeypatch):
    stages = tmp_path / "harbour" / "cortexel"
    monkeypatch.setenv("CORTEXEL_HOUDINI_STORES", str(tmp_path / "mira"))
    mira = plugin.start()
    mira.runtime.deposit(RIM, tags=["ours"])
    mira.runtime.observe("private", "I am worn out by this shot")
    assert mira.publish("mira").result(30)["path"] == str(stages / "mira.usda")
    assert not any("worn out" in it.read_text() for it in stages.rglob("*.usda"))
    with pytest.raises(ValueError, match="only letters"):
        mira.publish("../mira").result(30)
    (stages / "broken.usda").write_text("#usda 1.0\ndef {")
    with Runtime.in_memory(settings={"model.base_url": "http://127.0.0.1:9"}) as other:
        other.export(stages / "rerouted.usda", personal=True)

    monkeypatch.setenv("CORTEXEL_HOUDINI_STORES", str(tmp_path / "tom"))
    tom = restart()
    assert texts(tom) == [RIM] and tom.runtime.settings()["model.base_url"] == ""
    assert ["broken.usda was passed over" in it for it in tom.warnings] == [True]
    assert [it.name for it in cortexel._native.changed_stages(stages, tom.store)] == ["broken.usda"]
    with Runtime.in_memory() as other:
        other.deposit("Fog stays thin", tags=["ours"])
        other.export(stages / "mira.usda")
    hou.hipFile.load("shot.hip")
    assert tom.wait_until_open() and texts(tom) == [RIM, "Fog stays thin"]


def test_a_project_follows_the_persons_settings_until_it_has_its_own():
    configure(name="first")
    with Runtime.open(os.environ["CORTEXEL_STORE"]) as own:
        own.configure({"cognition.enabled": False})
    settings = plugin.start().runtime.settings()
    assert (settings["model.name"], settings["cognition.enabled"]) == ("first", False)
    with Runtime.open(os.environ["CORTEXEL_STORE"]) as own:
        own.add_delegate("local", "second", base_url="http://127.0.0.1:9")
    session = restart()
    assert [(it["name"], it["confirmed"]) for it in session.runtime.delegates()] == [
        ("local", True)
    ]
    session.runtime.remove_delegate("local")
    session.runtime.configure({"model.name": "for this show"})
    assert [it["model"]["name"] for it in restart().runtime.delegates()] == ["for this show"]


def test_an_inherited_job_is_a_project_even_as_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path / "harbour")
    monkeypatch.setenv("JOB", os.getcwd())
    session = plugin.start()
    assert session.has_project and session.project == os.getcwd()


def test_a_later_change_of_working_folder_changes_no_project(tmp_path, monkeypatch):
    plugin.start()
    set_job(tmp_path / "desert")
    monkeypatch.chdir(tmp_path / "desert")
    assert restart().project == os.getcwd()


def test_a_choice_holds_in_every_project_unless_it_is_for_one(tmp_path):
    session = plugin.start()

    def chosen_in(project):
        set_job(tmp_path / project)
        idle_until(lambda: session.project == str(tmp_path / project))
        return [session.runtime.settings()[it] for it in ("model.name", "cognition.enabled")]

    session.choose({"model.name": "first", "cognition.enabled": False})
    assert chosen_in("desert") == ["first", False]
    session.choose({"model.name": "second"})
    assert chosen_in("harbour") == ["second", False]
    session.choose({"model.name": "here"}, everywhere=False)
    assert [chosen_in(it)[0] for it in ("desert", "harbour")] == ["second", "here"]
    session.runtime.add_delegate("big", "m", base_url="http://127.0.0.1:9")
    with pytest.raises(cortexel.Error, match="delegates would answer instead"):
        session.choose({"model.name": "unused"})


def test_only_its_author_publishes_a_memory_and_can_take_it_back(tmp_path, monkeypatch):
    def at(machine):
        monkeypatch.setenv("CORTEXEL_HOUDINI_STORES", str(tmp_path / machine))
        return restart()

    mira = at("mira")
    rim = mira.runtime.deposit(RIM, tags=["ours"])
    mira.runtime.deposit("Fog stays thin", tags=["ours"])
    mira.runtime.set_fact("crate", "finish", "weathered", source="mira")
    mira.publish("mira").result(30)
    assert at("mira's laptop").publish("mira").result(30)["memories"] == 2
    tom = at("tom")
    tom.runtime.deposit("Rain falls left", tags=["ours"])
    assert RIM in texts(tom) and tom.publish("tom").result(30)["memories"] == 1
    layers = Path(tom.project).glob("cortexel/tom.layers/*")
    assert tom.runtime.facts("crate") and not any("weathered" in it.read_text() for it in layers)
    store = at("mira").store
    assert "mira.usda still has" in command("forget", "--store", store, rim).stderr
    mira = restart()
    assert "mira.usda still has" in mira.warnings[-1]
    mira.publish("mira").result(30)
    assert not restart().warnings
    assert sorted(texts(at("newcomer"))) == ["Fog stays thin", "Rain falls left"]
