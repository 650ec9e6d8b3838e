"""The tools about the plugin itself."""

import time

import pytest
from cortexel import ToolError
from loopback_model import LoopbackModel, say


def test_ping_and_health_answer_while_the_main_thread_does_not(tools):
    def health():
        return tools.submit("synapse_health").result(20)

    assert tools.submit("synapse_ping").result(20)["pong"] is True
    call, end = tools.submit("houdini_scene_info"), time.monotonic() + 25
    while health()["healthy"] and time.monotonic() < end:
        time.sleep(0.25)
    load = health()["main_thread"]
    assert load["waiting"] == 1 and load["longest_wait_seconds"] >= 5
    assert tools.pump.until(call.done, 20) and health()["healthy"]


def test_metrics_count_real_calls(tools):
    tools("houdini_scene_info")
    with pytest.raises(ToolError):
        tools("houdini_get_parm", node="/obj/none", parm="tx")
    lines = tools("synapse_metrics")["text"].splitlines()
    assert {"cortexel_houdini_tool_errors_total 1", "cortexel_houdini_jobs_total 2"} <= set(lines)
    first = tools("synapse_live_metrics")
    assert (first["scene"]["fps"], first["session"]["failed_commands"]) == (24, 1)
    newest, older = tools("synapse_live_metrics", history_count=9)["snapshots"]
    assert (
        older == first and newest["session"]["total_commands"] > first["session"]["total_commands"]
    )


def test_router_stats_count_real_turns(tools):
    assert tools("synapse_router_stats")["total_requests"] == 0
    with LoopbackModel([say("One."), say("Two.")]) as model:
        chosen = {"model.base_url": model.url, "model.key_variable": "none"}
        tools.runtime.configure(chosen)
        for prompt in ("Hello", "Again"):
            assert tools.runtime.submit_turn(prompt).result(30).status == "complete"
    stats = tools("synapse_router_stats")
    assert stats["total_requests"] == sum(stats["by_expert"].values()) == 2
    assert list(stats["by_delegate"].values()) == [2] and all(stats["by_expert"])


def test_a_report_asks_and_replaces_only_when_told(tools, tmp_path):
    at, file = {"relative_path": "shot/notes.md"}, tmp_path / "reports/shot/notes.md"
    tools("synapse_write_report", **at, content="één")
    with pytest.raises(ToolError, match="overwrite"):
        tools("synapse_write_report", **at, content="two")
    assert file.read_text("utf-8") == "één" and "synapse_write_report" in tools.asked
    tools("synapse_write_report", **at, content="two", overwrite=True)
    assert file.read_text() == "two" and list(file.parent.iterdir()) == [file]


@pytest.mark.parametrize(
    "path", ["../x", "a/../../x", "..\\x", "ABSOLUTE", "C:x", "", "a/", "out/x", "dangling"]
)
def test_a_report_stays_in_its_folder(tools, tmp_path, path):
    (tmp_path / "reports").mkdir()
    (tmp_path / "reports/out").symlink_to(tmp_path)
    (tmp_path / "reports/dangling").symlink_to(tmp_path / "x")
    path = path.replace("ABSOLUTE", str(tmp_path / "x"))
    with pytest.raises(ToolError, match="will not do|is a link"):
        tools("synapse_write_report", relative_path=path, content="x", overwrite=True)
    assert [it.name for it in tmp_path.iterdir()] == ["reports"]


def test_ping_gives_the_protocol(tools):
    assert tools("synapse_ping")["protocol_version"] == "4.0.0"
