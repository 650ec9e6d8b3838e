"""The panel's parts, with real Qt."""

import json
import runpy
import statistics
import subprocess
import sys
import threading
import time

import hou
import pytest
from cortexel import Runtime, ToolError, _native
from cortexel.houdini.panel import docked, qt
from cortexel.houdini.panel.qt import Qt, QtCore, QtWidgets
from desktop import BINDING, artist_fixture, face, panel_threads, shiboken, words  # noqa: F401
from graphs import failing, generator
from loopback_model import USAGE, hang, say, status, use

GEO = use("houdini_create_node", {"parent": "/obj", "type": "geo", "name": "crate"})
HTML = '<img src="crate.png"><a href="crate.html">see</a> <b>this</b>'


def risky(artist, gate="approve"):
    """Register a tool that asks first, and give the list of its runs."""
    runs = []
    artist.runtime.register_tool("bake", runs.append, gate=gate)
    return runs


def with_policy(artist, tmp_path, monkeypatch, text):
    (tmp_path / "policy.json").write_text(text)
    monkeypatch.setenv("CORTEXEL_HOUDINI_POLICY", str(tmp_path / "policy.json"))
    artist.session.reopen()
    artist.session.wait_until_open()


def test_a_reply_streams_and_stop_ends_it(artist):
    model, made = artist.model([say("Thinking it over").then_hang()]), artist.open()
    turn = artist.send(made, "hello")
    artist.until(lambda: "Thinking it over" in made.direct.toPlainText())
    assert not turn.done() and face(made) == "Direct"
    artist.click(made.rail.stop)
    assert artist.finish(made, turn).status == "cancelled"
    assert made.direct.toPlainText() == "hello\nThinking it over\nStopped."
    assert model.requests[0].hung_up.wait(10)


def test_a_retry_drops_the_half_reply_and_an_error_is_in_words(artist):
    artist.model([say("Half a").then_drop(), say("Whole."), status(402, "No credit is left")])
    made = artist.open()
    artist.ask(made, "hello")
    assert "Half" not in made.direct.toPlainText()
    assert made.direct.toPlainText().endswith("\nWhole.")
    artist.ask(made, "again")
    assert "No credit is left" in made.direct.toPlainText()


def test_shift_enter_is_a_new_line_and_a_blank_is_not_sent(artist):
    model, made = artist.model([say("Yes.")]), artist.open()
    artist.type("\none")
    artist.press(Qt.Key_Return, Qt.ShiftModifier)
    artist.ask(made, "two")
    assert [it.prompt for it in artist.session.history] == ["one\ntwo"]
    assert "one\ntwo" in model.requests[0].user_text


@pytest.mark.parametrize("price", [0, 1000])
def test_money_is_shown_only_if_the_model_is_priced(artist, price):
    artist.model([say("Yes.")], {"model.price.input": price, "model.price.output": price})
    made = artist.open()
    artist.ask(made, "hello")
    artist.rest(0.5)
    expected = f"Idle · {sum(USAGE.values())} tokens" + (" · cost 0.14" if price else "")
    artist.until(lambda: made.rail.activity.text() == expected)


def test_markup_stays_text(artist):
    risky(artist)
    artist.model([use("bake", {"note": HTML}), use("houdini_set_parm", HTML), say(HTML)])
    made = artist.open()
    turn = artist.send(made, "<i>hello</i>")
    assert HTML in artist.card(made).arguments.toPlainText()
    artist.click(artist.card(made).approve)
    artist.finish(made, turn)
    assert HTML in made.direct.toPlainText() and HTML in words(made.review)
    assert not any(it.isImageFormat() for it in made.direct.document().allFormats())
    assert "<a " not in made.direct.document().toHtml()
    assert {it.textFormat() == Qt.PlainText for it in made.findChildren(QtWidgets.QLabel)} == {True}


def test_faces_follow_the_work_and_a_pick_holds_until_more_starts(artist):
    go = threading.Event()
    artist.runtime.register_tool("slow", lambda _: go.wait(30), gate="none")
    artist.model([use("slow"), say("One."), say("Two."), use("slow"), say("Three.")])
    made = artist.open()
    turn = artist.send(made, "work")
    artist.until(lambda: face(made) == "Work" and "• slow" in words(made.work))
    artist.pick(made, "Setup")
    go.set()
    artist.finish(made, turn)
    artist.ask(made, "talk")
    assert face(made) == "Setup"
    artist.ask(made, "work again")
    assert face(made) == "Review" and "Three." in words(made.review)


def test_a_card_waits_for_typing_and_no_key_approves_it(artist):
    runs, made = risky(artist), artist.open()
    artist.model(lambda _: say("Yes."))
    artist.type("half a thou")
    call = artist.runtime.submit_call("bake", {"frames": 3}, agent="other client")
    card = artist.card(made)
    artist.until(lambda: artist.type("g") or card.approve.isEnabled())
    assert face(made) == "Direct" and made.composer.hasFocus()
    artist.type("ht\n \n")
    for _ in range(8):
        artist.press(Qt.Key_Tab)
        artist.type(" \n")
    artist.rest(0.3)
    assert call.state == "awaiting_approval" and runs == []
    assert artist.app.activeModalWidget() is None


def test_a_card_shows_everything_and_can_allow_for_the_session(artist):
    runs, made = risky(artist), artist.open(width=280)
    notes = "\n".join(f"line {it}" for it in range(400))
    call = artist.runtime.submit_call("bake", {"notes": notes}, agent="other client")
    card = artist.card(made)
    assert not card.approve.isEnabled()
    assert all(f"line {it}" in card.arguments.toPlainText() for it in range(400))
    assert "from other client" in words(card) and face(made) == "Work"
    artist.until(lambda: card.time_left.text().startswith("1:5"))
    artist.photograph(made, "narrow-card")
    assert made.width() == 280 and card.width() <= made.approvals.viewport().width()
    artist.click(card.allow)
    artist.until(call.done)
    artist.runtime.call("bake", {"notes": "again"}, agent="other client")
    assert runs == [{"notes": notes}, {"notes": "again"}]
    artist.until(lambda: face(made) == "Direct" and not made.timer.isActive())


def test_many_approvals_are_counted_and_an_answer_elsewhere_removes_a_card(artist):
    risky(artist, "critical")
    made = artist.open()
    calls = [artist.runtime.submit_call("bake", {"n": it}) for it in range(8)]
    artist.until(lambda: "3 more are waiting" in words(made.approvals))
    assert not artist.card(made).allow.isVisible()
    artist.photograph(made, "many-cards")
    artist.runtime.reject(calls[0].id)
    artist.until(lambda: calls[0].id not in made.approvals.cards)
    artist.click(made.rail.stop)
    artist.until(lambda: not made.approvals.isVisible())
    with pytest.raises(ToolError):
        calls[-1].result(10)


def test_one_click_corrects_the_state_and_estimates_can_be_turned_off(artist):
    artist.runtime.correct(None, burnout="orange", energy="low")
    made = artist.open(width=280)
    artist.until(lambda: "low energy · strained" in words(made.rail))
    artist.photograph(made, "narrow-state")
    artist.click(made.rail.fine)
    artist.until(lambda: not made.rail.fine.isVisible())
    assert (artist.runtime.state().burnout, artist.runtime.state().energy) == ("green", "medium")
    for is_on in (False, True):
        made.rail.switch.trigger()
        artist.until(lambda on=is_on: ("Estimates are off" in words(made.rail)) != on)
        assert artist.runtime.settings()["cognition.enabled"] is is_on


def test_a_policy_fixes_what_it_names(artist, tmp_path, monkeypatch):
    policy = {"state_tracking": False, "mcp": False, "denied_tools": ["houdini_set_parm"]}
    with_policy(artist, tmp_path, monkeypatch, json.dumps(policy))
    made = artist.open()
    artist.until(lambda: "Estimates are off" in words(made.rail))
    assert not made.rail.switch.isEnabled() and not made.setup.mcp.box.isEnabled()
    offered = [it["name"] for it in made.tools.found]
    assert "houdini_create_node" in offered and "houdini_set_parm" not in offered


def test_a_problem_is_in_words_and_can_be_tried_again(artist, tmp_path, monkeypatch):
    with_policy(artist, tmp_path, monkeypatch, "{")
    made = artist.open()
    assert "policy.json" in words(made) and not made.send.isEnabled()
    artist.photograph(made, "problem")
    (tmp_path / "policy.json").write_text("{}")
    artist.click(made.retry)
    artist.until(made.send.isEnabled)
    assert not made.problem.isVisible()


def test_the_first_run_leads_to_a_key(artist):
    key = "loopback-key-0123456789"
    artist.model([say("Hello.")], {"model.key_variable": "SHOT_MODEL_KEY"}, key=key)
    made = artist.open(width=280)
    artist.until(lambda: "set SHOT_MODEL_KEY" in words(made.first_run))
    artist.photograph(made, "first-run")
    made.first_run.key.setFocus()
    artist.type("not a key\n")
    assert "not a key" in made.notice.text()
    made.first_run.key.clear()
    artist.type(f"{key}\n")
    artist.until(lambda: not made.first_run.isVisible())
    assert made.first_run.key.text() == ""
    assert artist.ask(made, "hello").text == "Hello."


def test_the_first_run_leads_to_a_local_model(artist):
    model = artist.model([say("Hello.")], {"model.key_variable": "SHOT_MODEL_KEY"})
    made = artist.open()
    artist.click(made.first_run.local)
    made.setup.address.setText(model.url)
    made.setup.name.setFocus()
    artist.type("small")
    artist.click(made.setup.use)
    artist.until(made.first_run.isHidden)
    assert artist.ask(made, "hello").text == "Hello."
    assert model.requests[0].body["model"] == "small"
    hou.putenv("JOB", "")
    artist.until(lambda: "No project" in words(made))
    assert artist.runtime.settings()["model.base_url"] == model.url


def test_the_palette_filters_and_drafts_a_request(artist):
    made = artist.open()
    artist.until(lambda: made.tools.found)
    artist.press(Qt.Key_K, Qt.ControlModifier)
    assert made.tools.words.hasFocus()
    artist.photograph(made, "palette")
    made.tools.verb.setCurrentText("build")
    made.tools.context.setCurrentText("SOP")
    every = json.loads(_native.palette_tools())
    fitting = [it for it in every if it["verb"] == "build" and "SOP" in it["contexts"]]
    assert made.tools.found == fitting and 0 < len(fitting) < len(every)
    artist.type("create node\n")
    assert made.composer.toPlainText() == "Use houdini_create_node " and made.composer.hasFocus()
    artist.press(Qt.Key_K, Qt.ControlModifier)
    artist.type("zzz\n")
    assert "No tool fits" in words(made.tools)
    artist.press(Qt.Key_Escape)
    assert face(made) == "Direct" and artist.session.history == []


def test_undo_never_takes_the_artists_own_edit(artist):
    artist.model([GEO, say("Done.")])
    made = artist.open()
    artist.ask(made, "add a crate")
    artist.until(made.review.undo.isEnabled)
    hou.node("/obj").createNode("geo", "mine")
    made.review.undo.click()
    assert hou.node("/obj/mine") and hou.node("/obj/crate") and not made.review.undo.isEnabled()


def test_publishing_asks_first(artist, tmp_path):
    artist.runtime.deposit("The rim light is 4300 K")
    made = artist.open()
    artist.pick(made, "Review")
    artist.click(made.review.publish)
    artist.click(made.review.keep)
    artist.click(made.review.publish)
    artist.rest(0.2)
    assert not list(tmp_path.glob("cortexel/*.usda"))
    artist.click(made.review.confirm)
    artist.until(lambda: "Published to" in words(made.review))
    assert any("4300 K" in it.read_text() for it in tmp_path.glob("cortexel/**/*.usda"))


def test_reading_the_history_again_leaves_the_question_open(artist):
    artist.model([say("It is a crate.")])
    made = artist.open()
    artist.ask(made, "what is it?")
    artist.pick(made, "Review")
    artist.click(made.review.publish)
    artist.runtime.forget(session=artist.session.name)
    artist.until(lambda: "crate" not in made.direct.toPlainText())
    assert made.review.confirm.isVisible()


def test_clients_are_opt_in_and_switched_apart(artist, monkeypatch):
    session = artist.session
    serve = session.serve_websocket
    monkeypatch.setattr(session, "serve_websocket", lambda: serve(port=0))
    made = artist.open(width=280)
    assert session.mcp is None and session.websocket is None
    artist.pick(made, "Setup")
    made.setup.mcp.box.click()
    made.setup.websocket.box.click()
    assert made.setup.websocket.url.text() == session.websocket.url
    artist.photograph(made, "setup")
    artist.click(made.setup.mcp.copy)
    token = artist.app.clipboard().text()
    made.setup.websocket.box.click()
    assert session.websocket is None and session.mcp.token == token
    made.setup.mcp.box.click()
    assert session.mcp is None and made.setup.mcp.token.text() == ""


def test_the_inspector_opens_in_a_browser_or_docks(artist, monkeypatch):
    opened = []

    class Engine:
        class QWebEngineView(QtWidgets.QWidget):
            def load(self, url):
                opened.append(url.toString())

    monkeypatch.setattr(docked, "web_engine", lambda: None)
    monkeypatch.setattr(docked, "_browse", opened.append)
    made = artist.open()
    artist.pick(made, "Inspect")
    artist.click(made.inspector.open)
    artist.until(lambda: opened)
    monkeypatch.setattr(docked, "web_engine", lambda: Engine)
    artist.pick(made, "Direct")
    artist.pick(made, "Inspect")
    artist.until(lambda: made.inspector.view)
    assert opened == [artist.runtime.inspect().url] * 2 and not made.inspector.open.isVisible()


def test_root_gets_no_browser_engine(monkeypatch):
    monkeypatch.setitem(sys.modules, f"{BINDING}.QtWebEngineWidgets", engine := object())
    monkeypatch.setattr("os.geteuid", lambda: 1000)
    assert docked.web_engine() is engine
    monkeypatch.setattr("os.geteuid", lambda: 0)
    assert docked.web_engine() is None


def test_tabs_share_the_conversation_and_another_project_starts_afresh(artist, tmp_path):
    artist.model([GEO, say("Done.")])
    first, second = artist.open(), artist.open()
    artist.ask(second, "add a crate")
    expected = "add a crate\n  ✓ create node  crate /obj geo\nDone."
    artist.close(second)
    third = artist.open()
    artist.until(lambda: first.direct.toPlainText() == third.direct.toPlainText() == expected)
    assert face(third) == "Direct"
    (tmp_path / "other").mkdir()
    hou.putenv("JOB", str(tmp_path / "other"))
    artist.until(lambda: artist.session.project == str(tmp_path / "other"))
    assert first.direct.toPlainText() == ""


def test_no_timer_runs_when_idle_or_hidden_and_qt_may_delete_the_panel(artist):
    artist.model([say("Yes."), hang()])
    listeners, made = len(artist.session._listeners), artist.open()
    artist.ask(made, "hello")
    # Reading has a budget of time, so it may take one more tick to find that nothing is left.
    artist.until(lambda: not any(it.isActive() for it in made.findChildren(QtCore.QTimer)))
    artist.send(made, "again")
    artist.until(made.timer.isActive)
    made.hide()
    artist.rest(0.3)
    assert not made.timer.isActive()
    shiboken.delete(made)
    artist.until(lambda: not panel_threads())
    assert len(artist.session._listeners) == listeners


def test_the_main_thread_leaves_the_store_alone(artist, monkeypatch):
    artist.model([GEO, say("Done.")])
    callers = set()

    def noting(method):
        return lambda *it, **named: callers.add(threading.current_thread()) or method(*it, **named)

    for name in ("submit_turn", "submit_call", "approvals", "state", "health", "audit", "settings"):
        monkeypatch.setattr(artist.runtime, name, noting(getattr(artist.runtime, name)))
    made = artist.open()
    artist.ask(made, "add a crate")
    artist.until(lambda: "houdini_create_node · done" in words(made.review))
    assert callers and threading.main_thread() not in callers


def test_a_long_conversation_is_read_a_little_at_a_time(artist):
    artist.model(lambda _: say("A line of a long reply, which goes on for a while.\n" * 20))
    for number in range(100):
        turn = artist.session.submit(f"request {number}")
    artist.session.wait(turn)
    made = artist.open()
    artist.until(made.direct.toPlainText)
    made.session.history.extend(artist.session.history * 3)
    ticks = []
    while made.direct.toPlainText().count("request 99") < 2 or made.timer.isActive():
        start = time.thread_time()
        made.tick()
        ticks.append(time.thread_time() - start)
    print(f"{len(ticks)} ticks: median {statistics.median(ticks):.5f} s, most {max(ticks):.5f} s")
    assert len(ticks) > 1 and made.direct.blockCount() <= 5000


def test_what_another_process_forgets_leaves_every_tab(artist):
    artist.model([GEO, say("A plain reply.")])
    made, session = artist.open(), artist.session
    artist.ask(made, "a plain prompt")
    generator(2, failing("no licence")).cookWorkItems(block=True)
    artist.pick(made, "Work")
    artist.until(lambda: "no licence" in words(made))
    artist.until(lambda: any(it.get("state") == "failed" for it in session.perception.recorded()))
    forget = ["forget", "--store", session.store, "--scope", session.project]
    subprocess.run([sys.executable, "-m", "cortexel", *forget], check=True)
    new = artist.open()
    assert new.direct.toPlainText() == ""
    artist.until(lambda: "no licence" not in words(made) and made.direct.toPlainText() == "")
    assert "plain" not in made.review.reply.text() and new.direct.toPlainText() == ""


def test_forgetting_a_published_memory_says_that_the_stage_has_it(artist):
    rim, made = artist.runtime.deposit("The rim light is 4300 K"), artist.open()
    artist.session.publish().result(30)
    artist.runtime.forget(rim)
    artist.until(lambda: "still has a memory that you forgot" in words(made))
    artist.session.publish().result(30)
    artist.until(made.still_published.isHidden)


def test_another_programs_card_says_so_and_cannot_be_approved(artist):
    risky(artist)
    made = artist.open()
    with Runtime.open(artist.session.store) as other:
        other.register_tool("bake", print)
        theirs = other.submit_call("bake")
        card = artist.card(made)
        assert "Another program" in words(card) and face(made) == "Direct"
        assert card.reject.isVisible() and not (card.approve.isVisible() or card.allow.isVisible())
        ours = artist.runtime.submit_call("bake", agent="an MCP client", session="its own")
        card = artist.until(lambda: made.approvals.cards.get(ours.id))
        assert "Another program" not in words(card) and card.approve.isVisible()
        assert theirs.state == "awaiting_approval"


def test_a_card_keeps_indentation_and_spells_out_what_is_unseen(artist):
    risky(artist)
    made = artist.open()
    artist.runtime.submit_call("bake", {"code": "if é:\n    a()\nb() # \u202e\u200b\u3164\rc()"})
    assert artist.card(made).arguments.toPlainText() == (
        "code:\n    if é:\n        a()\n    b() # \\u{202e}\\u{200b}\\u{3164}\\u{d}c()"
    )


def test_a_refused_key_is_asked_for_again_and_any_can_be_changed(artist):
    key = "loopback-key-0123456789"
    artist.model([say("Hello.")] * 2, {"model.key_variable": "SHOT_MODEL_KEY"}, key=key)
    made = artist.open()
    for typed, outcome in (("mistyped-0123456789", "api_error"), (key, "complete")):
        artist.until(made.first_run.isVisible)
        made.first_run.key.setText(typed)
        artist.click(made.first_run.use)
        artist.until(made.first_run.isHidden)
        assert artist.ask(made, "hello").status == outcome
    artist.pick(made, "Setup")
    artist.click(made.setup.change_key)
    artist.until(made.first_run.isVisible)


def test_a_shim_that_gives_qt_the_other_name_is_seen_through(monkeypatch):
    other = {"PySide6": "PySide2", "PySide2": "PySide6"}[BINDING]
    for part in ("", ".QtCore", ".QtGui", ".QtWidgets"):
        monkeypatch.setitem(sys.modules, other + part, sys.modules[BINDING + part])
    assert runpy.run_path(qt.__file__)["QShortcut"] is qt.QShortcut
