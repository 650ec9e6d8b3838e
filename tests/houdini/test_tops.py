"""The tools for TOP networks, on the double."""

from pathlib import Path

import cortexel
import hou
import pdg
import pytest
from cortexel.houdini.perception import Perception
from graphs import Endless, failing, generator, topnet

NET, WORK = "/tasks/topnet1", "/tasks/topnet1/work"


def refused(tools, tool, match, **arguments):
    before = [it.path() for it in hou.node("/").allSubChildren()]
    with pytest.raises(cortexel.ToolError, match=match):
        tools(tool, **arguments)
    assert [it.path() for it in hou.node("/").allSubChildren()] == before


def states(node):
    return [it.state.name for it in node.getPDGNode().workItems]


def begin_endless_cook(tools):
    endless = Endless()
    node = generator(8, endless)
    call = tools.submit("tops_cook_node", node=WORK)
    tools.runtime.approve(call.id)
    assert tools.pump.until(endless.has_begun.is_set, 30)
    return node, call


def test_generate_cook_and_dirty(tools):
    above = generator(2, name="above")
    node = generator(3, after=above)
    assert tools("tops_generate_items", node=WORK)["status"] == "generated"
    assert states(node) == ["Uncooked"] * 6
    cooked = tools("tops_cook_node", node=NET)
    assert (cooked["status"], cooked["by_state"]) == ("cooked", {"cooked": 6})
    assert tools.asked == ["tops_generate_items", "tops_cook_node"]
    tools("tops_dirty_node", node=WORK)
    assert (len(states(above)), states(node)) == (2, [])
    tools("tops_dirty_node", node=WORK, dirty_upstream=True)
    assert states(above) == []
    assert tools("tops_cook_node", node=WORK, blocking=False)["status"] == "started"
    node.getPDGGraphContext()._wait()
    assert states(node) == ["CookedSuccess"] * 6


def test_what_cannot_be_cooked_is_refused(tools):
    topnet()
    refused(tools, "tops_cook_node", "no task to cook", node=NET)
    refused(tools, "tops_cook_node", "is a scheduler", node=f"{NET}/localscheduler")
    generator(1)
    refused(tools, "tops_cook_node", "nearest are /tasks/topnet1/work", node=f"{NET}/wrk")
    refused(tools, "tops_cook_node", "top_down", node=WORK, top_down=False)
    refused(tools, "tops_batch_cook", "no node", node_paths=[WORK, "/tasks/none"])
    assert hou.node(WORK).getPDGNode() is None
    for tool in ("tops_diagnose", "tops_get_cook_stats", "tops_get_work_items", "tops_cancel_cook"):
        refused(tools, tool, "not a TOP network", node="/tasks")
    refused(tools, "tops_pipeline_status", "not a TOP network", topnet_path="/obj")


def test_cancelling_the_call_cancels_the_cook(tools):
    node, call = begin_endless_cook(tools)
    call.cancel()
    assert tools.pump.until(lambda: not node.getPDGGraphContext().cooking, 30)
    assert set(states(node)) == {"CookedCancel"}


def test_cancel_passes_the_running_cook_and_red_but_not_a_callers_limits(tools):
    node, call = begin_endless_cook(tools)
    for who, why in (({"allowlist": "strict"}, "allowlist"), ({"within": [WORK]}, "scope")):
        other = tools.runtime.submit_call("tops_cancel_cook", {"node": WORK}, **who)
        assert tools.pump.until(other.done, 30)
        with pytest.raises(cortexel.ToolError, match=why):
            other.result()
    busy = tools.runtime.submit_call("tops_dirty_node", {"node": WORK}, agent="other")
    assert tools.pump.until(busy.done, 30)
    with pytest.raises(cortexel.ToolError, match="is cooking"):
        busy.result()
    tools.runtime.correct(burnout="red")
    refused(tools, "tops_dirty_node", "RED", node=WORK)
    assert tools("tops_cancel_cook", node=NET)["status"] == "cancelling"
    assert tools.pump.until(call.done, 30) and call.result()["status"] == "cancelled"
    assert tools("tops_cancel_cook", node=node.path())["status"] == "idle"


def test_a_batch_stops_at_a_failure_unless_told_not_to(tools):
    paths = [generator(1, failing("no"), name="bad").path(), generator(1).path()]
    stopped = tools("tops_batch_cook", node_paths=paths)
    assert (stopped["status"], stopped["skipped"], states(hou.node(WORK))) == ("failed", [WORK], [])
    assert tools("tops_batch_cook", node_paths=paths, stop_on_error=False)["status"] == "failed"
    assert states(hou.node(WORK)) == ["CookedSuccess"]
    refused(
        tools, "tops_batch_cook", "blocking", node_paths=paths, blocking=False, stop_on_error=True
    )
    assert tools("tops_batch_cook", node_paths=paths, blocking=False)["cooked_nodes"] == paths


def test_only_failed_items_are_tried_again(tools):
    tries = []
    generator(
        3,
        failing(
            "flaky", lambda it: tries.append(it.index) or (it.index == 1 and tries.count(1) < 3)
        ),
    )
    result = tools("tops_cook_and_validate", node=WORK, max_retries=5)
    assert (result["valid"], result["attempts"], sorted(tries)) == (True, 3, [0, 1, 1, 1, 2])
    generator(1, failing("always"), name="bad")
    result = tools("tops_cook_and_validate", node=f"{NET}/bad", max_retries=1)
    assert (result["valid"], result["attempts"]) == (False, 2)


def test_reads_explain_a_failure_upstream(tools):
    log = "TOKEN=abcdef123456 No such file: a.exr"
    above = generator(1500, failing(log, lambda it: it.index == 1200), name="above")
    generator(1, after=above)
    assert tools("tops_diagnose", node=WORK)["status"] == "empty"
    cooked = tools("tops_cook_node", node=WORK)
    assert (cooked["status"], cooked["failed_upstream"]) == ("failed", 1)

    found = tools("tops_diagnose", node=WORK)
    assert [it["log"] for it in found["failures"]] == ["TOKEN=[redacted] No such file: a.exr"]
    assert above.path() in found["suggestions"][0] and "paths" in found["suggestions"][1]
    bare = tools("tops_diagnose", node=WORK, include_scheduler=False, include_dependencies=False)
    assert set(found) - set(bare) == {"upstream", "schedulers"}

    failed = tools("tops_get_work_items", node=above.path(), state_filter="failed")
    assert ([it["index"] for it in failed["items"]], failed["total_items"]) == ([1200], 1500)
    cut = tools("tops_get_work_items", node=WORK, limit=2)
    assert (len(cut["items"]), cut["truncated"]) == (2, True)
    assert tools("tops_get_cook_stats", node=WORK)["by_state"] == {"cooked": 1499, "uncooked": 1}
    status = tools("tops_pipeline_status", topnet_path=NET, include_items=True)
    assert (status["status"], status["total_items"], len(status["items"])) == ("failed", 3000, 100)
    graph = tools("tops_get_dependency_graph", topnet_path=NET)
    assert (graph["node_count"], graph["edges"]) == (3, [{"from": above.path(), "to": WORK}])
    assert tools("tops_get_dependency_graph", topnet_path=NET, depth=0)["node_count"] == 1


def test_a_wedge_is_built_cooked_queried_and_given_new_values(tools):
    topnet(), hou.node("/obj").createNode("geo", "geo1")
    size = {"name": "size", "start": 0, "end": 1, "steps": 3, "parm": "/obj/geo1/tx"}
    look = {"name": "look", "values": ["wet", "dry"]}
    made = tools("tops_setup_wedge", topnet_path=NET, attributes=[size, look])
    path = made["wedge_node"]
    assert (made["total_variations"], hou.node(path).evalParm("channel1")) == (6, "/obj/geo1/tx")
    assert tools("houdini_wedge", node=path)["by_state"] == {"cooked": 6}

    def query(name, operator, value):
        found = tools(
            "tops_query_items",
            node=path,
            query_attribute=name,
            filter_op=operator,
            filter_value=value,
        )
        return [(it["attributes"]["size"], it["attributes"]["look"]) for it in found["items"]]

    assert query("size", "gt", 0.5) == query("size", "eq", "1") == [(1, "wet"), (1, "dry")]
    assert query("look", "regex", "^d") == [(0, "dry"), (0.5, "dry"), (1, "dry")]
    assert query("index", "lte", 0) == [(0, "wet")]
    refused(
        tools, "tops_query_items", "are size", node=path, query_attribute="sise", filter_value=1
    )
    tools("houdini_wedge", node=path, parm="size", values=[7, 8])
    assert query("look", "contains", "") == [(7, "wet"), (8, "dry")]
    refused(tools, "houdini_wedge", "are size", node=path, parm="sise", values=[1])
    refused(tools, "houdini_wedge", "no wedge", node=generator(1).path())
    for bad, why in (
        ([size | {"parm": "/obj/geo1/tq"}], "no parameter"),
        ([look | {"parm": "/obj/geo1/tx"}], "numbers"),
        ([look | {"values": ["`run('x')`"]}], "would run"),
        ([size | {"steps": 999}, look], "1998 variations"),
        ([size, size], "two attributes"),
        ([{"name": "bare"}], "either values"),
    ):
        refused(tools, "tops_setup_wedge", why, topnet_path=NET, attributes=bad)


@pytest.mark.parametrize("has_one", [True, False])
def test_the_scheduler_is_configured_in_one_undo_step(tools, has_one):
    if not has_one:
        topnet().node("localscheduler").destroy()
    result = tools(
        "tops_configure_scheduler", topnet_path=topnet().path(), max_concurrent=3, working_dir="/w"
    )
    values = [hou.node(result["scheduler"]).evalParm(it) for it in ("maxprocs", "pdg_workingdir")]
    assert values == [3, "/w"] and topnet().evalParm("topscheduler") == result["scheduler"]
    assert hou.node(result["scheduler"]).parm("maxprocsmenu").evalAsString() == "1"
    hou.undos.performUndo()
    assert [it.evalParm("maxprocs") for it in topnet().children()] == [1] * has_one
    refused(tools, "tops_configure_scheduler", "local", topnet_path=NET, scheduler_type="deadline")


def test_a_monitor_gives_each_failure_once(tools):
    generator(2, failing("no")), generator(1, failing("no"), name="work2")
    refused(tools, "tops_monitor_stream", "not being watched", node=WORK)
    perception = Perception(tools.runtime, tools.bridge, "shot", tools.project)
    perception.start()
    try:
        tools("tops_monitor_stream", node=WORK, monitor_id="mine")
        tools("tops_batch_cook", node_paths=[WORK, WORK + "2"], stop_on_error=False)
        first, last = (
            tools("tops_monitor_stream", node=WORK, monitor_id="mine", action=it)
            for it in ("status", "stop")
        )
        assert [(it["node"], it["failed"]) for it in first["cooks"]] == [(WORK, 2)]
        assert (len(first["new_failures"]), last["new_failures"]) == (2, [])
        refused(tools, "tops_monitor_stream", "no monitor", node=WORK, action="status")
    finally:
        perception.stop()


@pytest.fixture
def rop(tmp_path):
    hou.hipFile.load(str(tmp_path / "shot.hip"))
    return hou.node("/stage").createNode("usdrender_rop", "rop")


def pushed(wedge):
    numbers = range(2, wedge.evalParm("wedgeattributes") + 1)
    values = wedge._wedged(0)
    return {wedge.evalParm(f"channel{at}"): values[wedge.evalParm(f"name{at}")] for at in numbers}


def test_a_sequence_is_judged_by_its_files(tools, rop, tmp_path, monkeypatch):
    arguments = {"start_frame": 1, "end_frame": 5, "step": 2, "output_dir": str(tmp_path)}
    more = {"camera": "/cam", "resolution": [64, 32], "output_prefix": "beauty"}
    result = tools("tops_render_sequence", blocking=True, **arguments, **more)
    assert (result["status"], result["items_without_output"]) == ("missing_output", 3)
    assert pushed(hou.node(result["nodes"]["sequence_wedge"])) == {
        "/stage/rop/override_camera": "/cam",
        "/stage/rop/outputimage": f"{tmp_path}/beauty.$F4.exr",
        "/stage/rop/override_res": "specific",
        "/stage/rop/res_user1": 64,
        "/stage/rop/res_user2": 32,
    }
    assert all(it.isAtDefault() for it in rop.parms())

    def write(item, work):
        path = tmp_path / f"{item.frame}.exr"
        path.write_text("pixels")
        item.outputFiles = [pdg.File(path)]
        cook(item, work)

    cook = pdg.WorkItem._cook
    monkeypatch.setattr(pdg.WorkItem, "_cook", write)
    result = tools("tops_render_sequence", blocking=True, topnet_path=result["topnet"], **arguments)
    assert result["status"] == "cooked"
    assert [Path(it).name for it in result["files"]] == ["1.0.exr", "3.0.exr", "5.0.exr"]


def test_shots_get_a_chain_each(tools, rop):
    shots = [
        {"name": "a", "frame_start": 1, "frame_end": 2, "overrides": {"res_scale": 50}},
        {"name": "b", "frame_start": 7, "frame_end": 9, "camera": "/own"},
    ]
    options = {"camera_pattern": "/cams/{name}", "renderer": "karma_xpu", "encode_movie": True}
    result = tools("tops_multi_shot", shots=shots, output_dir="/out", **options)
    nodes = {name: hou.node(path) for name, path in result["nodes"].items()}
    nodes["a_render"].getPDGGraphContext()._wait()
    assert (result["status"], result["frames"]) == ("started", 5)
    assert [it.frame for it in nodes["b_render"].getPDGNode().workItems] == [7, 8, 9]
    assert pushed(nodes["a_wedge"]) == {
        "/stage/rop/override_camera": "/cams/a",
        "/stage/rop/outputimage": "/out/a/a.$F4.exr",
        "/stage/rop/renderer": "BRAY_HdKarmaXPU",
        "/stage/rop/res_scale": 50,
    }
    assert pushed(nodes["b_wedge"])["/stage/rop/override_camera"] == "/own"
    assert states(nodes["b_encode"]) == ["CookedSuccess"]
    assert nodes["b_encode"].evalParm("outputfilepath") == "/out/b.mp4"


def test_a_bad_render_builds_nothing(tools, rop):
    frames = {"start_frame": 1, "end_frame": 2}
    refused(tools, "tops_render_sequence", "no sooner", start_frame=2, end_frame=1)
    refused(tools, "tops_render_sequence", "no pixel_samples", pixel_samples=8, **frames)
    refused(tools, "tops_render_sequence", "not a Karma", rop_node=topnet().path(), **frames)
    refused(tools, "tops_render_sequence", "would run", camera="`x`", **frames)
    refused(tools, "tops_multi_shot", "two shots", shots=[{"name": "a"}] * 2)
    refused(
        tools, "tops_multi_shot", "numbers", shots=[{"name": "a", "overrides": {"loppath": "x"}}]
    )
    rop.parent().createNode("usdrender_rop", "other")
    refused(tools, "tops_render_sequence", "/stage/rop, /stage/other", **frames)
    hou.hipFile.clear(True)
    refused(tools, "tops_render_sequence", "save the scene", **frames)
