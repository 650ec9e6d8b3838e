"""The tools for nodes and parameters."""

import hou
import pytest
from cortexel import ToolError


def paths():
    return [it.path() for it in hou.node("/obj").allSubChildren()]


@pytest.fixture
def chain():
    geo = hou.node("/obj").createNode("geo", "hero")
    out, box, middle = (geo.createNode(*it) for it in [("null", "OUT"), ("box",), ("null", "mid")])
    middle.setInput(0, box)
    out.setInput(0, middle)
    box.parm("sizex").set(4)
    box.parm("ty").setExpression("$F / 10")
    return box, middle, out


def test_a_box_asked_for_among_the_objects_gets_one_and_one_undo_removes_both(tools):
    made = tools("houdini_create_node", parent="/obj", type="box", name="crate", parms={"sizey": 2})
    assert (made["path"], made["container"]) == ("/obj/crate/crate", "/obj/crate")
    assert hou.node(made["path"]).evalParm("sizey") == 2
    second = tools("houdini_create_node", parent="/obj/crate", type="null")
    assert "not displayed" in second["next"]
    third = tools("houdini_create_node", parent="/obj/crate", type="null", display=True)
    assert hou.node(third["path"]).isGenericFlagSet(hou.nodeFlag.Render) and "next" not in third
    for _ in range(3):
        hou.undos.performUndo()
    assert paths() == []
    with pytest.raises(ToolError, match="Object networks.*Sop networks; the nearest are box"):
        tools("houdini_create_node", parent="/obj", type="boxx")
    assert "shows nothing" in tools("houdini_create_node", parent="/obj", type="geo")["next"]


GRAPH = [
    {"id": "a", "type": "box", "parent": "shape", "parms": {"tx": 2}},
    {"id": "both", "type": "merge", "parent": "shape"},
    {"id": "b", "type": "box", "parent": "shape", "name": "lid"},
    {"id": "shape", "type": "geo"},
]
WIRES = [{"from": "a", "to": "both"}, {"from": "b", "to": "both", "input": 0}]


def test_a_graph_is_one_step_and_displays_its_end(tools):
    nodes = tools("houdini_build_graph", parent="/obj", nodes=GRAPH, connections=WIRES)["nodes"]
    merge = hou.node(nodes["both"])
    assert [it.name() for it in merge.inputs()] == ["lid", "a"]
    assert merge.isGenericFlagSet(hou.nodeFlag.Display) and merge.inputs()[1].evalParm("tx") == 2
    assert len(hou.undos.undoLabels()) == 1
    more = {
        "nodes": [{"id": "n", "type": "null"}],
        "connections": [{"from": merge.path(), "to": "n"}],
    }
    tools("houdini_build_graph", parent="/obj/shape", **more)
    assert [it.name() for it in merge.outputs()] == ["n"]
    assert merge.isGenericFlagSet(hou.nodeFlag.Display)


@pytest.mark.parametrize(
    ("node", "wire", "words"),
    [
        ({"id": "a", "type": "geo"}, None, "two nodes"),
        ({"id": "x", "type": "geo", "parent": "x"}, None, "own parents"),
        ({"id": "x", "type": "box", "parent": "shap"}, None, "nearest are shape"),
        ({"id": "x", "type": "geo", "parms": {"txx": 1}}, None, "nearest are tx.*as it was"),
        (
            {"id": "x", "type": "attribwrangle", "parent": "shape", "parms": {"snippet": "a;"}},
            None,
            "would run",
        ),
        (None, {"from": "a", "to": "/stage/x"}, "not inside /obj"),
        (None, {"from": "a", "to": "/obj/../stage"}, "not inside /obj"),
        (None, {"from": "a", "to": "both", "input": 0}, "two wires"),
        (None, {"from": "a", "to": "b", "input": 3}, "no input 3.*as it was"),
        (None, {"from": "a", "to": "shape"}, "same network"),
    ],
)
def test_a_bad_graph_leaves_nothing(tools, node, wire, words):
    nodes, wires = (list(filter(None, it)) for it in ([*GRAPH, node], [*WIRES, wire]))
    with pytest.raises(ToolError, match=words):
        tools("houdini_build_graph", parent="/obj", nodes=nodes, connections=wires)
    assert paths() == []


def test_wiring_and_deleting(tools, chain):
    box, _, out = chain
    wired = tools("houdini_connect_nodes", source=box.path(), target=out.path())
    assert (out.inputs(), wired["replaced"]) == ((box,), "/obj/hero/mid")
    with pytest.raises(ToolError, match="itself"):
        tools("houdini_connect_nodes", source=out.path(), target=out.path())
    assert tools("houdini_delete_node", node="/obj/hero/mid")["deleted"] not in paths()


def test_parameters_are_set_keyed_and_read(tools, chain):
    at = {"node": chain[0].path()}
    changed = tools("houdini_set_parm", **at, parm="size", value=[1, 2, 3])
    assert (changed["old_value"], changed["new_value"]) == ([4, 1, 1], [1, 2, 3])
    assert tools("houdini_get_parm", **at, parm="ty")["expression"] == "$F / 10"
    tools("houdini_set_keyframe", **at, parm="tx", value=1)
    tools("houdini_set_keyframe", **at, parm="tx", value=5, frame=24)
    assert chain[0].parm("tx").evalAtFrame(24) == 5
    assert tools("houdini_get_parm", **at, parm="tx")["keys"] == [1, 24]
    with pytest.raises(ToolError, match="one of tx, ty, tz"):
        tools("houdini_set_keyframe", **at, parm="t", value=1)
    with pytest.raises(ToolError, match="nearest are size"):
        tools("houdini_get_parm", **at, parm="sise")


def test_the_selection_and_what_feeds_it(tools, chain):
    assert tools("houdini_get_selection")["nodes"] == []
    chain[2].setSelected(True)
    assert [it["path"] for it in tools("houdini_get_selection")["nodes"]] == ["/obj/hero/OUT"]
    assert len(tools("synapse_inspect_selection")["upstream"]) == 1
    deep = tools("synapse_inspect_selection", depth=5)
    assert deep["upstream"][1]["changed_parms"]["size"] == [4, 1, 1] and len(deep["topology"]) == 2


def test_a_scene_is_outlined_with_its_problems_and_within_bounds(tools, chain):
    chain[1]._errors, chain[0]._comment = ("No input",), "Do not scale"
    seen = tools("synapse_inspect_scene", context_filter="SOP")
    assert seen["overview"] == {"node_count": 3, "contexts": {"Sop": 3}} and not seen["truncated"]
    assert seen["issues"] == [{"path": "/obj/hero/mid", "errors": ["No input"]}]
    assert seen["artist_notes"][0]["comment"] == "Do not scale"
    assert [it["path"] for it in seen["network_tree"][0]["children"]] == ["/obj"]
    assert tools("synapse_inspect_scene", root="/obj", max_depth=1)["overview"]["node_count"] == 2
    for _ in range(320):
        chain[0].parent().createNode("null")
    seen = tools("synapse_inspect_scene")
    assert seen["truncated"] and seen["overview"]["node_count"] == 301
    with pytest.raises(ToolError, match="nearest are sop"):
        tools("synapse_inspect_scene", context_filter="sops")


def test_a_node_is_inspected(tools, chain):
    seen = tools("synapse_inspect_node", node=chain[0].path(), include_geometry=True)
    assert seen["connections"]["outputs"] == ["/obj/hero/mid"] and seen["keyframed_parms"] == ["t"]
    assert seen["geometry"]["bounds"][1] == [2, 0.5, 0.5]
    assert seen["expressions"] == [{"parm": "t", "expression": [None, "$F / 10", None]}]
    seen = tools("synapse_inspect_node", node="/obj/hero", include_geometry=True)
    assert "only a SOP" in seen["geometry"]
    wrangle = chain[0].parent().createNode("attribwrangle")
    wrangle.parm("snippet").set("é" * 9000)
    seen = tools("synapse_inspect_node", node=wrangle.path())
    assert seen["code"]["snippet"].endswith("(cut from 18000 bytes)") and "geometry" not in seen
    assert {"name": "class", "label": "class", "value": "point"} in seen["parameters"]["default"]
    bare = {"include_code": False, "include_expressions": False}
    seen = tools("synapse_inspect_node", node=wrangle.path(), **bare)
    assert "é" not in str(seen) and "expressions" not in seen


def test_a_network_is_explained_in_order_of_flow(tools, chain):
    chain[0].parent().createNode("attribwrangle")
    at = {"root_path": "/obj/hero"}
    told = tools("houdini_network_explain", **at, include_expressions=True)
    assert [it["path"][10:] for it in told["data_flow"]][:3] == ["box1", "mid", "OUT"]
    assert told["data_flow"][0]["expressions"] and told["patterns_detected"][0]["name"] == "vex"
    assert [it["parm"] for it in told["suggested_hda_interface"]] == ["size"]
    prose = tools("houdini_network_explain", **at, format="prose")["prose"]
    assert prose[2] == "/obj/hero/mid is a null, fed by /obj/hero/box1."
    card = tools("houdini_network_explain", **at, format="help_card", detail_level="summary")
    assert card["help_card"][0] == "= hero =" and len(card["help_card"]) == 2
    with pytest.raises(ToolError, match="not a network"):
        tools("houdini_network_explain", root_path=chain[0].path())


def test_only_our_own_steps_are_undone_and_redone(tools):
    with pytest.raises(ToolError, match="nothing to undo"):
        tools("houdini_undo")
    hou.node("/obj").createNode("geo", "theirs")
    tools("houdini_create_node", parent="/obj", type="geo", name="ours")
    assert "create node" in tools("houdini_undo")["undone"]
    with pytest.raises(ToolError, match="artist's own"):
        tools("houdini_undo")
    assert paths() == ["/obj/theirs"]
    hou.undos.performUndo()
    with pytest.raises(ToolError, match="artist's own"):
        tools("houdini_redo")
    hou.undos.performRedo()
    tools("houdini_redo")
    assert paths() == ["/obj/theirs", "/obj/ours"]
