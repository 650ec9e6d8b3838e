"""The usd tools, judged by the stage that composes."""

import hou
import pytest
from cortexel import ToolError
from pxr import Usd, UsdGeom, UsdLux

ASSET = '#usda 1.0\n(defaultPrim = "a")\ndef Xform "a" {\n def Sphere "s" {\n double radius = %s\n}\n}\n'


def lop(kind, name, *inputs):
    node = hou.node("/stage").createNode(kind, name)
    for at, source in enumerate(inputs):
        node.setInput(at, source)
    return node


def displayed():
    children = hou.node("/stage").children()
    return next(it for it in children if it.isGenericFlagSet(hou.nodeFlag.Display))


def refused(tools, words, tool, /, **arguments):
    def scene():
        return [(it, it.inputs(), it._flags) for it in hou.node("/stage").children()]

    before = scene()
    with pytest.raises(ToolError, match=words):
        tools(tool, **arguments)
    assert scene() == before


@pytest.fixture
def out():
    """The end of a chain, below a displayed sphere, so that each edit must be spliced in."""
    return lop("null", "OUT", lop("sphere", "ball"))


@pytest.fixture
def asset(tmp_path):
    def write(name, radius=1):
        (tmp_path / name).write_text(ASSET % radius)
        return str(tmp_path / name)

    return write


def prim(node, path):
    return node.stage().GetPrimAtPath(path)


def value(node, path, name):
    return prim(node, path).GetAttribute(name).Get()


@pytest.mark.parametrize("has_undo", [True, False])
def test_an_edit_joins_the_chain_or_leaves_no_trace(tools, has_undo):
    hou._control.reset(has_ui=has_undo, has_undo=has_undo)
    out = lop("null", "OUT", lop("sphere", "ball"))
    refused(tools, "Unable to find", "houdini_reference_usd", file="/no/such.usda")
    done = tools("houdini_create_usd_prim", prim_path="/world/box", prim_type="Cube")
    assert done["_integrity"]["composition"] is True
    assert displayed().path() == done["node"] == out.inputs()[0].path()
    assert prim(out, "/world/box").GetTypeName() == "Cube"
    refused(tools, "nearest are Cube", "houdini_create_usd_prim", prim_path="/b", prim_type="Cubee")
    refused(tools, "not a prim's path", "houdini_create_usd_prim", prim_path="/a /b")


def test_only_a_new_fault_below_rolls_an_edit_back(tools, out):
    script = lop("pythonscript", "check", out).parm("python")
    script.node().setGenericFlag(hou.nodeFlag.Display, True)
    script.set("import hou\nassert not hou.pwd().editableStage().GetPrimAtPath('/a')")
    edit = {"prim_path": "/a", "node": "/stage/ball"}
    refused(tools, "/stage/check does not cook", "houdini_create_usd_prim", **edit)
    script.set("1 / 0")
    tools("houdini_create_usd_prim", **edit)
    assert prim(out, "/a")


def test_an_edit_cooks_no_branch_that_is_not_displayed(tools, out, monkeypatch):
    heavy, cooks = lop("null", "heavy", out), []
    monkeypatch.setattr(heavy, "_cook", lambda: cooks.append(1))
    done = tools("houdini_create_usd_prim", prim_path="/a")
    assert (done["unchecked_nodes"], cooks) == (["/stage/OUT", "/stage/heavy"], [])


def test_prims_are_found(tools, out):
    tools("houdini_create_usd_prim", prim_path="/set/rock1", prim_type="Cube")
    tools("houdini_modify_usd_prim", prim_path="/set/rock1", purpose="proxy")
    assert tools("houdini_stage_info")["type_counts"] == {"Sphere": 1, "Xform": 1, "Cube": 1}
    for query, paths in [
        ({"prim_type": "Gprim"}, ["/ball", "/set/rock1"]),
        ({"purpose": "proxy"}, ["/set/rock1"]),
        ({"name_pattern": "ro*"}, ["/set/rock1"]),
        ({"max_depth": 1}, ["/ball", "/set"]),
        ({"root_path": "/set"}, ["/set", "/set/rock1"]),
    ]:
        assert [it["path"] for it in tools("houdini_query_prims", **query)["prims"]] == paths
    cut = tools("houdini_query_prims", limit=1)
    assert (len(cut["prims"]), cut["matched"], cut["truncated"]) == (1, 3, True)
    refused(tools, "nearest are /set", "houdini_query_prims", root_path="/sett")
    refused(tools, "neither a LOP", "houdini_stage_info", node="/obj")


def test_a_read_stops_when_its_time_is_up(tools, monkeypatch):
    monkeypatch.setattr("cortexel.houdini.host.prims._SECONDS", 0)
    script = "import hou\nfor n in range(600): hou.pwd().editableStage().DefinePrim(f'/p{n}')"
    lop("pythonscript", "many").parm("python").set(script)
    info = tools("houdini_stage_info")
    assert info["matched"] < 600 and info["truncated"] and not info["complete"]


@pytest.mark.parametrize(
    ("name", "kind", "given"),
    [
        ("radius", None, 2),
        ("doubleSided", None, True),
        ("primvars:displayColor", None, [[1, 0, 0.5]]),
        ("note", "string", '$HIP `run` """\'\\\n'),
        ("map", "asset", "a.png"),
        ("turn", "quatf", [1, 0, 0, 0]),
        ("grid", "matrix2d", [[1, 2], [3, 4]]),
        ("size2", "int2", [3, 4]),
        ("halves", "half3", [1, 0.5, 2]),
        ("tags", "token[]", ["a", "b"]),
    ],
)
def test_a_value_takes_the_type_of_its_attribute(tools, out, name, kind, given):
    where = {"prim_path": "/ball", "attribute_name": name}
    tools("houdini_set_usd_attribute", **where, value=given, **({"type": kind} if kind else {}))
    assert tools("houdini_get_usd_attribute", node=out.path(), **where)["value"] == given
    assert not set("$`") & set(displayed().parm("python").unexpandedString())


def test_a_bad_value_is_refused(tools, out):
    for words, name, given in [
        ("is a double", "radius", "big"),
        ("is a color3f", "primvars:displayColor", [[1, 0]]),
        ("one of inherited", "visibility", "hidden"),
        ("nearest are radius", "raduis", 1),
    ]:
        where = {"prim_path": "/ball", "attribute_name": name}
        refused(tools, words, "houdini_set_usd_attribute", **where, value=given)
    refused(tools, "nearest are radius", "houdini_get_usd_attribute", **where)


def test_a_transform_moves_the_prim(tools, out):
    for name, given in [("xformOp:scale", [2, 2, 2]), ("xformOp:translate", [1, 0, 0])]:
        tools("houdini_set_usd_attribute", prim_path="/ball", attribute_name=name, value=given)
    matrix = UsdGeom.Xformable(prim(out, "/ball")).GetLocalTransformation()
    assert (matrix[0][0], matrix[3][0]) == (2, 1)


def test_a_prim_is_configured(tools, out):
    tools("houdini_modify_usd_prim", prim_path="/ball", kind="component", instanceable=True)
    tools("houdini_modify_usd_prim", prim_path="/ball", active=False)
    ball = prim(out, "/ball")
    assert (ball.GetMetadata("kind"), ball.IsInstanceable(), ball.IsActive()) == (
        "component",
        True,
        False,
    )
    refused(tools, "at least one", "houdini_modify_usd_prim", prim_path="/ball")
    refused(tools, "nearest are group", "houdini_modify_usd_prim", prim_path="/ball", kind="grup")


def test_files_come_in_and_payloads_unload(tools, out, asset):
    tools("houdini_reference_usd", file=asset("2 rocks.usda"), karma_visible=False, kind="group")
    assert value(out, "/_2_rocks", "purpose") == "proxy" and prim(out, "/_2_rocks/s")
    tools("houdini_reference_usd", file=asset("layer.usda", 5), mode="sublayer")
    assert value(out, "/a/s", "radius") == 5
    tools("houdini_reference_usd", file=asset("p.usda"), mode="payload", prim_path="/p")
    tools("houdini_set_payload_loadstate", prim_path="/p", action="unload")
    assert not prim(out, "/p/s")
    tools("houdini_set_payload_loadstate", prim_path="/p", active=False)
    refused(tools, "while inactive", "houdini_set_payload_loadstate", prim_path="/p")
    tools("houdini_set_payload_loadstate", prim_path="/p", action="load", active=True)
    assert prim(out, "/p/s")
    refused(tools, "no payload", "houdini_set_payload_loadstate", prim_path="/ball")
    refused(tools, "no effect", "houdini_reference_usd", file="a", mode="sublayer", kind="group")


def test_points_are_instanced(tools, out):
    tool, places = "houdini_create_point_instancer", [[0, 0, 0], [1, 2, 3]]
    tools(tool, prim_path="/crowd", prototypes=["/ball"], positions=places)
    stage, now = out.stage(), Usd.TimeCode.Default()
    placed = UsdGeom.PointInstancer.Get(stage, "/crowd").ComputeInstanceTransformsAtTime(now, now)
    assert [list(it.ExtractTranslation()) for it in placed] == places
    refused(tools, "nearest are /ball", tool, prim_path="/c", prototypes=["/bal"])
    refused(tools, "need prototypes", tool, prim_path="/c", positions=places)


def test_variants_are_added_and_chosen(tools, out):
    tool, where = "houdini_manage_variant_set", {"prim_path": "/ball", "variant_set": "look"}
    tools(tool, **where, action="create", variants=["old", "new"], variant="old")
    tools(tool, **where, action="select", variant="new")
    listed = tools(tool, prim_path="/ball")["variant_sets"]
    assert listed == {"look": {"variants": ["new", "old"], "selected": "new"}}
    refused(tools, "nearest are new", tool, **where, action="select", variant="neww")


def test_collections_are_edited(tools, out):
    tools("houdini_create_usd_prim", prim_path="/set/rock")
    tool, where = "houdini_manage_collection", {"prim_path": "/set", "collection_name": "hero"}
    tools(tool, **where, action="create", paths=["/set"], expansion_rule="explicitOnly")
    tools(tool, **where, action="add", paths=["/ball"], exclude_paths=["/set/rock"])
    tools(tool, **where, action="remove", paths=["/set"])
    hero = tools(tool, **where)["collections"]["hero"]
    assert (hero["includes"], hero["excludes"]) == (["/ball"], ["/set/rock"])
    assert hero["expansion_rule"] == "explicitOnly"
    refused(tools, "no path", tool, **where, action="remove", paths=["/set"])
    refused(tools, "already", tool, **where, action="create")


def test_lights_are_linked(tools, out):
    tools("houdini_create_usd_prim", prim_path="/key", prim_type="RectLight")
    tools("houdini_create_usd_prim", prim_path="/box", prim_type="Cube")

    def after(action, *paths):
        given = {"geo_paths": list(paths)} if paths else {}
        tools("houdini_configure_light_linking", light_path="/key", action=action, **given)
        light = UsdLux.LightAPI(prim(out, "/key"))
        links = light.GetLightLinkCollectionAPI(), light.GetShadowLinkCollectionAPI()
        queries = [it.ComputeMembershipQuery() for it in links]
        return [[it for it in ("/ball", "/box") if query.IsPathIncluded(it)] for query in queries]

    assert after("exclude", "/ball") == [["/box"], ["/ball", "/box"]]
    assert after("include", "/ball") == [["/ball"], ["/ball", "/box"]]
    assert after("shadow_exclude", "/ball") == [["/ball"], ["/box"]]
    assert after("reset") == [["/ball", "/box"]] * 2
    refused(tools, "not a light", "houdini_configure_light_linking", light_path="/box")


def test_a_merge_is_flagged_only_if_its_inputs_disagree(tools, asset):
    layers = [lop("sublayer", f"layer{at}") for at in range(2)]
    end = lop("null", "OUT", lop("merge", "both", *layers)).path()
    for layer in layers:
        layer.parm("filepath1").set(asset(f"{layer.name()}.usda"))
    assert tools("synapse_validate_ordering", node=end)["clean"] is True
    layers[1].parm("filepath1").set(asset("other.usda", 2))
    (issue,) = tools("synapse_validate_ordering", node=end)["issues"]
    assert (issue["node"], issue["conflicts"]) == ("/stage/both", ["/a/s.radius"])
    assert tools("synapse_validate_ordering", node=end, max_depth=0)["merges_checked"] == 0


def test_a_network_is_inspected(tools, out):
    broken = lop("reference", "broken", out)
    broken.parm("filepath1").set("/no/such.usda")
    lop("null", "end", broken)
    found = tools("synapse_inspect_stage")
    assert sorted(found) == ["nodes", "schema_version", "target_path"]
    _, ball, broken, end = found["nodes"]
    assert (ball["usd_prim_paths"], ball["display_flag"], ball["error_state"]) == (
        ["/ball"],
        True,
        "clean",
    )
    assert "such.usda" in broken["error_message"]
    assert (end["error_state"], end["error_message"]) == ("error", None)
    assert end["inputs"] == [{"index": 0, "path": "/stage/broken"}]
    assert tools("synapse_inspect_stage", timeout=0)["nodes_cooked"] == 0


def test_loose_nodes_are_assembled(tools, out):
    tool = "synapse_solaris_assemble_chain"
    karma, sun, eye = lop("karmarendersettings", "a"), lop("distantlight", "b"), lop("camera", "c")
    assert tools(tool, dry_run=True)["chain"] == [it.path() for it in (eye, sun, karma)]
    assert not karma.inputs()
    refused(tools, "wired already", tool, nodes=["OUT", "a"])
    refused(tools, "need Karma settings", tool, nodes=["b"], aov_passes=["depth"])
    tools(tool, aov_passes=["depth"])
    assert out.inputs() == (karma,) and karma.evalParm("hitPz") and prim(out, "/cameras/c")
    sun, eye = lop("distantlight", "d"), lop("camera", "e")
    tools(tool, after="/stage/OUT", nodes=["d", "e"], sort=False)
    assert (sun.inputs(), eye.inputs()) == ((out,), (sun,))


def test_a_graph_is_built(tools):
    tool = "synapse_solaris_build_graph"
    nodes = [
        {"id": "m", "type": "merge"},
        {"id": "a", "type": "sphere"},
        {"id": "b", "type": "sphere"},
    ]
    wires = [{"from": "a", "to": "m"}, {"from": "b", "to": "m", "input": 0}]
    refused(tools, "loop", tool, nodes=nodes, connections=[*wires, {"from": "m", "to": "a"}])
    refused(tools, "no id", tool, nodes=nodes, connections=[{"from": "x", "to": "m"}])
    refused(tools, "nearest are sphere", tool, nodes=[{"id": "a", "type": "sphre"}], connections=[])
    code = {"id": "a", "type": "configureprimitive", "parms": {"primpattern": "{ 1 }"}}
    refused(tools, "would run", tool, nodes=[code], connections=[])
    tools(tool, nodes=nodes, connections=wires, dry_run=True)
    assert not hou.node("/stage").children()
    tools(tool, nodes=nodes, connections=wires)
    assert [it.name() for it in displayed().inputs()] == ["b", "a"]


def test_templates_follow_the_display_node(tools, out, asset):
    def build(name, **given):
        tools(
            "synapse_solaris_build_graph",
            nodes=[],
            connections=[],
            template=name,
            template_params=given,
        )

    build("multi_asset_merge", files=[asset("rock.usda"), asset("rock.usda")])
    build("sublayer_stack", files=[asset("weak.usda", 2), asset("strong.usda", 3)])
    build("lighting_rig", key_intensity=4)
    build("render_pass_split", passes=["fg", "bg"])
    assert all(
        prim(out, it) for it in ("/ball", "/assets/rock/s", "/assets/rock_2/s", "/lights/rim")
    )
    assert value(out, "/a/s", "radius") == 3
    assert hou.node("/stage/key").evalParm(hou.text.encodeParm("inputs:intensity")) == 4
    assert [it.name() for it in displayed().outputs()] == ["OUT", "fg", "bg"]


def test_a_shot_is_set_up_without_overwriting_a_layer(tools, asset, tmp_path):
    tool = "synapse_solaris_shotsetup_karma_xpu"
    asset("s1_layout.usda", 2), asset("s1_lighting.usda", 7)
    done = tools(tool, shot="s1", layer_dir=str(tmp_path), resolution=[640, 480], reason="why")
    assert tools.asked == [tool] and len(done["files_written"]) == 3
    assert value(displayed(), "/a/s", "radius") == 7
    assert value(displayed(), "/Render/rendersettings", "resolution") == (640, 480)
    assert hou.node(done["nodes"]["settings"]).evalParm("engine") == "xpu"
    (tmp_path / "s2_fx.usda").write_text("not a layer")
    refused(tools, "does not cook", tool, shot="s2", layer_dir=str(tmp_path))
    assert [it.name for it in tmp_path.glob("s2_*")] == ["s2_fx.usda"]
    refused(tools, "a shot's name", tool, shot="../up")


def test_a_shot_is_made_ready(tools, out):
    tool = "houdini_shot_render_ready"
    refused(tools, "no render settings", tool, width=64, height=32, skip_render=True)
    tools("houdini_create_usd_prim", prim_path="/Render/settings", prim_type="RenderSettings")
    tools(tool, material_name="clay", width=64, height=32, skip_render=True)
    assert value(out, "/Render/settings", "resolution") == (64, 32)
    assert tools("houdini_read_material", prim_path="/ball")["material_path"] == "/materials/clay"


def test_one_approval_covers_the_checked_render(tools, out):
    with pytest.raises(ToolError, match="made and bound, but not rendered"):
        tools("houdini_shot_render_ready")
    assert tools.asked == ["houdini_shot_render_ready"]
