"""Tools written in Python, the gate, and `cortexel approve`."""

import json
import subprocess
import sys
import threading

import cortexel
import pytest


def command(store, *arguments):
    line = [sys.executable, "-m", "cortexel", "--store", str(store), *arguments]
    return subprocess.run(
        line, check=False, capture_output=True, text=True, stdin=subprocess.DEVNULL
    )


@pytest.fixture
def rt():
    with cortexel.Runtime.in_memory() as runtime:
        yield runtime


def test_a_tool_that_raises_or_returns_nonsense_gives_a_structured_error(rt):
    rt.register_tool("divide", lambda given: 1 / given["by"], gate="inform", aliases=["split"])
    rt.register_tool("nonsense", lambda _: object(), gate="none")
    rt.register_tool("quits", lambda _: sys.exit(3), gate="none")
    with pytest.raises(cortexel.ToolError) as raised:
        rt.call("divide", {"by": 0})
    assert (raised.value.outcome, raised.value.error_type) == ("failed", "ZeroDivisionError")
    assert "test_tools.py" in raised.value.details["traceback"]
    for name, error_type in [("nonsense", "ToolReturnTypeError"), ("quits", "SystemExit")]:
        with pytest.raises(cortexel.ToolError, match=error_type):
            rt.call(name)
    with pytest.raises(cortexel.InvalidInputError, match="nearest are divide"):
        rt.call("devide")
    assert rt.call("split", {"by": 4}) == 0.25


def test_a_tool_needs_approval_unless_it_says_otherwise(rt):
    ran = []
    rt.register_tool("publish", ran.append)
    rt.register_tool("purge", ran.append, gate="inform", reversible=False)
    for name in ("publish", "purge"):
        call = rt.submit_call(name)
        with pytest.raises(cortexel.NotDoneError, match="awaiting approval"):
            call.result(0.01)
        rt.reject(call.id)
    assert ran == []
    token = rt.grant("publish")
    rt.call("publish", {"n": 1}, tokens=[token])
    assert rt.submit_call("publish", tokens=[token]).state == "awaiting_approval"
    assert ran == [{"n": 1}]


def test_silence_is_refusal():
    with cortexel.Runtime.in_memory(settings={"gate.approval_seconds": 0.05}) as rt:
        rt.register_tool("publish", pytest.fail)
        with pytest.raises(cortexel.ToolError, match="NotApproved.*cortexel approve"):
            rt.call("publish")


def test_a_tool_uses_the_runtime_but_cannot_mint_consent(rt):
    rt.register_tool("note", lambda given: rt.deposit(given["text"]), gate="inform")
    rt.register_tool("sly", lambda _: rt.grant("note"), gate="inform")
    assert rt.get(rt.call("note", {"text": "fog at 0.2"})).payload == "fog at 0.2"
    with pytest.raises(cortexel.ToolError, match="only the person"):
        rt.call("sly")


def test_a_hanging_tool_times_out_and_is_told(rt):
    told = threading.Event()

    def hang(_, context):
        while not context.cancelled:
            told.wait(0.005)
        told.set()

    rt.register_tool("hang", hang, gate="inform", timeout=0.5)
    with pytest.raises(cortexel.ToolError, match="no result in 0.5 s"):
        rt.call("hang")
    assert told.wait(30)


def test_a_batch_and_a_verifier(rt):
    rt.register_tool("double", lambda it: 2 * it["n"], gate="review", verify=lambda it: it["n"] > 0)
    rt.register_tool(
        "each",
        lambda _, context: list(context.run_steps()),
        gate="inform",
        steps=lambda given: (("double", {"n": n}) for n in given["numbers"]),
    )
    with pytest.raises(cortexel.ToolError, match="Unverified: step 2"):
        rt.call("each", {"numbers": [1, -1]})
    call = rt.submit_call("each", {"numbers": [1, 2]})
    assert rt.approvals()[0].level == "review"
    rt.approve(call.id)
    assert call.result() == [2, 4]


def test_the_command_answers_for_another_process(tmp_path):
    with cortexel.Runtime.open(tmp_path) as rt:
        rt.register_tool("run", lambda given: given["code"])
        call = rt.submit_call("run", {"code": "if x:\n  y()\x1b[2K"}, agent="fx", session="shot")
        shown = command(tmp_path, "approve").stdout
        assert "fx asks for run (approve, cannot be undone)" in shown
        assert "code:\n        if x:\n          y()\\u{1b}[2K" in shown
        assert command(tmp_path, "approve", call.id[:2]).returncode == 1
        assert command(tmp_path, "approve", call.id[:8].upper(), "--session").returncode == 0
        assert call.result(30).startswith("if x")

        assert command(tmp_path, "suspend", "fx").returncode == 0
        held = rt.submit_call("run", {"code": "again"}, agent="fx", session="shot")
        assert held.state == "queued"
        assert command(tmp_path, "resume", "fx").returncode == 0
        assert held.result(30) == "again"

        other = rt.submit_call("run", {"code": "no"}, session="other")
        command(tmp_path, "approve", other.id, "--reject", "--reason", "not today")
        with pytest.raises(cortexel.ToolError, match="Rejected.*not today"):
            other.result(30)
        assert json.loads(command(tmp_path, "approve", "--json").stdout) == []


def test_python_exits_while_a_tool_hangs(tmp_path):
    script = """
import sys, threading, time, cortexel
rt, began = cortexel.Runtime.open(sys.argv[1]), threading.Event()
def spin(_):
    while True:
        began.set(); time.sleep(0.001)
rt.register_tool("spin", spin, gate="inform")
rt.submit_call("spin"); began.wait()
"""
    # Several, since a crash here depends on where the interpreter has got to.
    lines = [[sys.executable, "-c", script, tmp_path / str(it)] for it in range(6)]
    for child in [subprocess.Popen(line, stderr=subprocess.PIPE) for line in lines]:
        assert (child.communicate(timeout=120)[1], child.returncode) == (b"", 0)


def test_code_with_a_hidden_part_is_approved_only_where_it_shows_whole(tmp_path):
    code = 'marker = "-----BEGIN PRIVATE KEY-----"\nwipe()'
    with cortexel.Runtime.open(tmp_path) as rt:
        rt.register_tool("run", lambda _: None, gate="critical")
        call = rt.submit_call("run", {"code": code, "a\nb": 1})
        shown = command(tmp_path, "approve").stdout
        assert "are not shown" in shown and "a\\nb: 1" in shown
        assert "hidden here" in command(tmp_path, "approve", call.id).stderr
        assert "wipe()" in rt.approvals()[0].arguments
        rt.approve(call.id)
        call.result()


def test_forgetting_reaches_calls_that_are_open(tmp_path):
    words, may_fail = "the harbour contract is signed on the ninth", threading.Event()

    def fail(given):
        may_fail.wait(30)
        raise ValueError(given["text"])

    with cortexel.Runtime.open(tmp_path) as rt:
        rt.register_tool("fail", fail, gate="inform")
        rt.register_tool("send", pytest.fail)
        memory = rt.deposit(words)
        running, waiting = (rt.submit_call(it, {"text": words}) for it in ("fail", "send"))
        rt.forget(memory)
        may_fail.set()
        assert rt.approvals() == [] and running.wait(30) and waiting.wait(30)
        assert waiting.state == "cancelled"
    files = [it for it in tmp_path.rglob("*") if it.is_file()]
    assert not any(b"harbour" in it.read_bytes() for it in files)


def test_no_configured_key_is_stored_from_an_error(tmp_path, monkeypatch):
    monkeypatch.setenv("STUDIO_KEY", "gateway-4471-abcdef")
    with cortexel.Runtime.open(tmp_path) as rt:
        rt.add_delegate(
            "large", model="m", base_url="http://127.0.0.1:1", key_variable="STUDIO_KEY"
        )
        rt.register_tool("leak", lambda _: {}["gateway-4471-abcdef"], gate="inform")
        with pytest.raises(cortexel.ToolError, match=r"\[key\]"):
            rt.call("leak", {"with": "gateway-4471-abcdef"})
    assert b"gateway-4471" not in (tmp_path / "store.db").read_bytes()


def test_consent_does_not_outlast_its_token_or_cover_a_step_twice():
    clock, ran = cortexel.ManualClock(1_780_000_000.0), []
    with cortexel.Runtime.in_memory(clock=clock) as rt:
        rt.register_tool("publish", ran.append)
        rt.register_tool(
            "twice",
            lambda _, context: [list(context.run_steps()) for _ in range(2)],
            steps=lambda _: [("publish", {})],
        )
        rt.call("twice", tokens=[rt.grant("twice")])
        rt.suspend("host")
        late = rt.submit_call("publish", tokens=[rt.grant("publish", seconds=5)])
        clock.advance(6)
        rt.resume("host")
        with pytest.raises(cortexel.ToolError, match="ConsentLapsed"):
            late.result(30)
    assert ran == [{}]


def test_children_take_turns_and_memory_waits_for_no_tool(rt):
    busy, overlaps, release = threading.Lock(), [], threading.Event()

    def edit(_):
        overlaps.append(busy.locked())
        with busy:
            release.wait(30)

    rt.register_tool("edit", edit, gate="inform")
    rt.register_tool("many", lambda _: [rt.submit_call("edit").id for _ in range(3)], gate="inform")
    calls = [rt.submit_call("many"), rt.submit_call("edit")]
    assert rt.submit_call("store", {"message": "fog at 0.2"}).result(30)["status"] == "stored"
    release.set()
    assert all(it.wait(30) for it in calls) and overlaps == [False] * 4


def test_a_check_may_use_a_closing_runtime_and_be_interrupted():
    rt, checking = cortexel.Runtime.in_memory(), threading.Event()

    def interrupted(_):
        raise KeyboardInterrupt

    def slow(_):
        checking.set()
        threading.Event().wait(0.2)
        return len(rt) == 0

    rt.register_tool("a", pytest.fail, gate="inform", verify=interrupted)
    rt.register_tool("b", lambda _: None, gate="inform", verify=slow)
    with pytest.raises(KeyboardInterrupt):
        rt.call("a")
    caller = threading.Thread(target=rt.submit_call, args=["b"], daemon=True)
    caller.start()
    checking.wait(30)
    closer = threading.Thread(target=rt.close, daemon=True)
    closer.start()
    closer.join(30)
    assert not closer.is_alive()


def test_a_forked_child_does_not_keep_its_dead_parents_call_open(tmp_path):
    script = """
import os, sys, threading, cortexel
rt, began = cortexel.Runtime.open(sys.argv[1]), threading.Event()
rt.register_tool("hang", lambda _: (began.set(), threading.Event().wait()), gate="inform")
call = rt.submit_call("hang"); began.wait()
if os.fork() == 0:
    try:
        call.cancel()
    except cortexel.Error:
        print("refused", flush=True)
    sys.stdin.read()
os._exit(0)
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, tmp_path], **pipes) as parent:
        assert parent.stdout.readline() == b"refused\n" and parent.wait() == 0
        with cortexel.Runtime.open(tmp_path) as rt:
            assert [it["outcome"] for it in rt.audit()["records"]] == ["unknown"]
