"""What a tool that does not ask the artist may not do: run code, write files, or read secrets."""

import re

import captures
import hou
import pytest
from cortexel import ToolError
from cortexel.houdini.host import guards

# Whatever in a text parameter's name hints at code, a program or its environment.
HINT = re.compile(
    r"python|(pre|post)py|script|snippet|expr|code|cmd|command|exec|vex|binary|bin$|program|shell|args"
    r"|_env|^env|callback|(pre|post)(load|snap|render|frame|write|cook)"
)
# Of those, the ones that are only names, labels and modes.
HARMLESS = re.compile(
    r"descript|codec|(en|de)code|statuscode|vexprofiling|vextype|utilitypathexpression"
    r"|unitversionargs|cvexbinding|vexshoppath"
    r"|vex_(cwdpath|outputmask|exportlist|selectiongroup|precision|matchattrib)"
)


def refused(tools, match, tool, /, **arguments):
    before = [it.rawValue() for node in hou.node("/").allSubChildren() for it in node.parms()]
    with pytest.raises(ToolError, match=match) as error:
        tools(tool, **arguments)
    after = [it.rawValue() for node in hou.node("/").allSubChildren() for it in node.parms()]
    assert after == before
    return str(error.value)


@pytest.fixture
def reader():
    return hou.node("/obj").createNode("geo", "set").createNode("file", "reader")


@pytest.fixture
def rop():
    return hou.node("/stage").createNode("usdrender_rop", "rop")


def test_every_captured_text_that_hints_at_code_is_guarded():
    real = captures.load()
    mixed = captures._json("nodes_21.0.671_mixed.json")["types"].values()
    texts = {it[0] for parms in mixed for it in parms if it[1] == "String"}
    for parms in real.parms.values():
        texts |= {name for name, it in parms.items() if it.get("type") == "String"}
    hinted = {it for it in texts if HINT.search(it) and not HARMLESS.search(it)}
    assert {"husk_postload", "soho_pipecmd", "pipargs", "local_envname#"} < hinted
    assert sorted(it for it in hinted if not guards.CODE_NAME.search(it.replace("#", "1"))) == []
    plain = ["descriptivelabel", "vexprofiling", "videocodec", "bindpath", "outputimage"]
    assert not any(map(guards.CODE_NAME.search, plain))


def test_every_captured_switch_for_writing_on_a_cook_is_in_the_table():
    hint = re.compile(r"^filemode$|todisk|^explicitcache$|^savecheckpoints$")
    found = [(kind, it) for kind, parms in captures.load().parms.items() for it in parms]
    found = [(kind, name) for kind, name in found if hint.search(name)]
    assert len(found) > 20
    for kind, name in found:
        rows = guards.TABLE["writes"]
        assert any(it["mode"] == name and re.fullmatch(it["of"], kind) for it in rows), (kind, name)


def test_a_script_is_refused_and_its_language_is_not(tools, rop):
    at = {"node": rop.path()}
    for name in ("husk_postload", "prerender", "lprerender"):
        refused(tools, "would run", "houdini_set_parm", **at, parm=name, value=["/x.py"])
    refused(tools, "would run", "houdini_set_parm", **at, parm="prerender", value="python")
    made = {"parent": "/stage", "type": "usdrender_rop", "parms": {"husk_postload": "/x.py"}}
    refused(tools, "would run", "houdini_create_node", **made)
    tools("houdini_set_parm", **at, parm="lprerender", value="python")
    assert rop.evalParm("lprerender") == "python"


@pytest.mark.parametrize("has_undo", [True, False])
def test_no_node_is_set_to_write_when_it_cooks(tools, has_undo):
    hou._control.reset(has_ui=has_undo, has_undo=has_undo)
    reader = hou.node("/obj").createNode("geo", "set").createNode("file")
    at, words = {"node": reader.path(), "parm": "filemode"}, "writes files.*as it was"
    for mode in ("write", "auto", 2):
        refused(tools, words, "houdini_set_parm", **at, value=mode)
    refused(tools, words, "houdini_set_keyframe", **at, value=2)
    made = {"parent": "/obj/set", "type": "file", "parms": {"filemode": "write"}}
    refused(tools, words, "houdini_create_node", **made)
    made = {"parent": "/obj", "type": "dopnet"}
    refused(tools, words, "houdini_create_node", **made, parms={"explicitcache": True})
    network = tools("houdini_create_node", **made)["path"]
    refused(tools, words, "houdini_create_node", parent=network, type="file")
    node = {"id": "load", "type": "file", "parms": {"mode": "read", "file": "a.sim"}}
    tools("houdini_build_graph", parent=network, nodes=[node])
    tools("houdini_set_parm", node=reader.path(), parm="file", value="a.bgeo")


def test_the_artists_writer_is_not_aimed_elsewhere(tools, reader):
    reader.parm("filemode").set("write")
    at, box = {"node": reader.path()}, reader.parent().createNode("box")
    refused(tools, "writes files", "houdini_set_parm", **at, parm="file", value="precious.bgeo")
    refused(tools, "writes files", "houdini_connect_nodes", source=box.path(), target=reader.path())
    refused(tools, "writes files", "houdini_edit_node", **at, name="other")
    refused(tools, "writes files", "houdini_edit_node", **at, bypass=False)
    tools("houdini_set_parm", **at, parm="cachesize", value=2)
    tools("houdini_set_parm", **at, parm="filemode", value="read")


@pytest.mark.parametrize("secret", ["hunter2", "/hunter2/x+y"])
def test_only_known_variables_and_paths_are_expanded(tools, reader, monkeypatch, tmp_path, secret):
    monkeypatch.setenv("ANY_NAME", secret)
    at = {"node": reader.path(), "parm": "file"}
    for text in ("$ANY_NAME", "$HIP/${ANY_NAME}.exr", "${ANY_${X}NAME}"):
        said = refused(tools, "may hold a secret", "synapse_validate_frame", image_path=text)
        said += refused(tools, "may hold a secret", "houdini_set_parm", **at, value=text)
        assert "hunter2" not in said
    reader.parm("file").set("$ANY_NAME")
    assert tools("houdini_get_parm", **at)["value"] == "$ANY_NAME"
    monkeypatch.setenv("CACHES", f"{tmp_path}/not_yet")
    monkeypatch.setenv("SHOT", "sh010")
    done = tools("houdini_set_parm", **at, value="$CACHES/$SHOT/$OS.$F4.bgeo")
    assert done["new_value"] == f"{tmp_path}/not_yet/sh010/reader.0001.bgeo"


def test_a_plans_own_forms_and_huge_names_are_refused(tools, reader):
    for node in ("@", "@node"):
        refused(tools, "full path", "houdini_delete_node", node=node)
    refused(tools, "no node", "synapse_inspect_scene", root="@")
    value = {"path_of": "/obj", "prefix": "a"}
    refused(tools, "path_of", "houdini_set_parm", node=reader.path(), parm="file", value=value)
    made = {"parent": "/obj", "type": "geo"}
    for more in ({"name": "a" * 300}, {"name": "a" * 100_000}, {"parms": {"a" * 100_000: 1}}):
        assert (
            len(refused(tools, "at most|no parameter", "houdini_create_node", **made, **more))
            < 9000
        )
    nodes = [{"id": it, "type": "null"} for it in "abc"]
    ring = [{"from": one, "to": other} for one, other in ("ab", "bc", "ca")]
    graph = {"parent": "/obj/set", "nodes": nodes, "connections": ring}
    refused(tools, "cannot feed itself through", "houdini_build_graph", **graph)
