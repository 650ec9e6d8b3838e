"""A mutation is validated first, is one undo step, and leaves nothing behind if it fails."""

import hou
import pytest
from cortexel import ToolError


def scene():
    return {
        it.path(): [parm.eval() for parm in it.parms()] for it in hou.node("/").allSubChildren()
    }


def step(tool, **arguments):
    return {"tool": f"houdini_{tool}", "arguments": arguments}


BOX = [
    step("create_node", parent="/obj", type="geo", name="crate"),
    step("create_node", parent="/obj/crate", type="box"),
    step("set_parm", node="/obj/crate/box1", parm="size", value=[1, 2, 3]),
]


def test_an_edit_is_one_undo_step_with_a_measured_record(tools):
    empty = scene()
    made = tools("houdini_create_node", parent="/obj", type="geo", parms={"ty": 2})
    assert hou.node(made["path"]).evalParm("ty") == 2
    record = made["_integrity"]
    assert [record[it] for it in ("undo", "thread", "consent", "fidelity")] == [True, True, True, 1]
    moved = tools("houdini_set_parm", node=made["path"], parm="ty", value=3)["_integrity"]
    assert moved["scene_hash_before"] != moved["scene_hash_after"]
    hou.undos.performUndo()
    hou.undos.performUndo()
    assert scene() == empty


@pytest.mark.parametrize("has_undo", [True, False])
@pytest.mark.parametrize(
    ("call", "words"),
    [
        (step("create_node", parent="/obj/her", type="box"), "nearest are /obj/hero"),
        (step("create_node", parent="/obj/hero", type="bocks"), "nearest are box"),
        (step("create_node", parent="/obj/hero", type="box", name="a b"), "only letters"),
        (
            step("create_node", parent="/obj/hero", type="box", parms={"sise": 1}),
            "nearest are size",
        ),
        (step("set_parm", node="/obj/hero", parm="txx", value=1), "nearest are tx"),
        (step("set_parm", node="/obj/hero", parm="t", value=[5, 5, "five"]), "as it was"),
        (step("set_parm", node="/obj/hero", parm="t", value=[1, 2]), "takes 3"),
        (step("set_parm", node="/obj/hero", parm="tx", value="`run('quit')`"), "would run"),
        (
            step(
                "create_node",
                parent="/stage",
                type="configureprimitive",
                parms={"primpattern": "{ 1 }"},
            ),
            "would run",
        ),
        (
            {
                "tool": "synapse_batch",
                "arguments": {
                    "commands": [*BOX, BOX[2], step("set_parm", node="/obj/no", parm="a", value=1)]
                },
            },
            "step 5.*as it was",
        ),
    ],
)
def test_a_failure_leaves_the_scene_and_the_artists_last_edit(tools, has_undo, call, words):
    hou._control.reset(has_ui=has_undo, has_undo=has_undo)
    hou.node("/obj").createNode("geo", "hero").parm("ty").set(7)
    before, labels = scene(), hou.undos.undoLabels()
    with pytest.raises(ToolError, match=words):
        tools(call["tool"], **call["arguments"])
    assert (scene(), hou.undos.undoLabels()) == (before, labels)


def test_an_atomic_batch_is_one_undo_step(tools):
    empty = scene()
    result = tools("synapse_batch", commands=BOX)
    assert hou.node("/obj/crate/box1").parmTuple("size").eval() == (1, 2, 3)
    assert result["_integrity"]["undo"] is True and tools.asked == ["synapse_batch"]
    hou.undos.performUndo()
    assert scene() == empty


def test_a_call_cancelled_while_houdini_is_busy_never_runs(tools):
    call = tools.submit("houdini_create_node", parent="/obj", type="geo")
    # Its look-ups are served, and its edit is left waiting.
    tools.pump.run(budget=0, wait=30)
    assert call.cancel()
    tools("houdini_create_node", parent="/obj", type="geo", name="next")
    assert [it.name() for it in hou.node("/obj").children()] == ["next"]
