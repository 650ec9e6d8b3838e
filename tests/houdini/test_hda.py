"""Assets are made, changed and listed, and a failure leaves no file, definition or edit."""

import hou
import pytest
from cortexel import ToolError


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "assets").mkdir()
    return tmp_path / "assets"


def state(folder):
    nodes = hou.node("/").allSubChildren()
    scene = {
        it.path(): (it.isLockedHDA(), {p.name(): p.eval() for p in it.parms()}) for it in nodes
    }
    files = {it: it.is_file() and it.read_bytes() for it in folder.rglob("*")}
    return scene, files, hou.hda.loadedFiles()


ROCK = {
    "name": "rock",
    "description": "A rock",
    "category": "Sop",
    "save_path": "$JOB/assets/otls/rock.hda",
    "inputs": ["Ground"],
    "nodes": [{"type": "box", "parms": {"size": [1, 2, 3]}}, {"type": "merge", "name": "all"}],
    "connections": [["Ground", "all"], ["box1", "all", "1"]],
}
FROM_A_SUBNET = {
    "subnet_path": "/obj/geo1/subnet1",
    "operator_name": "studio::crate::2.0",
    "operator_label": "Crate",
    "category": "Sop",
    "save_path": "$JOB/assets/crate.hda",
}
SIZE = {"hda_path": "/obj/rock/rock", "internal_node": "box1", "parm_name": "size"}


def a_subnet():
    subnet = hou.node("/obj").createNode("geo").createNode("subnet")
    subnet.createNode("box")
    subnet.setInput(1, subnet.parent().createNode("null"))
    return subnet


def refuse(*_, **__):
    raise hou.OperationFailed("The disk is full")


def test_a_subnet_becomes_an_asset_and_keeps_its_wires(tools, folder):
    a_subnet()
    made = tools("houdini_hda_create", **FROM_A_SUBNET, version="2.0", icon="SOP_box", min_inputs=1)
    node = hou.node(made["path"])
    it = node.type().definition()
    assert (it.nodeTypeName(), it.description()) == ("studio::crate::2.0", "Crate")
    assert (it.version(), it.icon(), it.minNumInputs(), it.maxNumInputs()) == (
        "2.0",
        "SOP_box",
        1,
        2,
    )
    assert node.node("box1") and node.inputs()[1].name() == "null1"
    assert [it.name for it in folder.iterdir()] == ["crate.hda"]
    assert it.isCreateBackupsEnabled() and tools.asked == ["houdini_hda_create"]


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        ({"save_path": "$JOB/assets/old.hda"}, "never overwritten"),
        ({"save_path": "$JOB/hfs/otls/new.hda"}, "part of Houdini"),
        ({"save_path": "$JOB/assets/link/new.hda"}, "part of Houdini"),
        ({"save_path": "crate.hda"}, "full path"),
        ({"save_path": "$JOB/assets/crate.py"}, "full path"),
        ({"operator_name": "box"}, "already"),
        ({"operator_name": "my crate"}, "letters"),
        ({"category": "Lop"}, "is Sop"),
        ({"max_inputs": 1}, "wired inputs"),
        ({"subnet_path": "/obj/geo1/null1"}, "not a subnet"),
        ({"subnet_path": "/obj/geo1/subnet"}, "subnet1"),
        ({"icon": "SOP_box"}, "disk is full"),
    ],
)
def test_a_failed_create_leaves_nothing(tools, folder, monkeypatch, wrong, words):
    a_subnet()
    (folder / "old.hda").write_text("the artist's")
    (folder.parent / "hfs").mkdir()
    (folder / "link").symlink_to(folder.parent / "hfs")
    monkeypatch.setattr(hou.HDADefinition, "setIcon", refuse)
    before = state(folder)
    with pytest.raises(ToolError, match=words):
        tools("houdini_hda_create", **FROM_A_SUBNET | wrong)
    assert state(folder) == before


def test_a_package_works_in_a_new_instance(tools):
    made = tools("houdini_hda_package", **ROCK, promoted_parms=[{"node": "box1", "parm": "sizey"}])
    assert (made["path"], made["promoted"]) == ("/obj/rock/rock", ["size"])
    assert made["unwired_inputs"] == []
    assert [it.name() for it in hou.node("/obj/rock").children()] == ["rock"]
    other = hou.node("/obj/rock").createNode("rock")
    other.parm("sizex").set(7)
    assert other.node("box1").parmTuple("size").eval() == (7, 2, 3)
    ground, box = other.node("all").inputs()
    assert (ground.number(), box.name()) == (0, "box1")
    assert other.node("all").isGenericFlagSet(hou.nodeFlag.Display)
    assert '"""A rock"""\n\n@inputs\n\nGround:' in other.type().definition().embeddedHelp()


@pytest.mark.parametrize(
    ("category", "kind"), [("Object", "geo"), ("Driver", "null"), ("Lop", "null"), ("Top", "null")]
)
def test_each_category_is_packaged(tools, category, kind):
    given = {"category": category, "nodes": [{"type": kind}], "inputs": [], "connections": []}
    node = hou.node(tools("houdini_hda_package", **ROCK | given)["path"])
    assert node.type().nameWithCategory() == f"{category}/rock" and node.node(f"{kind}1")


@pytest.mark.parametrize("has_undo", [True, False])
@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        ({"promoted_parms": [{"node": "box1", "parm": "sise"}]}, "nearest are size.*as it was"),
        ({"promoted_parms": [{"node": "box1", "parm": "t"}] * 2}, "promoted already.*as it was"),
        ({"promoted_parms": [{"node": "box1", "parm": "t", "callback": "1"}]}, "callback"),
        ({"nodes": [{"type": "boxx"}], "connections": []}, "nearest are box"),
        ({"connections": [["box", "all"]]}, "nearest are box1"),
        ({"connections": [["box1", "all", "x"]]}, "input number"),
        ({"nodes": []}, "no nodes"),
    ],
)
def test_a_failed_package_leaves_nothing(tools, folder, has_undo, wrong, words):
    hou._control.reset(has_undo=has_undo)
    hou.putenv("JOB", str(folder.parent))
    before = state(folder)
    with pytest.raises(ToolError, match=words):
        tools("houdini_hda_package", **ROCK | wrong)
    assert state(folder) == before


def test_promoted_parameters_share_a_folder_and_keep_their_values(tools):
    node = hou.node(tools("houdini_hda_package", **ROCK)["path"])
    rule = {"disable_when": "{ tx == 0 }"}
    tools("houdini_hda_promote_parm", **SIZE, label="Bulk", folder="Shape", conditions=rule)
    tools("houdini_hda_promote_parm", **SIZE | {"parm_name": "t"}, folder="Shape")
    size, t = node.type().definition().parmTemplateGroup().findFolder("Shape").parmTemplates()
    assert (size.label(), t.name()) == ("Bulk", "t")
    assert size.conditionals() == {hou.parmCondType.DisableWhen: "{ tx == 0 }"}
    node.parm("sizez").set(9)
    assert node.isLockedHDA() and node.node("box1").parmTuple("size").eval() == (1, 2, 9)


def test_a_callback_needs_the_critical_tool(tools):
    node = hou.node(tools("houdini_hda_package", **ROCK)["path"])
    with pytest.raises(ToolError, match="promote_with_callback"):
        tools("houdini_hda_promote_parm", **SIZE, callback="print(1)")
    assert node.parmTuple("size") is None
    tools("houdini_hda_promote_with_callback", **SIZE, callback="print(1)")
    assert node.parmTuple("size").parmTemplate().scriptCallback() == "print(1)"


@pytest.mark.parametrize("has_undo", [True, False])
@pytest.mark.parametrize("is_locked", [True, False])
def test_a_failed_promotion_restores_the_file(tools, folder, monkeypatch, has_undo, is_locked):
    node = hou.node(tools("houdini_hda_package", **ROCK)["path"])
    if not is_locked:
        node.allowEditingOfContents()
    hou.undos._enabled, before = has_undo, state(folder)
    monkeypatch.setattr(hou.HDADefinition, "updateFromNode", refuse)
    with pytest.raises(ToolError, match="disk is full.*as it was"):
        tools("houdini_hda_promote_parm", **SIZE)
    assert state(folder) == before and not node.node("box1").parm("sizex").keyframes()


def test_help_stays_text(tools):
    made = tools("houdini_hda_package", **ROCK, promoted_parms=[{"node": "box1", "parm": "t"}])
    given = {"summary": 'a """ b', "description": "<b>\r\n@x\r\n\r\n[Include:y]", "tips": ["c\n#d"]}
    tools(
        "houdini_hda_set_help",
        hda_path=made["path"],
        **given,
        parameters_help={"t": "`e`"},
        author="Jo",
    )
    assert hou.node(made["path"]).type().definition().embeddedHelp().split("\n\n")[2:] == [
        '"""a &#34;&#34;&#34; b"""',
        "&#60;b&#62; &#64;x",
        "&#91;Include&#58;y&#93;",
        "TIP:\n    c &#35;d",
        "By Jo",
        "@parameters",
        "t:\n    #id: t",
        "    &#96;e&#96;\n",
    ]
    for wrong, words in [({"parameters_help": {"tt": "x"}}, "nearest are t"), ({}, "empty")]:
        with pytest.raises(ToolError, match=words):
            tools("houdini_hda_set_help", hda_path=made["path"], **wrong)
    with pytest.raises(ToolError, match="not a digital asset"):
        tools("houdini_hda_set_help", hda_path="/obj/rock", summary="x")


def test_factory_assets_are_never_changed_and_only_ours_are_listed(tools, folder):
    hou.putenv("HFS", str(folder))
    factory = a_subnet().createDigitalAsset("theirs", str(folder / "theirs.hda"), "Theirs", 0, 4)
    a_subnet().createDigitalAsset("artists", str(folder.parent / "artists.hda"), "Artist's", 0, 4)
    before = state(folder)
    with pytest.raises(ToolError, match="part of Houdini"):
        tools("houdini_hda_set_help", hda_path=factory.path(), summary="x")
    with pytest.raises(ToolError, match="part of Houdini"):
        tools("houdini_hda_promote_parm", **SIZE | {"hda_path": factory.path()})
    assert state(folder) == before
    tools("houdini_hda_package", **ROCK | {"save_path": "$JOB/rock.hda"})
    assert [it["operator_type"] for it in tools("houdini_hda_list")["hdas"]] == ["rock"]
