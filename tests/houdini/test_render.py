"""The render tools, on a ROP that writes real files."""

import base64
import io
import tempfile
import time
from pathlib import Path

import cortexel
import hou
import proof
import pytest
from hou._rops import Renderer
from PIL import Image

ROP, SETTINGS = "/stage/rop", "/stage/karma"


def build(folder):
    last = None
    chain = {"ball": "sphere", "camera1": "camera", "karma": "karmarendersettings"}
    for name, kind in {**chain, "rop": "usdrender_rop"}.items():
        node = hou.node("/stage").createNode(kind, name)
        if last:
            node.setInput(0, last)
        last = node
    hou.node(SETTINGS).setGenericFlag(hou.nodeFlag.Display, True)
    put(SETTINGS, picture=f"{folder}/render/shot.$F4.exr", resolutionx=64, resolutiony=48)


@pytest.fixture(autouse=True)
def scene(houdini, tmp_path):
    build(tmp_path)
    yield
    Renderer.may_finish.set()


def put(path, **values):
    for name, value in values.items():
        parm = hou.node(path).parm(name)
        parm.lock(False)
        parm.deleteAllKeyframes()
        parm.set(value)


def everything():
    parms = [parm for node in hou.node("/stage").children() for parm in node.parms()]
    values = [(it.path(), it.keyframes() or it.rawValue()) for it in parms]
    return values, hou.undos.undoLabels()


def refused(tools, tool, match, /, **arguments):
    with pytest.raises(cortexel.ToolError, match=match):
        tools(tool, **arguments)


def unpumped(tools, tool):
    """Pumping would serve a running job, whose work would count as this tool's proof."""
    return tools.submit(tool).result(30)


def ended(tools):
    deadline = time.monotonic() + 60
    with proof.noting("synapse_render_job"):
        while (status := unpumped(tools, "synapse_render_farm_status"))["running"]:
            assert time.monotonic() < deadline
            tools.pump.until(lambda: False, 0.02)
    return status


def job_record(runtime):
    deadline = time.monotonic() + 10
    while not (records := runtime.audit(tool="synapse_render_job")["records"]):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    assert records[0]["parent"] and records[0]["approved_by"]
    return records[0]


def decoded(result):
    return Image.open(io.BytesIO(base64.b64decode(result["image"]["base64"])))


def faults(report):
    return {it["check"]: it for it in report["checks"] if not it["passed"]}


def test_readiness_names_the_prims_at_fault(tools):
    ball = hou.node("/stage/ball").evalParm("primpath")
    report = tools("synapse_assess_render_ready")
    assert report["ready"]
    assert {name: it["prims"] for name, it in faults(report).items()} == {"materials": [ball]}

    put(SETTINGS, camera="/cameras/camera2", picture="/shot.jpg")
    put(ROP, trange="normal", f1=10, f2=1)
    hou.node("/stage/ball").setGenericFlag(hou.nodeFlag.Bypass, True)
    report = tools("synapse_assess_render_ready", stage=SETTINGS, engine="karma_xpu")
    found = faults(report)
    assert not report["ready"]
    stops = {"camera", "renderable_prims", "frame_range"}
    assert {name for name, it in found.items() if it["stops"]} == stops
    assert set(found) - stops == {"render_settings", "output_path"}
    assert found["camera"]["prims"] == ["/cameras/camera2"]
    assert "/cameras/camera1" in found["camera"]["message"]
    refused(tools, "synapse_safe_render", "nothing was rendered")
    refused(tools, "synapse_render_sequence", "nothing was rendered", start_frame=1, end_frame=2)
    assert Renderer.renders == []


def test_readiness_warns_of_missing_files_and_of_edits_that_the_render_does_not_see(tools):
    late = hou.node("/stage").createNode("pythonscript", "late")
    late.setInput(0, hou.node(SETTINGS))
    late.parm("python").set(
        "import hou\nfrom pxr import Sdf\n"
        "prim = hou.pwd().editableStage().DefinePrim('/sky', 'DomeLight')\n"
        "prim.CreateAttribute('inputs:texture:file', Sdf.ValueTypeNames.Asset).Set('/no/sky.exr')"
    )
    late.setGenericFlag(hou.nodeFlag.Display, True)
    assert "/stage/late" in faults(tools("synapse_assess_render_ready"))["lop_order"]["message"]
    found = faults(tools("synapse_assess_render_ready", stage="/stage"))
    assert found["missing_assets"]["prims"] == ["/sky"]


def test_a_frame_renders_in_the_background_and_leaves_the_scene_as_it_was(tools, tmp_path):
    hou.node(ROP).parm("res_user1").setKeyframe(hou.Keyframe(500))
    put(ROP, husk_skip_existing_frames=True)
    before = everything()
    for width in (32, 40):
        result = tools("houdini_render", frame=7, width=width, preview=True)
        assert (result["width"], result["height"], result["score"]) == (width, width * 3 // 4, 1)
    assert Path(result["image_path"]) == tmp_path / "render/shot.0007.exr"
    assert decoded(result).size == (40, 30)
    assert tools.asked == ["houdini_render"] * 2
    assert not Renderer.renders[0]["waits"]
    Renderer.defects[1] = "error"
    refused(tools, "houdini_render", "Exit Code", width=8)
    assert everything() == before


@pytest.mark.parametrize(("defect", "why"), [("nothing", "no new file"), ("truncated", "damaged")])
def test_a_render_is_judged_by_its_file(tools, defect, why):
    assert tools("synapse_safe_render", soho_foreground=1)["passed"]
    assert Renderer.renders[0]["waits"]
    Renderer.defects[1] = defect
    refused(tools, "synapse_safe_render", why, soho_foreground=1)
    Renderer.defects[1] = "nothing"
    refused(tools, "synapse_safe_render", "no new file", frame_timeout=0.1)


def test_a_rop_in_out_renders_in_hython_where_there_is_no_viewport(tools, tmp_path):
    hou._control.reset(has_ui=False)
    build(tmp_path)
    hou.node("/out").createNode("usdrender", "final").parm("loppath").set("/stage")
    refused(tools, "synapse_safe_render", "name one render node: /stage/rop, /out/final")
    assert tools("synapse_safe_render", rop_path="/out/final")["passed"]
    assert Renderer.renders[0]["waits"]
    refused(tools, "houdini_capture_viewport", "hython")


def test_bad_requests_render_nothing(tools, tmp_path):
    refused(tools, "houdini_render", "nearest are /stage/rop", node="/stage/rpo")
    refused(tools, "houdini_render", "not a USD Render ROP", node="/stage/ball")
    refused(tools, "synapse_render_sequence", "no frames", start_frame=5, end_frame=1)
    refused(tools, "synapse_render_sequence", "at most", start_frame=1, end_frame=999999)
    refused(tools, "synapse_autonomous_render", "not understood", intent="render 48 in 4k")
    refused(tools, "synapse_render_job", "start a job with", rop="/stage/rop")
    put(SETTINGS, picture=f"{tmp_path}/one.exr")
    refused(tools, "synapse_render_sequence", r"\$F4", start_frame=1, end_frame=2)
    assert Renderer.renders == []


def test_only_flawed_frames_are_rendered_again_and_none_with_another_look(tools):
    Renderer.defects.update({2: "fireflies", 5: "flicker", 9: "clipping"})
    before = everything()
    assert tools("synapse_render_sequence", start_frame=1, end_frame=9)["status"] == "started"
    status = ended(tools)
    report = status["report"]
    assert (status["state"], report["iterations"]) == ("passed", 2)
    assert report["evaluation"]["score"] == pytest.approx(8.75 / 9)
    assert report["verification"]["as_predicted"]
    again = [(it["frame"], it["samples"], it["clamp"], it["exposure"]) for it in Renderer.renders]
    assert again[9:] == [(2, 128, 20, 0), (5, 96, 20, 0)]
    assert "change the look" in report["decisions"][2] and "exposure" in report["suggestions"][0]
    assert everything() == before
    assert tools.asked == ["synapse_render_sequence"]
    assert job_record(tools.runtime)["outcome"] == "done"
    assert "frames 1 to 9: passed" in str(tools("recall", query="render of /stage/rop"))
    assert status["last_frame"]["path"].endswith("shot.0005.exr")
    assert decoded(tools("synapse_render_farm_status", preview=True)).size == (64, 48)


@pytest.mark.parametrize(("defect", "renders"), [("black", 2), ("nan", 2), ("error", 4)])
def test_a_job_that_cannot_be_mended_is_recorded_as_failed(tools, defect, renders):
    Renderer.defects[3] = defect
    tools("synapse_render_sequence", start_frame=1, end_frame=3, step=2)
    status = ended(tools)
    assert (status["state"], status["report"]["success"]) == ("failed", False)
    assert len(Renderer.renders) == renders
    assert job_record(tools.runtime)["error_type"] == "RenderFailed"


def test_without_auto_fix_nothing_is_rendered_twice(tools):
    Renderer.defects[1] = "fireflies"
    tools("synapse_render_sequence", start_frame=1, end_frame=1, auto_fix=False)
    assert ended(tools)["report"]["evaluation"]["frames_with_issues"] == 1
    assert len(Renderer.renders) == 1


@pytest.mark.parametrize(("threshold", "rounds"), [(0.7, 1), (0.95, 2)])
def test_an_intent_is_rendered_until_it_is_good_enough(tools, threshold, rounds):
    Renderer.defects[12] = "fireflies"
    intent = "Render /stage/rop, frames 10 to 14 step 2, at 40x30 with 16 samples."
    tools("synapse_autonomous_render", intent=intent, quality_threshold=threshold)
    report = ended(tools)["report"]
    assert (report["success"], report["iterations"]) == (True, rounds)
    first = [(it["frame"], it["size"], it["samples"]) for it in Renderer.renders[:3]]
    assert first == [(frame, (40, 30), 16) for frame in (10, 12, 14)]


def test_drafts_come_first_and_a_bad_one_spares_the_real_image(tools, tmp_path):
    tools("synapse_render_progressively", resolution=[80, 40], samples=32)
    assert ended(tools)["state"] == "passed"
    passes = [(it["size"], it["samples"]) for it in Renderer.renders]
    assert passes == [((20, 10), 8), ((40, 20), 16), ((80, 40), 32)]
    (image,) = (tmp_path / "render").iterdir()
    kept, Renderer.defects[1] = image.read_bytes(), "black"
    tools("synapse_render_progressively")
    assert "draft 1 failed" in ended(tools)["summary"]
    assert (Renderer.renders[-1]["size"], image.read_bytes()) == ((16, 12), kept)


def stuck(tools):
    Renderer.may_finish.clear()
    tools("synapse_render_sequence", start_frame=1, end_frame=50)
    assert tools.pump.until(lambda: bool(Renderer.renders), 30)


def test_the_agent_edits_during_a_job_and_can_cancel_it(tools):
    assert tools("synapse_render_cancel")["cancelled"] is False
    stuck(tools)
    tools("houdini_render_settings", node=SETTINGS, settings={"samplesperpixel": 20})
    status = unpumped(tools, "synapse_render_farm_status")
    assert (status["running"], status["progress"]["total"]) == (True, 50)
    refused(tools, "synapse_render_sequence", "is running", start_frame=1, end_frame=2)
    assert unpumped(tools, "synapse_render_cancel")["cancelled"]
    assert ended(tools)["state"] == "cancelled"
    assert len(Renderer.renders) == 1
    assert hou.node(SETTINGS).evalParm("samplesperpixel") == 20
    assert job_record(tools.runtime)["outcome"] == "cancelled"


def test_a_job_does_not_render_another_node_of_the_same_name(tools):
    stuck(tools)
    hou.node(ROP).destroy()
    hou.node("/stage").createNode("usdrender_rop", "rop").setInput(0, hou.node(SETTINGS))
    Renderer.may_finish.set()
    assert "no longer the node" in ended(tools)["summary"]
    assert len(Renderer.renders) == 1


def test_closing_the_session_stops_the_job(tools):
    stuck(tools)
    tools.bridge.close()
    assert job_record(tools.runtime)["error_type"] == "Cancelled"
    assert len(Renderer.renders) == 1


def test_a_refused_job_never_renders(tools):
    call = tools.submit("synapse_render_sequence", start_frame=1, end_frame=2)
    tools.runtime.reject(call.id, "not now")
    assert tools.pump.until(call.done, 30)
    assert (tools("synapse_render_farm_status")["state"], Renderer.renders) == ("idle", [])


def test_a_file_is_validated(tools):
    Renderer.defects[1] = "fireflies"
    tools("houdini_render")
    tool, path = "synapse_validate_frame", "$JOB/render/shot.$F4.exr"
    result = tools(tool, image_path=path)
    assert (result["valid"], result["passed"]) == (False, False)
    assert result["issues"][0]["check"] == "fireflies"
    assert tools(tool, image_path="render/shot.0001.exr", checks=["nan"])["valid"]
    mild = tools(tool, image_path=path, checks=["clipping"], thresholds={"clipping_level": 0.56})
    assert (mild["valid"], mild["passed"], len(mild["issues"])) == (True, True, 1)
    assert tools(tool, image_path=path, thresholds={"firefly_count": 1000})["valid"]
    refused(tools, tool, "nearest are fireflies", image_path=path, checks=["firefly"])
    refused(tools, tool, "unknown field", image_path=path, thresholds={"blak": 1})
    refused(tools, tool, "at most 1", image_path=path, thresholds={"black_share": 95})
    refused(tools, tool, "no layer", image_path=path, layer="depth")
    refused(tools, tool, "cannot be opened", image_path="/obj")


def test_passes_and_settings_are_one_undo_step_each(tools):
    tool, karma = "synapse_configure_render_passes", hou.node(SETTINGS)
    tools(tool, passes=["normal", "depth"])
    tools(tool, node=SETTINGS, passes=["albedo"], clear_existing=True)
    assert [karma.evalParm(it) for it in ("beauty", "albedo", "hitN", "hitPz")] == [1, 1, 0, 0]
    hou.undos.performUndo()
    assert [karma.evalParm(it) for it in ("albedo", "hitN", "hitPz")] == [0, 1, 1]
    made = tools(tool, node="/stage/camera1", passes=["uv"])["node"]
    assert made != SETTINGS
    assert hou.node(made).evalParm("hituv")
    refused(tools, tool, "is not one of", passes=["normals"])

    shown = tools("houdini_render_settings", node=SETTINGS, settings={"engine": "xpu"})
    assert shown["settings"]["engine"]["value"] == "xpu"
    assert "resolution" in shown["changed_from_default"]
    refused(tools, "houdini_render_settings", "engine", node=SETTINGS, settings={"engin": "cpu"})


@pytest.mark.parametrize("kind", ["jpeg", "png"])
def test_the_viewport_is_captured_and_no_file_is_left(tools, kind):
    before = set(Path(tempfile.gettempdir()).glob("cortexel-*/view.*"))
    picture = decoded(tools("houdini_capture_viewport", width=120, height=90, format=kind))
    assert (picture.size, picture.format.lower()) == ((120, 90), kind)
    assert set(Path(tempfile.gettempdir()).glob("cortexel-*/view.*")) <= before
    assert hou.ui.paneTabOfType(hou.paneTabType.SceneViewer).flipbookSettings().output() == ""
