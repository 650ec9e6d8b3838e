"""An artist, the real Qt panel, the double and a scripted model, by typing and clicking."""

import json
import os
import subprocess
import sys

import hou
import pdg
import pytest
from cortexel import NotDoneError
from desktop import artist_fixture, face, panel_threads, words  # noqa: F401
from hou._rops import Renderer
from loopback_model import say, use
from test_render import build as build_a_shot

BOX = use("houdini_create_node", {"parent": "/obj/geo1", "type": "box", "name": "box1"})


def python_that_writes(path):
    return use(
        "houdini_execute_python", {"code": f"import pathlib\npathlib.Path({str(path)!r}).touch()"}
    )


def cortexel_command(artist, *arguments):
    command = [sys.executable, "-m", "cortexel", *arguments, "--store", artist.session.store]
    subprocess.run(command, check=True, timeout=60, stdin=subprocess.DEVNULL)


def test_make_a_box_and_one_undo_removes_it(artist):
    hou.node("/obj").createNode("geo", "geo1")
    model = artist.model([say("Adding one.") + BOX, say("There is a box in geo1.")])
    made = artist.open()
    artist.ask(made, "make a box")
    assert "make a box" in model.requests[0].user_text
    assert hou.node("/obj/geo1/box1").type().name() == "box"
    artist.until(lambda: "houdini_create_node · done" in words(made.review))
    assert face(made) == "Review" and "There is a box in geo1." in words(made.review)
    artist.photograph(made, "review")
    artist.click(made.review.undo)
    assert hou.node("/obj/geo1").children() == () and not made.review.undo.isEnabled()
    hou.undos.performRedo()
    assert hou.node("/obj/geo1/box1")


def test_python_runs_only_once_approved(artist, tmp_path):
    refused, approved = tmp_path / "refused", tmp_path / "approved"
    script = [python_that_writes(refused), say("I left it."), python_that_writes(approved)]
    model, made = artist.model([*script, say("It ran.")]), artist.open()
    turn = artist.send(made, "tidy the scene with a script")
    card = artist.card(made)
    assert str(refused) in card.arguments.toPlainText() and not card.allow.isVisible()
    artist.photograph(made, "approval")
    card.reason.setFocus()
    artist.type("not on this shot\n")
    artist.click(card.reject)
    artist.finish(made, turn)
    assert "not on this shot" in model.requests[1].tool_results[0].text
    artist.until(lambda: not made.approvals.cards)

    turn = artist.send(made, "go on then")
    artist.click(artist.card(made).approve)
    artist.finish(made, turn)
    assert approved.exists() and not refused.exists()
    assert "✗ execute python  the person refused" in made.direct.toPlainText()
    artist.pick(made, "Direct")
    artist.photograph(made, "direct")


RESTARTED = """
import json, sys
import hou
from desktop import Artist
from loopback_model import say

hou._control.reset()
hou.putenv("JOB", sys.argv[1])
artist = Artist()
model = artist.model([say("It is 4300 K.")])
artist.ask(artist.open(), "what did we decide about the rim light?")
print(json.dumps(model.requests[0].body["messages"]))
artist.leave()
"""


def test_a_decision_is_recalled_after_a_restart(artist, tmp_path):
    decision = {"decision": "The rim light stays at 4300 K", "reasoning": "It matches the plate"}
    artist.model([use("synapse_decide", decision), say("Noted.")])
    assert artist.ask(artist.open(), "remember that we keep the rim as it is").tool_errors == 0
    artist.leave()
    ran = subprocess.run(
        [sys.executable, "-c", RESTARTED, str(tmp_path)],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
        stdout=subprocess.PIPE,
        timeout=120,
        check=True,
    )
    _, asked = json.loads(ran.stdout)
    assert decision["decision"] in json.dumps(asked)


def test_waiting_for_a_turn_on_the_main_thread_runs_its_tools(artist, tmp_path):
    hou.node("/obj").createNode("geo", "geo1")
    artist.model([BOX, say("Done."), python_that_writes(tmp_path / "ran"), say("It ran.")])
    made = artist.open()
    assert artist.send(made, "make a box").result(30).status == "complete"
    assert hou.node("/obj/geo1/box1")

    # Only the waiting thread could draw the card, so the wait gives way.
    turn = artist.session.submit("run a script")
    with pytest.raises(NotDoneError, match="needs approval"):
        artist.session.wait(turn, 30)
    artist.click(artist.card(made).approve)
    assert artist.session.wait(turn, 30).text == "It ran." and (tmp_path / "ran").exists()


def test_closing_the_panel_mid_turn_leaves_the_turn_and_nothing_else(artist, tmp_path):
    def handlers():
        houdini = hou.ui.eventLoopCallbacks(), hou.hipFile.eventCallbacks()
        return *houdini, list(artist.session._listeners), panel_threads()

    artist.until(lambda: not panel_threads())
    artist.model([python_that_writes(tmp_path / "ran"), say("It ran.")])
    before, made = handlers(), artist.open()
    turn = artist.send(made, "run a script")
    call = artist.card(made).approval.call
    artist.close(made)
    artist.until(lambda: handlers() == before)
    assert not turn.done()

    cortexel_command(artist, "approve", call)
    artist.until(turn.done)
    assert turn.result().status == "complete" and (tmp_path / "ran").exists()
    reopened = artist.open()
    artist.until(lambda: reopened.direct.toPlainText().endswith("It ran."))
    assert reopened.direct.toPlainText().startswith("run a script\n  ✓ execute python")


def generator(work):
    """A TOP node with six items, each of which does `work`."""
    node = hou.node("/obj").createNode("topnet", "tops").createNode("genericgenerator", "sim")
    node.parm("itemcount").set(6)
    node._work = work
    return node


def test_a_failed_cook_reaches_the_agent(artist):
    def work(item):
        if item.index == 4:
            raise OSError("the cache disk is full")

    model, made = artist.model([say("The disk is full.")]), artist.open()
    artist.pick(made, "Work")
    generator(work).cookWorkItems()
    artist.until(lambda: "/obj/tops/sim · failed · 5 of 6, 1 failed" in words(made.work))
    artist.until(lambda: "the cache disk is full" in words(made.work))
    artist.until(lambda: "failed" in json.dumps(artist.session.perception.recorded()))
    artist.ask(made, "how is it going?")
    assert "the cache disk is full" in model.requests[0].user_text
    assert "/obj/tops/sim" in model.requests[0].user_text


def test_clearing_the_scene_mid_cook_ends_the_turn_and_leaves_no_handler(artist):
    def work(item):
        if item.index >= 3:
            item.node.context._cancelled.wait(30)

    node = generator(work)
    cook = use("tops_cook_node", {"node": node.path(), "blocking": True})
    artist.model([use("houdini_scene_info"), cook, say("The scene is empty.")])
    made = artist.open()
    turn = artist.send(made, "cook the sim")
    artist.click(artist.card(made).approve)
    artist.until(lambda: "cooking · 3 of 6" in words(made.work))
    artist.photograph(made, "work")
    emitter, context = node.getPDGNode(), node.getPDGGraphContext()
    assert emitter.eventHandlers

    hou.hipFile.clear(suppress_save_prompt=True)
    assert artist.finish(made, turn).status == "cancelled"
    assert emitter.eventHandlers == [] and context.eventHandlers == [context._houdinis_own]
    assert not context.cooking and pdg._handler_errors == []
    assert artist.ask(made, "what is left?").text == "The scene is empty."


def start_rendering(artist, frames):
    render = use("synapse_render_sequence", {"start_frame": 1, "end_frame": frames})
    artist.model([render, say(f"Frames 1 to {frames} are rendering.")])
    made = artist.open()
    turn = artist.send(made, "render the shot")
    artist.click(artist.card(made).approve)
    artist.finish(made, turn)
    return made


def test_a_render_is_judged_on_the_review_face(artist, tmp_path):
    build_a_shot(tmp_path)
    Renderer.defects[2] = "black"
    made = start_rendering(artist, 3)
    artist.until(lambda: "/stage/rop: failed · score" in words(made.review))
    assert "Frame 2: " in words(made.review.flags) and made.review.preview.isVisible()
    artist.photograph(made, "render")


def test_stop_ends_a_render_that_outlives_its_turn(artist, tmp_path):
    build_a_shot(tmp_path)
    Renderer.may_finish.clear()
    made = start_rendering(artist, 200)
    artist.until(lambda: "/stage/rop: running" in words(made.review))
    artist.click(made.rail.stop)
    artist.until(lambda: "/stage/rop: running" not in words(made.review))
    Renderer.may_finish.set()
    assert "/stage/rop: cancelled" in words(made.review) and len(Renderer.renders) < 200
