"""Tools written in Python, the gate, and `cortexel approve`."""

import json
import subprocess
import sys
import threading

import pytest

import cortexel


def command(store, *arguments):
    line = [sys.executable, "-m", "cortexel", "--store", str(store), *arguments]
    return subprocess.run(line, capture_output=True, text=True, stdin=subprocess.DEVNULL)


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
        assert "code: if x:\n          y()\\u{1b}[2K" in shown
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
    done = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")
