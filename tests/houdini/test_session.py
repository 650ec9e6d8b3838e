"""The session: its projects, policy, waits and endings."""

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

GEO = ("houdini_create_node", {"parent": "/obj", "type": "geo", "name": "crate"})
RIM = "The hero's rim light stays at 5600 K"
KEY = "plain-words-that-unlock"


@pytest.fixture(autouse=True)
def home(houdini, tmp_path, monkeypatch):
    for name in [it for it in os.environ if it.startswith("CORTEXEL_") or it.endswith("_API_KEY")]:
        monkeypatch.delenv(name)
    for name in ("HOME", "XDG_DATA_HOME", "CORTEXEL_STORE"):
        monkeypatch.setenv(name, str(tmp_path / "home" / name))
    set_job(tmp_path / "harbour")
    yield tmp_path / "home"
    plugin.stop()


@pytest.fixture
def policy(tmp_path, monkeypatch):
    def write(rules):
        text = rules if isinstance(rules, str) else json.dumps(rules, indent=1)
        (tmp_path / "policy.json").write_text(text, "utf-8-sig", newline="\r\n")

    monkeypatch.setenv("CORTEXEL_HOUDINI_POLICY", str(tmp_path / "policy.json"))
    return write


def set_job(folder):
    folder.mkdir(exist_ok=True)
    hou.putenv("JOB", str(folder))


def configure(store=None, **model):
    with Runtime.open(store or os.environ["CORTEXEL_STORE"]) as runtime:
        runtime.configure({f"model.{name}": value for name, value in model.items()})


def talking_to(model):
    configure(base_url=model.url, key_variable="none")
    return plugin.start()


def idle_until(is_so):
    end = time.monotonic() + 30
    while not is_so():
        assert time.monotonic() < end
        hou._control.turn_the_event_loop()
        time.sleep(0.002)


def texts(session):
    return [it.payload for it in session.runtime.memories(tags=["ours"])]


def restart():
    plugin.stop()
    return plugin.start()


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


def test_a_policy_fixes_where_prompts_go_whatever_the_store_says(policy):
    with LoopbackModel([say("Studio.")] * 2) as studio, LoopbackModel([]) as own:
        configure(base_url=own.url, key_variable="none")
        policy({"model": {"base_url": studio.url, "key_variable": "none"}, "state_tracking": False})
        session = plugin.start()
        assert session.submit("one").result(30).text == "Studio."
        configure(session.store, base_url=own.url)
        session.runtime.add_delegate("mine", "m", base_url=own.url, key_variable="none")
        session.runtime.configure({"cognition.enabled": True})
        assert session.submit("two").result(30).text == "Studio." and own.requests == []
        assert session.runtime.settings()["cognition.enabled"] is False
        hou.putenv("JOB", "")
        assert restart().store != os.environ["CORTEXEL_STORE"]


def test_a_policy_takes_away_tools_and_clients(policy):
    policy({"denied_tools": [GEO[0]], "mcp": False, "websocket": False})
    session = plugin.start()
    with pytest.raises(ToolError, match="ToolNotRegistered"):
        session.call(*GEO)
    for serve in (session.serve_mcp, session.serve_websocket):
        with pytest.raises(cortexel.Error, match="policy.*does not allow"):
            serve(0)


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        (None, "policy.json cannot be used"),
        ("", "JSON object"),
        ('{"mcp": false', "line 1"),
        ({"state_traking": False}, "nearest are state_tracking"),
        ({"model": {"base_uri": "http://127.0.0.1:9"}}, "nearest are base_url"),
        ({"mcp": "no"}, "expected a boolean"),
        ({"delegates": []}, "at least one"),
        ({"stores": "here"}, "absolute"),
        ({"denied_tools": ["houdini_create_nod"]}, "nearest are houdini_create_node"),
    ],
)
def test_a_broken_policy_fails_closed_and_says_why(policy, rules, words, capsys):
    if rules is not None:
        policy(rules)
    session = plugin.start()
    assert session.runtime is None and words in session.problem
    assert words in hou.ui._status[-1] and words in capsys.readouterr().err
    with pytest.raises(cortexel.Error, match=words):
        session.call(*GEO)
    policy({})
    session.reopen()
    assert session.wait_until_open() and session.problem is None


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


def command(*arguments):
    whole = [sys.executable, "-m", "cortexel", *map(str, arguments)]
    return subprocess.run(whole, capture_output=True, text=True, check=True)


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


def test_a_studios_stores_are_private_only_from_the_logins_folder(policy, tmp_path):
    policy({"stores": str(tmp_path / "local/stores")})
    store = Path(plugin.start().store)
    modes = [it.stat().st_mode & 0o7777 for it in (store, *store.parents[:3])]
    assert modes == [0o700, 0o700, 0o1777, 0o755]


def test_a_missing_site_folder_fails_closed(tmp_path, monkeypatch):
    monkeypatch.setenv("CORTEXEL_HOUDINI_SITE", str(tmp_path / "unmounted"))
    session = plugin.start()
    assert session.runtime is None and "unmounted, which is not a folder" in session.problem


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
