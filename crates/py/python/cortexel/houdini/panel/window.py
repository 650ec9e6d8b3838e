"""One tab of the panel: its parts, and what drives them."""

from __future__ import annotations

import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

from cortexel import Error, Runtime
from cortexel.houdini.history import Request
from cortexel.houdini.panel import look
from cortexel.houdini.panel.approvals import Approvals
from cortexel.houdini.panel.conversation import Conversation, Exchange
from cortexel.houdini.panel.direct import Composer, Direct
from cortexel.houdini.panel.docked import Docked
from cortexel.houdini.panel.faces import DIRECT, INSPECT, REVIEW, SETUP, TITLES, WORK, Faces
from cortexel.houdini.panel.palette import Palette
from cortexel.houdini.panel.qt import QShortcut, Qt, QtCore, QtGui, QtWidgets
from cortexel.houdini.panel.rail import Rail
from cortexel.houdini.panel.readings import Reader
from cortexel.houdini.panel.review import Review
from cortexel.houdini.panel.settings import FirstRun, Setup
from cortexel.houdini.panel.watcher import Watcher
from cortexel.houdini.panel.work import MOST_FAILURES, Work
from cortexel.houdini.session import Session
from cortexel.turns import Event

_READING_SECONDS = 0.0005
_CATCHING_UP_MS, _STREAMING_MS, _WATCHING_MS = 1, 40, 250
_TYPING_SECONDS = 2.0
_NO_PROJECT = "No project: $JOB is not set, so this store is shared with all such scenes."


class Panel(QtWidgets.QWidget):
    """It holds no state of the session's, so any number may be open, or none."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session, self.is_closed = session, False
        self._runtime: Runtime | None = None
        self._reader: Reader | None = None
        self._typed = self._next_glance = 0.0
        self._has_news: bool = True
        self._failures_passed: int = 0
        self._watcher = Watcher(self, self._look, self._complain)
        self.timer = QtCore.QTimer(self)
        self.timer.timeout.connect(self.tick)
        self._build()
        self._start_afresh()
        self._stop_listening = session.on_change(self._session_changed)
        self._session_changed()

    def _build(self) -> None:
        self.setStyleSheet(look.style_sheet())
        self.setMinimumWidth(look.px(280))
        self.rail, self.approvals = Rail(self._act, self._choose, self._stop), Approvals(self._act)
        self.problem, self.notice = look.Label(), look.Label(tone="bad")
        self.no_project, self.still_published = look.Label(tone="quiet"), look.Label(tone="warn")
        self.retry = look.button("Try again", self.session.reopen)
        self.first_run = FirstRun(self.session, self._attempt, partial(self.pick, SETUP))
        self.direct, self.work, self.review = Direct(), Work(), Review(self._publish)
        self.inspector = Docked(lambda then: self._act(lambda it: it.inspect().url, then))
        self.setup = Setup(self.session, self._attempt, self._choose, partial(self.pick, DIRECT))
        self.tools = Palette(self._close_palette)
        self.tabs, self.stack = QtWidgets.QTabBar(), QtWidgets.QStackedWidget()
        self.tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        for title in TITLES:
            self.tabs.addTab(title)
        self.tabs.tabBarClicked.connect(self.pick)
        self.tabs.currentChanged.connect(self._tab_changed)
        talk = look.group(self.first_run, self.direct)
        for page in (talk, self.work, self.review, self.inspector, self.setup, self.tools):
            self.stack.addWidget(page)
        self.stack.setMinimumHeight(look.px(60))
        self.composer = Composer(self._send)
        self.composer.textChanged.connect(self._note_typing)
        self.send = look.button("Send", self._send)
        beside = look.column(look.button("Tools", self._toggle_palette), self.send)
        notes = (self.no_project, self.still_published, self.problem, self.retry)
        parts = (self.rail, *notes, self.approvals, self.tabs, self.stack)
        box = look.column(*parts, self.notice, look.row(self.composer, beside), margin=6)
        box.setStretchFactor(self.stack, 1)
        self.setLayout(box)
        self.setFocusProxy(self.composer)
        shortcut = QShortcut(QtGui.QKeySequence("Ctrl+K"), self)
        shortcut.setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        shortcut.activated.connect(self._toggle_palette)

    def shut(self) -> None:
        """Leave nothing behind, and wait for nothing. Turns go on, and approvals still wait."""
        if not self.is_closed:
            self.let_go()
            self.timer.stop()
            self.inspector.undock()

    def let_go(self) -> None:
        """The part of `shut` that holds even while Qt deletes the widgets."""
        if not self.is_closed:
            self.is_closed = True
            self._stop_listening()
            self._watcher.close()

    def showEvent(self, event: QtGui.QShowEvent) -> None:
        self._watcher.set_awake(not self.is_closed)
        self.tick()

    def hideEvent(self, event: QtGui.QHideEvent) -> None:
        self._watcher.set_awake(False)
        self.timer.stop()

    def pick(self, face: int) -> None:
        """Show a face, as the artist's choice."""
        if face >= 0:
            self._faces.pick(face)
            self.stack.setCurrentIndex(face)
            self.tick()

    def tick(self) -> None:
        """Show what is new, and keep the timer running only while more can come unannounced."""
        if self.is_closed or not self.isVisible():
            return
        talk = self._conversation
        is_behind = talk.advance(self._requests, _READING_SECONDS)
        if self._has_news and not is_behind:
            self._has_news = False
            self.work.show_plan(talk.latest_work)
            self.review.show_exchange(talk.latest_work)
        if not (talk.is_running or self.approvals.has_ours):
            self._faces.went_idle()
        face = self._faces.shown if is_behind else self._faces.settle(is_typing=self._is_typing())
        if face != self._face:
            self._turn_to(face)
        if time.monotonic() >= self._next_glance:
            self._glance()
        self._show_activity()
        if is_behind or talk.is_running:
            self._tick_every(_CATCHING_UP_MS if is_behind else _STREAMING_MS)
        elif self.approvals.cards or self._faces.is_waiting or face == WORK:
            self._tick_every(_WATCHING_MS)
        else:
            self.timer.stop()

    def enterEvent(self, event: QtGui.QEnterEvent) -> None:
        # The artist may have edited the scene meanwhile.
        if self._face == REVIEW and not self.is_closed:
            self.review.look_at_undo()

    def _tick_every(self, milliseconds: int) -> None:
        if not self.timer.isActive() or self.timer.interval() != milliseconds:
            self.timer.start(milliseconds)

    def _glance(self) -> None:
        self._next_glance = time.monotonic() + _WATCHING_MS / 2000
        self.approvals.tick()
        if self._face == WORK and (perception := self.session.perception):
            # Read anew each time, since one may have been forgotten or gone with its scene.
            failures = perception.failures_since(self._failures_passed)[-MOST_FAILURES:]
            self._failures_passed = failures[0]["number"] - 1 if failures else 0
            self.work.show_cooks(perception.cooks(), failures)
        elif self._face == REVIEW:
            self.review.look_at_undo()

    def _show_activity(self) -> None:
        doing = "Working" if self._conversation.is_running else "Idle"
        doing = "Waiting for you" if self.approvals.has_ours else doing
        self.rail.show_activity(doing, self._conversation.tokens, self._money)

    def _turn_to(self, face: int) -> None:
        self._face, self._next_glance = face, 0.0
        self.tabs.setCurrentIndex(face)
        self.stack.setCurrentIndex(face)
        if reader := self._reader:
            self._watcher.do(partial(reader.turn_to, face))
        if face == INSPECT:
            self.inspector.dock()

    def _tab_changed(self, face: int) -> None:
        """As by the wheel."""
        if face != self._face:
            self.pick(face)

    def _hear(self, exchange: Exchange, event: Event) -> None:
        self.direct.hear(exchange, event)
        kind = event["type"]
        if kind in ("tool_requested", "tool_result", "end"):
            self._has_news, self._next_glance = True, 0.0
        if self._conversation.begun <= self._turns_before:
            return
        if kind == "prompt":
            self._faces.prompt_sent()
        elif kind == "tool_requested" and len(exchange.steps) == 1:
            self._faces.work_started()
        elif kind == "end" and exchange.steps:
            self._faces.work_finished()

    def _note_typing(self) -> None:
        self._typed = time.monotonic()

    def _is_typing(self) -> bool:
        focus = QtWidgets.QApplication.focusWidget()
        is_in_a_face = isinstance(focus, QtWidgets.QLineEdit) and self.stack.isAncestorOf(focus)
        is_recent = time.monotonic() - self._typed < _TYPING_SECONDS
        is_composing = is_recent and not self.composer.document().isEmpty()
        return is_in_a_face or is_composing or self.tools.isVisible()

    def _show_requests(self, requests: list[Request]) -> None:
        """Start the conversation again, from a list that goes on growing."""
        self._requests, self._conversation = requests, Conversation(self._hear)
        # Turns that ended before this tab opened switch no face.
        self._turns_before = len(requests) - len(self.session.turns)
        self._money: float | None = None
        self._has_news = True
        self.direct.start_afresh()
        self.review.clear_work()

    def _start_afresh(self) -> None:
        self._faces, self._face = Faces(), -1
        self._failures_passed = 0
        # The reader gives them, once it has seen that they are not forgotten.
        self._show_requests([])
        self.review.start_afresh()
        self.still_published.say_or_hide("")
        self.inspector.undock()
        self.approvals.show_approvals([], [])
        self.rail.show_state(None, is_on=True, is_fixed=False)
        self.first_run.hide()
        self._complain("")
        self._turn_to(DIRECT)

    def _session_changed(self) -> None:
        session = self.session
        if (runtime := session.runtime) is not self._runtime:
            self._runtime, self._reader = runtime, None
            if workspace := session._workspace:
                tell = partial(self._watcher.post, partial(self._read, workspace.runtime))
                self._reader = Reader(session, workspace, tell)
            self._start_afresh()
        opening = "Opening the project's store…" if session.is_opening else ""
        self.problem.say_or_hide(session.problem or opening, "bad" if session.problem else "quiet")
        lacks_project = runtime is not None and not session.has_project
        self.no_project.say_or_hide(_NO_PROJECT if lacks_project else "")
        self.retry.setVisible(bool(session.problem) and not session.is_stopped)
        for part in (self.rail, self.send, self.setup, self.review, self.inspector):
            part.setEnabled(runtime is not None)
        self.setup.show_session()
        self._act(lambda _: None)
        self.tick()

    def _look(self) -> None:
        """On the watcher's thread."""
        if reader := self._reader:
            reader.look()

    def _read(self, runtime: Runtime, readings: dict[str, Any]) -> None:
        if runtime is not self._runtime or not (policy := self.session.policy):
            return
        for name, value in readings.items():
            match name:
                case "history":
                    self._show_requests(value)
                case "uses_pasted_key":
                    self.setup.change_key.setVisible(value)
                case "still_published":
                    self.still_published.say_or_hide(value, "warn")
                case "approvals" if self.approvals.show_approvals(*value):
                    self._faces.work_started()
                case "money":
                    self._money = value
                case "state":
                    self.rail.show_state(value[0], value[1], policy.state_tracking is not None)
                case "key_needed":
                    self.first_run.show_need(value, is_fixed=policy.fixes_models)
                case "model":
                    self.setup.model.say(value)
                case "tools":
                    self.tools.offer(value)
                case "health":
                    self.work.show_health(value)
                case "provenance":
                    self.review.show_provenance(value)
                case "render":
                    self.review.show_render(value)
                case "fault" if value:
                    self._complain(value)
        self.tick()

    def _act(
        self, change: Callable[[Runtime], Any], then: Callable[[Any], object] | None = None
    ) -> None:
        """Do something to the store, off the main thread, and then read it again."""
        if (runtime := self._runtime) is not None and (reader := self._reader):
            self._complain("")
            self._watcher.do(partial(change, runtime), then)
            self._watcher.do(reader.hurry)

    def _choose(self, settings: dict[str, Any], everywhere: bool) -> None:
        if workspace := self.session._workspace:
            self._act(lambda _: workspace.choose(settings, everywhere=everywhere))

    def _attempt(self, action: Callable[[], object]) -> bool:
        try:
            action()
        except (Error, OSError) as error:
            self._complain(str(error))
            return False
        self._complain("")
        return True

    def _complain(self, words: str) -> None:
        self.notice.say_or_hide(look.one_line(words, 400))

    def _send(self) -> None:
        prompt = self.composer.toPlainText().strip()
        if prompt and self._runtime and self._attempt(partial(self._submit, prompt)):
            self.composer.clear()

    def _submit(self, prompt: str) -> None:
        submit = self.session.submission(prompt)

        def submit_or_give_back(_: Runtime) -> None:
            try:
                submit()
            except Error:
                self._watcher.post(self.composer.draft, prompt)
                raise

        self._act(submit_or_give_back, lambda _: self.tick())

    def _stop(self) -> None:
        self._act(lambda _: self.session.stop_work())

    def _publish(self) -> None:
        def tell(future: Future[dict[str, Any]]) -> None:
            error = future.exception()
            words = (
                f"Not published: {error}" if error else f"Published to {future.result()['path']}"
            )
            self._watcher.post(self.review.published.say_or_hide, words)

        self._attempt(lambda: self.session.publish().add_done_callback(tell))

    def _toggle_palette(self) -> None:
        if self.tools.isVisible():
            self._close_palette("")
        else:
            self.stack.setCurrentWidget(self.tools)
            self.tools.words.clear()
            self.tools.words.setFocus()

    def _close_palette(self, draft: str) -> None:
        self.composer.draft(draft)
        self.stack.setCurrentIndex(self._face)
