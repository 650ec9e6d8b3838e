"""The life of a session: which project it serves, and when the main thread works for it."""

from __future__ import annotations

import atexit
import contextlib
import importlib
import math
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from functools import partial

import hou

from cortexel import (
    Error,
    Runtime,
    _waiting,
)
from cortexel.houdini import scene
from cortexel.houdini.errands import Errands
from cortexel.houdini.keys import Keys
from cortexel.houdini.patience import Patience
from cortexel.houdini.perception import Perception
from cortexel.houdini.policy import Policy
from cortexel.houdini.reporter import Reporter
from cortexel.houdini.servers import Servers
from cortexel.houdini.workspace import Place, Workspace, stand_in_for_the_job

_PERCEPTION_SECONDS = 0.0004
_GLANCE_SECONDS = 0.002
_QUIT_SECONDS = 10.0


class Lifecycle:
    """Opens the store of `$JOB`, follows Houdini's events, and lets go of both."""

    def __init__(self, *, scratch: str | None = None) -> None:
        """`scratch` is a folder that stands for both the project and the user's data."""
        if not is_main_thread():
            raise RuntimeError("start Cortexel on Houdini's main thread")
        # What the person allows "for the session" ends with this name.
        self.name = f"houdini {time.strftime('%Y-%m-%d %H:%M:%S')} {os.urandom(3).hex()}"
        self.has_agent: bool = hou.isUIAvailable()
        self.problem: str | None = None
        self.policy: Policy | None = None
        self.perception: Perception | None = None
        self._reporter = Reporter(has_ui=self.has_agent)
        self.warnings, self._reporting = self._reporter.warnings, self._reporter.reporting
        self.is_opening = self.is_stopped = False

        self._workspace: Workspace | None = None
        self._job: str | None = None
        self._scratch = scratch
        self._attempt = 0
        self._errands = Errands()
        self._for_the_main_thread: deque[Callable[[], object]] = deque()
        self._keys, self._servers, self._scene = Keys(), Servers(), scene.Scene()
        self._listeners: list[Callable[[], object]] = []
        self._is_woken = self._is_working = False
        self._defer: Callable[[Callable[[], None]], object] | None = None
        self._handlers = contextlib.ExitStack()
        # Now, since Houdini may change its working folder later.
        stand_in_for_the_job()
        self._add_handlers()
        self.reopen()

    @property
    def runtime(self) -> Runtime | None:
        """The project's world."""
        return self._workspace.runtime if self._workspace else None

    @property
    def key_needed(self) -> str | None:
        """The variable that would hold the model's key, if there is none or it was refused."""
        runtime = self.runtime
        return None if runtime is None else self._keys.needed(runtime)

    def on_change(self, listener: Callable[[], object]) -> Callable[[], None]:
        """Call `listener()` on the main thread when the runtime, problem, key or servers change.

        Returns the function that removes it.
        """
        self._listeners.append(listener)

        def remove() -> None:
            self._listeners = [it for it in self._listeners if it is not listener]

        return remove

    def wait_until_open(self, timeout: float | None = None) -> bool:
        """Wait until the store is open and the team's stages are in, and say whether it works."""
        end = time.monotonic() + (math.inf if timeout is None else timeout)
        while True:
            is_idle = self._errands.wait(_GLANCE_SECONDS) and not self._for_the_main_thread
            if is_main_thread():
                self._catch_up()
            if is_idle and not self.is_opening:
                return self._workspace is not None
            if time.monotonic() >= end:
                return False

    def reopen(self) -> None:
        """Read the policy and open the project's store again, as after a `problem` was mended."""
        self._job = None
        self._follow_the_job()

    def stop(self, *, wait: bool = True) -> None:
        """End the session. With `wait`, return once the store is closed."""
        if not self.is_stopped:
            self.is_stopped, self.is_opening, self.problem = True, False, "Cortexel was stopped"
            self._attempt += 1
            self._keys.clear()
            self._leave()
            self._handlers.close()
            self._catch_up()
            self._tell_listeners()
            self._listeners.clear()
        if wait:
            self.wait_until_open(_QUIT_SECONDS)

    def _add_handlers(self) -> None:
        # Houdini removes a callback by identity, and each `self.method` is a new object.
        tick, on_file, undo = self._tick, self._on_file_event, self._handlers.callback
        hou.hipFile.addEventCallback(on_file)
        undo(hou.hipFile.removeEventCallback, on_file)
        atexit.register(self._at_exit)
        undo(atexit.unregister, self._at_exit)
        _waiting.meanwhile = self._while_waiting
        undo(setattr, _waiting, "meanwhile", None)
        if not self.has_agent:
            return
        self._defer = importlib.import_module("hdefereval").executeDeferred
        hou.ui.addEventLoopCallback(tick)
        undo(hou.ui.removeEventLoopCallback, tick)
        qt = sys.modules.get("PySide6.QtCore") or sys.modules.get("PySide2.QtCore")
        if application := qt and qt.QCoreApplication.instance():
            at_exit = partial(Lifecycle._at_exit, self)
            application.aboutToQuit.connect(at_exit)
            undo(application.aboutToQuit.disconnect, at_exit)

    def _at_exit(self) -> None:
        # Houdini may have dropped its callbacks already.
        with contextlib.suppress(hou.Error, RuntimeError):
            self.stop()
        self._errands.wait(_QUIT_SECONDS)

    def _wake(self) -> None:
        """From any thread: have the main thread tick now, and not at its next idle moment."""
        if self._defer and not self._is_woken:
            self._is_woken = True
            self._defer(self._tick)

    def _later(self, work: Callable[[], object]) -> None:
        self._for_the_main_thread.append(work)
        self._wake()

    def _warn_later(self, text: str) -> None:
        self._later(partial(self._reporter.warn, text))

    def _catch_up(self) -> None:
        while self._for_the_main_thread:
            with self._reporting():
                self._for_the_main_thread.popleft()()

    def _tick(self) -> None:
        self._is_woken = False
        with self._reporting():
            if self.is_stopped:
                self._catch_up()
            # Houdini may turn its event loop within a cook or a load.
            elif not self._is_working and not self._scene.is_within_a_load():
                self._work(0.0)

    def _work(self, wait: float) -> None:
        # File > Set Project sends no event.
        if not self._scene.is_within_a_load():
            self._follow_the_job()
        self._catch_up()
        self._is_working = True
        try:
            if self._workspace is None:
                time.sleep(wait)
            elif self._workspace.pump.run(wait=wait):
                self._wake()
            if self.perception:
                with self._reporting():
                    self.perception.tick(_PERCEPTION_SECONDS)
        finally:
            self._is_working = False

    def _while_waiting(self, awaited: object) -> Callable[[float], None]:
        """What the main thread does as it waits."""
        patience = Patience(awaited, self.name)

        def work(seconds: float) -> None:
            if self._is_working:
                time.sleep(min(seconds, _GLANCE_SECONDS))
            else:
                self._work(min(seconds, _GLANCE_SECONDS))
            # Without a panel, an answer can only come from elsewhere, so it is worth waiting for.
            workspace = self._workspace if self.has_agent else None
            patience.check(workspace, is_within_a_tool=self._is_working)

        return work

    def _on_file_event(self, event: hou.EnumValue) -> None:
        if not is_main_thread():
            self._later(partial(self._on_file_event, event))
            return
        with self._reporting():
            kind = self._scene.change_of(event)
            if kind == "before_quit":
                self._at_exit()
            elif kind and not self.is_stopped:
                self._scene_changed(kind)

    def _scene_changed(self, kind: str) -> None:
        if kind in ("before_load", "before_clear"):
            self._call_off()
        # In the midst of a load, $JOB is neither the old scene's nor the new one's.
        elif not self._scene.is_loading:
            self._follow_the_job()
        if self.perception and kind != "before_load":
            self.perception.scene_changed(kind, hou.hipFile.path())
        if kind == "loaded":
            self._take_in()

    def _call_off(self) -> None:
        """Like `stop_work`, but it does not wait for a store that another program has locked."""
        if self._workspace:
            self._errand(self._workspace.call_off())

    def _follow_the_job(self) -> None:
        job = self._scratch or hou.getenv("JOB") or ""
        if job == self._job or self.is_stopped:
            return
        self._job, self._attempt = job, self._attempt + 1
        self._leave()
        self.is_opening, self.problem = True, None
        self._errands.add(partial(self._open, self._attempt, job, hou.getenv("HFS")))
        self._tell_listeners()

    def _open(self, attempt: int, job: str, houdini: str | None) -> None:
        """Off the main thread."""
        if attempt != self._attempt:
            return
        try:
            policy = Policy()
            place = Place.within(job) if self._scratch else Place.of(job, policy)
            workspace = Workspace(place, policy, houdini)
        except Exception as error:  # noqa: BLE001
            self._later(partial(self._fail, attempt, str(error) or repr(error)))
            return
        if attempt == self._attempt:
            self._later(partial(self._enter, attempt, policy, workspace))
        else:
            self._errand(workspace.close)

    def _fail(self, attempt: int, why: str) -> None:
        if attempt == self._attempt:
            self.is_opening, self.problem = False, why
            self._reporter.say(f"Cortexel cannot start: {why}")
            self._tell_listeners()

    def _enter(self, attempt: int, policy: Policy, workspace: Workspace) -> None:
        if attempt != self._attempt:
            self._errand(workspace.close)
            return
        self._workspace, self.policy, self.is_opening = workspace, policy, False
        workspace.bridge.set_waker(self._wake)
        # The last to be registered runs first, and a runtime registers its own closing.
        atexit.unregister(self._at_exit)
        atexit.register(self._at_exit)
        self._take_in()
        with self._reporting():
            self.perception = Perception(
                workspace.runtime, workspace.bridge, self.name, workspace.place.folder
            )
            self.perception.start()
            if not hou.hipFile.isNewFile():
                self.perception.scene_changed("loaded", hou.hipFile.path())
        for serve in self._servers.wanted():
            with self._reporting():
                serve(workspace)
        if self.has_agent and (variable := self.key_needed):
            hou.ui.setStatusMessage(f"Cortexel needs a key: open its panel, or set {variable}")
        self._tell_listeners()

    def _leave(self) -> None:
        with self._reporting():
            self._call_off()
        workspace, perception = self._workspace, self.perception
        self._workspace = self.perception = None
        if perception:
            with self._reporting():
                self._errand(perception.let_go())
        if workspace:
            workspace.is_left.set()
            workspace.bridge.close()
            for server in self._servers.take():
                self._errand(server.close)
            self._errand(workspace.close)

    def _take_in(self) -> None:
        if self._workspace:
            self._errand(partial(self._workspace.take_in, self._warn_later))

    def _errand(self, work: Callable[[], object]) -> None:
        def task() -> None:
            try:
                work()
            except Exception as error:  # noqa: BLE001
                self._warn_later(str(error))

        self._errands.add(task)

    def _open_workspace(self) -> Workspace:
        if is_main_thread() and not self._scene.is_within_a_load():
            self._follow_the_job()
        if self.is_opening:
            self.wait_until_open()
        if self._workspace is None:
            raise Error(self.problem)
        return self._workspace

    def _tell_listeners(self) -> None:
        for listener in list(self._listeners):
            with self._reporting():
                listener()


def is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
