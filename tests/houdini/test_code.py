"""A caller's Python and VEX."""

import sys

import hou
import pytest
from cortexel import ToolError

MAKE = "hou.node('/obj').createNode('geo')\n"


def objects():
    return [it.name() for it in hou.node("/obj").children()]


def test_python_asks_runs_as_one_step_and_gives_its_output_and_result(tools):
    ran = tools("houdini_execute_python", code=MAKE * 2 + "print('hi'); result = {'n': [1, hou]}")
    assert (ran["output"], ran["result"]["n"][0], ran["truncated"]) == ("hi\n", 1, False)
    assert tools.asked == ["houdini_execute_python"] and len(objects()) == 2
    hou.undos.performUndo()
    assert objects() == []


@pytest.mark.parametrize(
    ("code", "result", "is_cut"),
    [
        ("result = {(1, 2): 3}", "{(1, 2): 3}", False),
        ("result = []; result.append(result)", "[[...]]", False),
        ("result = float('nan')", "NaN", False),
        ("result = chr(0xd800); print(result)", "?", False),
        ("result = 1; exit(); result = 2", 1, False),
        ("for _ in range(9999): print('x' * 99)", None, True),
        ("result = 'x' * 99999", '"' + "x" * 15999, True),
    ],
    ids=range(7),
)
def test_any_result_comes_back_within_bounds(tools, code, result, is_cut):
    ran = tools("houdini_execute_python", code=code)
    assert (ran["result"], ran["truncated"]) == (result, is_cut) and len(ran["output"]) <= 16000


def test_a_dry_run_only_compiles(tools):
    assert tools("houdini_execute_python", code=MAKE, dry_run=True)["executed"] is False
    with pytest.raises(ToolError, match="line 2"):
        tools("houdini_execute_python", code=MAKE + "if", dry_run=True)
    assert objects() == []


@pytest.mark.parametrize(
    "code",
    ["1 / 0", "exit(3)", "raise KeyboardInterrupt", "input()", "hou.ui.displayMessage('Sure?')"],
)
@pytest.mark.parametrize("edit", [MAKE, ""])
def test_a_failure_is_rolled_back_and_spares_the_artists_edit(tools, edit, code):
    hou.node("/obj").createNode("geo", "theirs")
    output = sys.stdout
    with pytest.raises(ToolError, match="printed.*so far.*as it was") as caught:
        tools("houdini_execute_python", code=f"print('so far')\n{edit}{code}")
    assert objects() == ["theirs"] and sys.stdout is output
    assert "<tool>" in str(vars(caught.value))
    hou.ui.displayMessage("After")
    assert hou.ui._dialogs == ["After"]


@pytest.mark.parametrize(
    ("has_undo", "atomic", "words"), [(True, False, "not atomic"), (False, True, "no undo history")]
)
def test_edits_that_stay_are_owned_up_to(tools, has_undo, atomic, words):
    hou._control.reset(has_ui=has_undo, has_undo=has_undo)
    with pytest.raises(ToolError, match=f"division by zero.*{words}"):
        tools("houdini_execute_python", code=MAKE + "1 / 0", atomic=atomic)
    assert objects() == ["geo1"]


def test_vex_goes_in_a_cooked_and_displayed_wrangle(tools):
    box = hou.node("/obj").createNode("geo").createNode("box")
    made = tools(
        "houdini_execute_vex", snippet="@Cd = 1;", input_node=box.path(), run_over="Vertices"
    )
    wrangle = hou.node(made["path"])
    assert [wrangle.parm(it).evalAsString() for it in ("snippet", "class")] == [
        "@Cd = 1;",
        "vertex",
    ]
    assert wrangle.inputs() == (box,) and wrangle.isGenericFlagSet(hou.nodeFlag.Display)
    assert made["geometry"]["points"] == 8
    assert tools("houdini_execute_vex", snippet="int a;")["path"] == "/obj/geo2/attribwrangle1"


@pytest.mark.parametrize("has_undo", [True, False])
@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({}, "Syntax error.*as it was"),
        ({"input_node": "/obj/geo1/box1"}, "Syntax error.*as it was"),
        ({"input_node": "/obj/geo1"}, "must be a SOP"),
        ({"run_over": "pionts"}, "nearest are point"),
    ],
)
def test_bad_vex_leaves_nothing(tools, has_undo, arguments, words):
    hou._control.reset(has_ui=has_undo, has_undo=has_undo)
    box = hou.node("/obj").createNode("geo").createNode("box")
    with pytest.raises(ToolError, match=words):
        tools("houdini_execute_vex", snippet="@P.y += 1", **arguments)
    assert hou.node("/obj").allSubChildren() == (box.parent(), box)
