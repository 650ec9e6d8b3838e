"""Edits of what is already there: locked and animated parameters, flags, names, wires and time."""

import hou
import pytest
from cortexel import ToolError


@pytest.fixture
def null():
    network = hou.node("/obj").createNode("geo", "hero")
    box, made = network.createNode("box", "box"), network.createNode("null", "end")
    made.setInput(0, box)
    return made


def test_a_resolution_is_set_though_karma_locks_its_height(tools):
    made = {"parent": "/stage", "type": "karmarendersettings"}
    nodes = [hou.node("/stage").createNode(made["type"]) for _ in range(3)]
    with pytest.raises(hou.PermissionError):
        nodes[0].parm("resolutiony").set(1)
    size = {"resolution": [1920, 800]}
    results = [
        tools("houdini_render_settings", node=nodes[0].path(), settings=size),
        tools("houdini_set_parm", node=nodes[1].path(), parm="resolution", value=[1920, 800]),
        tools("houdini_create_node", **made, parms=size),
    ]
    assert all("res_mode is now manual" in it["notes"][0] for it in results)
    tools("houdini_render_settings", node=nodes[2].path(), settings={"res_mode": "manual", **size})
    for node in hou.node("/stage").children():
        assert node.parmTuple("resolution").eval() == (1920, 800)
        assert node.evalParm("res_mode") == "manual"
    nodes[0].parm("resolutiony").lock(True)
    with pytest.raises(ToolError, match="resolutiony is locked.*as it was"):
        tools("houdini_set_parm", node=nodes[0].path(), parm="resolution", value=[8, 8])


def test_a_default_expression_gives_way_to_a_value(tools):
    made = tools("houdini_create_node", parent="/stage", type="usdrender_rop", parms={"f1": 5})
    done = tools("houdini_set_parm", node=made["path"], parm="f2", value=9)
    assert "notes" not in made and "$FEND" in done["notes"][0]
    assert hou.node(made["path"]).parmTuple("f").eval() == (5, 9, 1)
    at = {"node": made["path"], "parm": "res_scale"}
    assert "and is 2" in tools("houdini_set_parm", **at, value=2.5)["notes"][0]
    with pytest.raises(ToolError, match="takes a number"):
        tools("houdini_set_parm", **at, value="half")


def test_the_artists_animation_is_replaced_only_when_asked(tools, null):
    hero = null.parent()
    hero.parm("tx").setExpression("$F * 2")
    hero.parm("ty").setKeyframe(hou.Keyframe(3))
    with pytest.raises(ToolError, match="has the expression"):
        tools("houdini_set_keyframe", node=hero.path(), parm="tx", value=5)
    for name, what in (("tx", "the expression"), ("ty", "1 key")):
        edit = {"node": hero.path(), "parm": name, "value": 5}
        with pytest.raises(ToolError, match=f"has {what}.*replace_animation"):
            tools("houdini_set_parm", **edit)
        assert hero.parm(name).keyframes()
        assert what in tools("houdini_set_parm", **edit, replace_animation=True)["notes"][0]
        assert (hero.evalParm(name), hero.parm(name).keyframes()) == (5, ())


def test_a_node_is_flagged_renamed_and_cut_loose_in_one_step(tools, null):
    edit = {"name": "OUT", "display": True, "bypass": True, "disconnect_input": 0}
    done = tools("houdini_edit_node", node=null.path(), **edit)
    assert (done["path"], null.name(), null.inputs()) == ("/obj/hero/OUT", "OUT", ())
    assert done["flags"] == {"display": True, "render": True, "bypass": True}
    hou.undos.performUndo()
    assert null.name() == "end" and null.inputs()
    for words, bad in [
        ("give a name", {}),
        ("already called box.*as it was", {"name": "box", "bypass": True}),
        ("only letters", {"name": "a b"}),
        ("no wire", {"disconnect_input": 1}),
    ]:
        with pytest.raises(ToolError, match=words):
            tools("houdini_edit_node", node=null.path(), **bad)
    flags = tools("houdini_edit_node", node=null.path(), render=True)["flags"]
    assert flags == {"display": False, "render": True, "bypass": False}


def test_the_frame_and_its_range_are_set(tools):
    done = tools("houdini_set_frame", frame=1010, frame_range=[1001, 1100])
    assert (hou.frame(), hou.playbar.frameRange(), done["old_frame"]) == (1010, (1001, 1100), 1)
    for bad in ({}, {"frame_range": [9, 1]}):
        with pytest.raises(ToolError, match="frame_range"):
            tools("houdini_set_frame", **bad)


def step(tool, **arguments):
    return {"tool": tool, "arguments": arguments}


def test_an_atomic_batch_refuses_what_undo_does_not_cover(tools):
    for command in (step("tops_dirty_node", node="/obj"), step("houdini_set_frame", frame=2)):
        with pytest.raises(ToolError, match="cannot be rolled back"):
            tools("synapse_batch", commands=[command])


def test_an_atomic_batch_measures_what_its_steps_name(tools, null, monkeypatch):
    commands = [
        step("houdini_delete_node", node="/obj/hero/box"),
        step("houdini_edit_node", node="/obj/hero/end", name="last"),
        step("houdini_edit_node", node="/obj/hero/last", bypass=True),
        step("houdini_set_parm", node="/obj/hero", parm="tx", value=4),
    ]
    failing = [*commands, step("houdini_delete_node", node="/obj/none")]
    with pytest.raises(ToolError, match="step 5.*as it was"):
        tools("synapse_batch", commands=failing)
    record = tools("synapse_batch", commands=commands)["_integrity"]
    assert record["scene_hash_before"] != record["scene_hash_after"]
    hou.undos.performUndo()
    monkeypatch.setattr(hou.undos, "performUndo", lambda: None)
    with pytest.raises(ToolError, match="rollback was incomplete"):
        tools("synapse_batch", commands=failing)


@pytest.mark.parametrize(
    ("query", "tool"),
    [
        ("capture viewport", "houdini_capture_viewport"),
        ("screenshot", "houdini_capture_viewport"),
        ("delete node", "houdini_delete_node"),
        ("create camera", "houdini_create_node"),
        ("add a light", "houdini_create_node"),
        ("import alembic", "houdini_create_node"),
        ("create material", "houdini_create_material"),
        ("rename node", "houdini_edit_node"),
        ("set frame range", "houdini_set_frame"),
        ("light linking", "houdini_configure_light_linking"),
    ],
)
def test_a_tool_is_found_by_an_artists_words(tools, query, tool):
    assert tools("find_tools", query=query)["tools"][0]["name"] == tool
