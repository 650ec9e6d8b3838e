"""The session: its start, waits and endings."""

import json
import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import cortexel
import hou
import pytest
from cortexel import NotDoneError, Runtime, ToolError, _waiting
from cortexel import houdini as plugin
from cortexel.houdini import workspace
from graphs import failing, generator
from loopback_model import LoopbackModel, hang, say, use
from sessions import (
    GEO,
    KEY,
    RIM,
    command,
    configure,
    idle_until,
    restart,
    set_job,
    talking_to,
)

pytestmark = pytest.mark.usefixtures("home")


def test_stopping_leaves_no_handler_or_thread():
    threads = set(threading.enumerate())
    session = plugin.start()
    assert plugin.start() is plugin.current() is session and session.problem is None
    assert len(hou.ui.eventLoopCallbacks()) == len(hou.hipFile.eventCallbacks()) == 1
    runtime = session.runtime
    plugin.stop()
    plugin.stop()
    assert hou.ui.eventLoopCallbacks() == hou.hipFile.eventCallbacks() == ()
    assert plugin.current() is None and _waiting.meanwhile is None
    idle_until(lambda: set(threading.enumerate()) <= threads)
    with pytest.raises(cortexel.Error, match="closed"):
        len(runtime)
    with pytest.raises(cortexel.Error, match="stopped"):
        session.call(*GEO)


def test_the_main_thread_goes_on_while_a_store_opens(monkeypatch):
    may_open, opened, real = threading.Event(), [], Runtime.open

    def slow(path):
        assert may_open.wait(30)
        opened.append(real(path))
        return opened[-1]

    monkeypatch.setattr(workspace.Runtime, "open", slow)
    session = plugin.start(wait=False)
    hou._control.turn_the_event_loop()
    assert (session.is_opening, session.runtime, session.problem) == (True, None, None)
    may_open.set()
    idle_until(lambda: opened)
    plugin.stop()
    with pytest.raises(cortexel.Error, match="closed"):
        len(opened[0])


def test_a_job_wakes_the_main_thread_without_the_timer():
    call = plugin.start().submit_call(*GEO)
    while not hou.node("/obj/crate"):
        hou._control.deferred.get(timeout=30)()
    assert call.result()["path"] == "/obj/crate"


@pytest.mark.parametrize(
    "wait",
    [
        lambda session, turn: session.wait(turn, 30),
        lambda _, turn: turn.result(),
        lambda _, turn: list(turn.events()),
    ],
)
def test_waiting_on_the_main_thread_runs_the_turns_tools(wait):
    hou.node("/obj").createNode("geo", "hero").setSelected(True)
    hou.setFrame(1012)
    with LoopbackModel([use(*GEO), say("Made.")]) as model:
        session = talking_to(model)
        turn = session.submit("make a crate")
        wait(session, turn)
    assert turn.result().text == "Made." and hou.node("/obj/crate") and session.turns == []
    asked = json.dumps(model.requests[0].messages)
    assert "Houdini" in model.requests[0].system and "/obj/hero" in asked and "1012" in asked


def test_an_approval_that_only_the_panel_can_ask_for_is_not_waited_for():
    session, ran = plugin.start(), []
    session.runtime.register_tool("render", lambda _: ran.append(1))
    with pytest.raises(NotDoneError, match="approve=True"):
        session.call("render")
    call = session.submit_call("render")
    with pytest.raises(NotDoneError, match="needs approval"):
        call.result()
    assert session.runtime.call(*GEO)["path"] == "/obj/crate" and ran == []
    session.runtime.approve(call.id)
    session.wait(call)
    session.call("render", approve=True)
    assert ran == [1, 1]


@pytest.mark.parametrize("replace", [hou.hipFile.clear, lambda: hou.hipFile.load("next.hip")])
def test_work_for_the_old_scene_never_lands_in_the_new_one(replace):
    steps = {"atomic": False, "commands": [{"tool": GEO[0], "arguments": GEO[1]}]}
    with LoopbackModel([hang()]) as model:
        session = talking_to(model)
        turns = [session.submit("think"), session.submit("and again")]
        model.wait_for()
        ours = session.submit_call(*GEO)
        # As an external client's are, these are unknown to the session.
        theirs = [session.runtime.submit_call(*GEO, agent="client") for _ in range(2)]
        theirs.append(session.runtime.submit_call("synapse_batch", steps, agent="batcher"))
        replace()
        for approval in session.runtime.approvals():
            # Its end is recorded on another thread, and may come first.
            with suppress(cortexel.Error):
                session.runtime.approve(approval.call)
        for call in (ours, *theirs):
            assert call.wait(30)
        assert [it.result(30).status for it in turns] == ["cancelled"] * 2
    assert hou.node("/obj").children() == () and len(model.requests) == 1
    with pytest.raises(ToolError, match="Cancelled"):
        theirs[0].result()
    assert session.call(*GEO)["path"] == "/obj/crate"


def test_perception_is_told_what_became_of_the_scene(monkeypatch):
    session, kinds = plugin.start(), []
    monkeypatch.setattr(session.perception, "scene_changed", lambda kind, _: kinds.append(kind))
    hou.hipFile.load("a.hip")
    hou.hipFile.save()
    hou.hipFile.save("b.hip")
    hou.hipFile.merge("a.hip")
    assert kinds == ["before_clear", "cleared", "loaded", "saved", "saved_as", "merged"]


def test_a_pasted_key_is_used_and_never_stored(home, capfd):
    with LoopbackModel([say("Hello.")], key=KEY) as model:
        configure(base_url=model.url, key_variable="STUDIO_API_KEY")
        session = plugin.start()
        assert session.key_needed == "STUDIO_API_KEY" and "STUDIO_API_KEY" in hou.ui._status[-1]
        with pytest.raises(ValueError, match="not a key"):
            session.set_key("export KEY=x")
        session.set_key(f" {KEY}\n")
        assert session.key_needed is None and session.submit("hi").result(30).text == "Hello."
    # It was given for that address.
    elsewhere = {"model.base_url": f"{model.url}/other", "model.key_variable": "STUDIO_API_KEY"}
    session.runtime.configure(elsewhere)
    assert session.key_needed == "STUDIO_API_KEY"
    plugin.stop()
    assert not any(KEY.encode() in it.read_bytes() for it in home.rglob("*") if it.is_file())
    assert KEY not in "".join(capfd.readouterr()) + str(os.environ)


def test_hython_has_tools_and_memory_but_no_agent(tmp_path):
    hou._control.reset(has_ui=False, has_undo=False)
    set_job(tmp_path / "harbour")
    session = plugin.start()
    assert not session.has_agent and session.call(*GEO)["path"] == "/obj/crate"
    session.call("store", {"message": RIM})
    assert RIM in str(session.call("recall", {"query": "rim light"}))
    with pytest.raises(cortexel.Error, match="no agent in hython"):
        session.submit("make a box")


def test_a_damaged_store_is_a_problem_and_not_an_exception():
    store = Path(plugin.start().store)
    plugin.stop()
    for file in filter(Path.is_file, store.iterdir()):
        file.write_bytes(b"not a store" * 1000)
    assert str(store) in plugin.start().problem
    hou._control.turn_the_event_loop()
    hou.hipFile.clear()
    shutil.rmtree(store)
    assert restart().problem is None


def test_servers_are_off_until_asked_for_and_follow_the_project(tmp_path):
    session = plugin.start()
    assert session.mcp is None and session.websocket is None
    first = session.serve_mcp()
    assert session.serve_mcp() is first and session.serve_websocket(0).token
    set_job(tmp_path / "desert")
    idle_until(lambda: session.mcp not in (None, first))
    assert session.websocket and not session.warnings
    session.stop_serving()
    assert session.mcp is None and session.websocket is None


def test_houdini_22_says_when_it_quits(monkeypatch):
    session = plugin.start()
    events = SimpleNamespace(BeforeQuit=object(), **hou.hipFileEventType.__members__)
    monkeypatch.setattr(hou, "hipFileEventType", events)
    hou.hipFile.eventCallbacks()[0](events.BeforeQuit)
    assert session.is_stopped and hou.ui.eventLoopCallbacks() == hou.hipFile.eventCallbacks() == ()


def fail_a_cook(session, log):
    generator(2, failing(log)).cookWorkItems(block=True)
    idle_until(lambda: any(it.get("state") == "failed" for it in session.perception.recorded()))
    # The notice follows the record.
    time.sleep(0.3)


@pytest.mark.parametrize("end", ["nothing", "forget", "clear"])
def test_a_failure_is_not_told_once_forgotten_or_of_an_old_scene(end):
    with LoopbackModel([say("Yes.")] * 2) as model:
        session = talking_to(model)
        session.submit("about the crate").result(30)
        fail_a_cook(session, "no licence")
        if end == "forget":
            command("forget", "--store", session.store, "--scope", session.project)
            session.perception.drop_forgotten()
        elif end == "clear":
            hou.hipFile.clear()
        session.submit("again").result(30)
    stands = end == "nothing"
    assert ("no licence" in model.requests[1].user_text) is stands
    assert bool(session.perception.failures_since(0)) is bool(session.perception.cooks()) is stands
    assert [it.prompt for it in session.history] == ["about the crate", "again"][end == "forget" :]


def test_hython_sees_a_scripts_own_cooks(tmp_path):
    hou._control.reset(has_ui=False)
    set_job(tmp_path / "harbour")
    seen = plugin.start().perception
    generator(3, failing("no licence")).cookWorkItems(block=True)
    assert [it["failed"] for it in seen.cooks()] == [3]
    generator(2, name="last").cookWorkItems(block=True)
    seen.stop()
    assert [it["state"] for it in seen.recorded()] == ["failed", "cooked"]


@pytest.mark.parametrize("change", ["clear", "load", "job"])
def test_a_change_of_scene_does_not_wait_for_a_locked_store(change, tmp_path):
    with LoopbackModel([use("bake")]) as model:
        session, ran = talking_to(model), []
        session.runtime.register_tool("bake", ran.append)
        call, turn = session.submit_call("bake"), session.submit("bake it")
        idle_until(lambda: len(session.runtime.approvals()) == 2)
        # Another process, since closing a file here would drop the runtime's own locks.
        script = "import sqlite3, sys; it = sqlite3.connect(sys.argv[1], isolation_level=None)\n"
        script += "it.execute('begin immediate'); print(flush=True); sys.stdin.read()"
        locking = [sys.executable, "-c", script, Path(session.store, "store.db")]
        with subprocess.Popen(locking, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as locker:
            locker.stdout.readline()
            session.perception.scene_changed("saved", "a.hip")
            if change == "job":
                set_job(tmp_path / "desert")
                hou._control.turn_the_event_loop()
                assert session.is_opening
            else:
                hou.hipFile.clear() if change == "clear" else hou.hipFile.load("next.hip")
            # Had it waited, the call would have its end, saved or not.
            assert not call.done()
        assert turn.result(30).status == "cancelled"
    with pytest.raises(ToolError, match="Cancelled"):
        call.result(30)
    assert ran == []
