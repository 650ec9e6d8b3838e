"""The runtime in one Houdini: which project it serves, and when the main thread works for it."""

from __future__ import annotations

import atexit
import contextlib
import importlib
import math
import os
import sys
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from functools import partial
from typing import Any, NamedTuple, Protocol, overload

import hou

from cortexel import (
    Approval,
    Call,
    Error,
    InvalidInputError,
    McpServer,
    NotDoneError,
    Runtime,
    Turn,
    TurnResult,
    _native,
    _waiting,
)
from cortexel._convert import to_json
from cortexel.houdini import websocket
from cortexel.houdini.errands import Errands
from cortexel.houdini.perception import Perception
from cortexel.houdini.policy import Policy
from cortexel.houdini.pump import Pump
from cortexel.houdini.workspace import Place, Workspace

_PERCEPTION_SECONDS = 0.0004
_GLANCE_SECONDS = 0.002
_PATIENCE_SECONDS = 0.5
_QUIT_SECONDS = 10.0
_MOST_SELECTED = 20
_MOST_WARNINGS = 50
_SCENE_EVENTS = {
    "BeforeClear": "before_clear",
    "AfterClear": "cleared",
    "AfterLoad": "loaded",
    "AfterMerge": "merged",
    "AfterSave": "saved",
}


class Server(Protocol):
    """Serves external clients at `url`, if they show `token`."""

    url: str
    token: str

    def close(self) -> None:
        """Stop serving."""


class Request(NamedTuple):
    """What the artist asked for and when, and the turn that answers it."""

    prompt: str
    turn: Turn
    time: float


class Session:
    """Get it from `cortexel.houdini.start`, and use it on the main thread.

    `runtime`, `bridge`, `pump`, `perception` and `project` are None while a store opens, and when
    there is a `problem`. `on_change` tells when they change.
    """

    def __init__(self, *, scratch: str | None = None) -> None:
        """`scratch` is a folder that stands for both the project and the user's data."""
        if not _is_main_thread():
            raise RuntimeError("start Cortexel on Houdini's main thread")
        # What the person allows "for the session" ends with this name.
        self.name = f"houdini {time.strftime('%Y-%m-%d %H:%M:%S')} {os.urandom(3).hex()}"
        self.has_agent: bool = hou.isUIAvailable()
        self.problem: str | None = None
        self.policy: Policy | None = None
        self.perception: Perception | None = None
        self.mcp: McpServer | None = None
        self.websocket: Server | None = None
        self.warnings: deque[str] = deque(maxlen=_MOST_WARNINGS)
        self.is_opening = self.is_stopped = False

        self._workspace: Workspace | None = None
        self._job: str | None = None
        self._scratch = scratch
        self._attempt = 0
        self._errands = Errands()
        self._for_the_main_thread: deque[Callable[[], object]] = deque()
        # Every request in this project, for the panel. Another project gets another list.
        self.history: list[Request] = []
        self._turns: list[Turn] = []
        self._turns_lock = threading.Lock()
        self._keys: dict[str, str] = {}
        self._listeners: list[Callable[[], object]] = []
        self._wanted_ports: dict[str, int] = {}
        self._file, self._is_loading = hou.hipFile.path(), False
        self._is_woken = self._is_working = False
        self._defer: Callable[[Callable[[], None]], object] | None = None
        self._handlers = contextlib.ExitStack()
        self._add_handlers()
        self.reopen()

    @property
    def runtime(self) -> Runtime | None:
        """The project's world."""
        return self._workspace.runtime if self._workspace else None

    @property
    def bridge(self) -> _native.Bridge | None:
        """Houdini's tools on that world."""
        return self._workspace.bridge if self._workspace else None

    @property
    def pump(self) -> Pump | None:
        """What runs those tools' jobs."""
        return self._workspace.pump if self._workspace else None

    @property
    def project(self) -> str | None:
        """`$JOB`, or the home folder if that is not set."""
        return self._workspace.place.folder if self._workspace else None

    @property
    def store(self) -> str | None:
        """The store's folder, for `cortexel --store`."""
        return self._workspace.place.store if self._workspace else None

    @property
    def turns(self) -> list[Turn]:
        """The turns under way or waiting, oldest first."""
        with self._turns_lock:
            self._turns = [it for it in self._turns if not it.done()]
            return list(self._turns)

    @property
    def key_needed(self) -> str | None:
        """The variable that would hold the model's key, if there is no key yet."""
        destination = self._keyless_destination()
        return destination.split()[-1] if destination and destination not in self._keys else None

    def set_key(self, text: str) -> None:
        """Use this key for the model's address until Houdini quits. It is kept in memory only."""
        key = text.strip()
        if not key or not key.isascii() or not key.isprintable() or " " in key:
            raise InvalidInputError("that is not a key: paste the key alone, with no spaces in it")
        self._open_workspace()
        if (destination := self._keyless_destination()) is None:
            raise InvalidInputError("the model needs no key, or has one from the environment")
        self._keys[destination] = key
        self._tell_listeners()

    def on_change(self, listener: Callable[[], object]) -> Callable[[], None]:
        """Call `listener()` on the main thread when the runtime, problem, key or servers change.

        Returns the function that removes it.
        """
        self._listeners.append(listener)

        def remove() -> None:
            self._listeners = [it for it in self._listeners if it is not listener]

        return remove

    def submit(self, prompt: str) -> Turn:
        """Give the agent the artist's request, and return at once."""
        return self.submission(prompt)()

    def submission(self, prompt: str) -> Callable[[], Turn]:
        """Look at the scene now, and give the rest of `submit`, which any thread may run."""
        if not self.has_agent:
            raise Error(
                "there is no agent in hython; use `call` for tools and `runtime` for memory"
            )
        workspace = self._open_workspace()
        return partial(self._submit, workspace, self.history, prompt, self._scene_context())

    def _submit(
        self, workspace: Workspace, history: list[Request], prompt: str, scene: str
    ) -> Turn:
        assert self.policy
        asked = time.time()
        # Another program may have changed the store since it was opened.
        self.policy._native.enforce(workspace.runtime._native)
        delegate, destination = _native.missing_key(workspace.runtime._native) or (None, "")
        key = self._keys.get(destination)
        turn = workspace.runtime.submit_turn(
            prompt,
            system=_native.houdini_assets("system_prompt.md")["system_prompt.md"],
            context=scene,
            # Routing must not take a pasted key to another delegate's address.
            delegate=delegate if key else None,
            api_key=key,
            project=workspace.place.folder,
            session=self.name,
        )
        with self._turns_lock:
            self._turns.append(turn)
        history.append(Request(prompt, turn, asked))
        return turn

    def submit_call(self, tool: str, arguments: Mapping[str, Any] | None = None) -> Call:
        """Put a call to the gate, and return at once."""
        workspace = self._open_workspace()
        return workspace.runtime.submit_call(
            tool, arguments, project=workspace.place.folder, session=self.name
        )

    def call(
        self, tool: str, arguments: Mapping[str, Any] | None = None, *, approve: bool = False
    ) -> Any:
        """Call a tool and give its result. With `approve`, your script says yes if the gate asks."""
        call = self.submit_call(tool, arguments)
        try:
            if call.state == "awaiting_approval":
                if approve:
                    self._open_workspace().runtime.approve(call.id)
                elif _is_main_thread():
                    raise NotDoneError(f"{tool} needs approval: pass approve=True to give it")
            return call.result()
        finally:
            call.cancel()

    @overload
    def wait(self, work: Turn, timeout: float | None = None) -> TurnResult: ...
    @overload
    def wait(self, work: Call, timeout: float | None = None) -> Any: ...
    def wait(self, work: Turn | Call, timeout: float | None = None) -> Any:
        """The result of a turn or call. On the main thread, tools run meanwhile.

        Raises `NotDoneError`, and the work goes on, at the timeout or if the panel has to ask.
        """
        return work.result(timeout)

    def wait_until_open(self, timeout: float | None = None) -> bool:
        """Wait until the store is open and the team's stages are in, and say whether it works."""
        end = time.monotonic() + (math.inf if timeout is None else timeout)
        while True:
            is_idle = self._errands.wait(_GLANCE_SECONDS) and not self._for_the_main_thread
            if _is_main_thread():
                self._catch_up()
            if is_idle and not self.is_opening:
                return self._workspace is not None
            if time.monotonic() >= end:
                return False

    def stop_work(self) -> None:
        """Cancel every turn and call, those of external clients too."""
        # The newest first, or each would start as the one before it ends.
        for turn in reversed(self.turns):
            turn.cancel()
        if self._workspace:
            self._workspace.runtime.cancel_calls()

    def publish(self, name: str | None = None) -> Future[dict[str, Any]]:
        """Write `$JOB/cortexel/NAME.usda` for the team, on another thread. The default is your login."""
        workspace, future = self._open_workspace(), Future[dict[str, Any]]()

        def write() -> None:
            try:
                future.set_result(workspace.publish(name))
            except Exception as error:  # noqa: BLE001
                self._warn_later(f"nothing was published: {error}")
                future.set_exception(error)

        self._errands.add(write)
        return future

    def serve_mcp(self, port: int = 0) -> McpServer:
        """Let `cortexel mcp --attach houdini` reach the tools, through the gate."""
        workspace = self._open_workspace()
        self._require(bool(self.policy and self.policy.allows_mcp), "MCP")
        if self.mcp is None:
            self.mcp = workspace.runtime.serve_mcp(
                port, project=workspace.place.folder, advertise=True, name="houdini"
            )
            self._wanted_ports["serve_mcp"] = port
            self._tell_listeners()
        return self.mcp

    def serve_websocket(self, port: int = 9999) -> Server:
        """Let clients of SYNAPSE's protocol reach the tools, with a token and through the gate."""
        workspace = self._open_workspace()
        self._require(bool(self.policy and self.policy.allows_websocket), "WebSocket")
        if self.websocket is None:
            self.websocket = websocket.serve(workspace.runtime, workspace.place.folder, port)
            self._wanted_ports["serve_websocket"] = port
            self._tell_listeners()
        return self.websocket

    def stop_serving(self) -> None:
        """Stop both servers, and cancel their clients' calls."""
        self._wanted_ports.clear()
        for server in self._take_servers():
            server.close()
        self._tell_listeners()

    def stop_server(self, kind: str) -> None:
        """Stop the "mcp" or the "websocket" server alone."""
        self._wanted_ports.pop(f"serve_{kind}", None)
        if server := getattr(self, kind):
            setattr(self, kind, None)
            server.close()
        self._tell_listeners()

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
            at_exit = partial(Session._at_exit, self)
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
        self._later(partial(self._warn, text))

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
            elif not self._is_working and not self._is_within_a_load():
                self._work(0.0)

    def _work(self, wait: float) -> None:
        # File > Set Project sends no event.
        if not self._is_within_a_load():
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

    def _is_within_a_load(self) -> bool:
        # A load that fails sends no AfterLoad.
        self._is_loading = self._is_loading and hou.hipFile.isLoadingHipFile()
        return self._is_loading

    def _while_waiting(self, awaited: object) -> Callable[[float], None]:
        """What the main thread does as it waits. It gives up on what only it could move on."""
        next_look, asked = time.monotonic() + _PATIENCE_SECONDS, set[str]()

        def work(seconds: float) -> None:
            nonlocal next_look, asked
            if self._is_working:
                time.sleep(min(seconds, _GLANCE_SECONDS))
            else:
                self._work(min(seconds, _GLANCE_SECONDS))
            if time.monotonic() < next_look:
                return
            if self._is_working:
                raise NotDoneError("a tool cannot wait for another on the main thread")
            approvals = self._approvals_for(awaited)
            # Seen twice, so that a loop over a turn's events has had its chance to answer.
            if stuck := next((it for it in approvals if it.call in asked), None):
                raise NotDoneError(
                    f"{stuck.tool} needs approval, and the panel cannot ask while the main thread "
                    f"waits; answer there or with runtime.approve({stuck.call!r}), and wait again"
                )
            next_look, asked = time.monotonic() + _PATIENCE_SECONDS, {it.call for it in approvals}

        return work

    def _approvals_for(self, awaited: object) -> list[Approval]:
        # Without a panel, an answer can only come from elsewhere, so it is worth waiting for.
        approvals = self.runtime.approvals() if self.runtime and self.has_agent else []
        if isinstance(awaited, _native.Call):
            return [it for it in approvals if it.call == awaited.id()]
        return [it for it in approvals if it.session == self.name or it.origin == "chat"]

    def _on_file_event(self, event: hou.EnumValue) -> None:
        if not _is_main_thread():
            self._later(partial(self._on_file_event, event))
            return
        with self._reporting():
            # Only Houdini 22 has BeforeQuit.
            names = (*_SCENE_EVENTS, "BeforeLoad", "BeforeQuit")
            name = next((it for it in names if getattr(hou.hipFileEventType, it, it) == event), "")
            if name == "BeforeQuit":
                self._at_exit()
            elif not self.is_stopped:
                self._scene_changed(name)

    def _scene_changed(self, event: str) -> None:
        kind, path = _SCENE_EVENTS.get(event), hou.hipFile.path()
        if event in ("BeforeLoad", "AfterLoad"):
            self._is_loading = event == "BeforeLoad"
        if event in ("BeforeLoad", "BeforeClear"):
            self.stop_work()
        if kind is None:
            return
        if kind == "saved" and path != self._file:
            kind = "saved_as"
        self._file = path
        # In the midst of a load, $JOB is neither the old scene's nor the new one's.
        if kind != "before_clear" and not self._is_loading:
            self._follow_the_job()
        if self.perception:
            self.perception.scene_changed(kind, path)
        if kind == "loaded":
            self._take_in()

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
            self._say(f"Cortexel cannot start: {why}")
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
        for serve, port in list(self._wanted_ports.items()):
            with self._reporting():
                getattr(self, serve)(port)
        if self.has_agent and (variable := self.key_needed):
            hou.ui.setStatusMessage(f"Cortexel needs a key: open its panel, or set {variable}")
        self._tell_listeners()

    def _leave(self) -> None:
        with self._reporting():
            self.stop_work()
        workspace, perception = self._workspace, self.perception
        self._workspace = self.perception = None
        self.history = []
        if perception:
            with self._reporting():
                perception.stop()
        if workspace:
            workspace.is_left.set()
            workspace.bridge.close()
            for server in self._take_servers():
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

    def _take_servers(self) -> list[Server]:
        servers: list[Server | None] = [self.mcp, self.websocket]
        self.mcp = self.websocket = None
        return [it for it in servers if it]

    def _open_workspace(self) -> Workspace:
        if _is_main_thread() and not self._is_within_a_load():
            self._follow_the_job()
        if self.is_opening:
            self.wait_until_open()
        if self._workspace is None:
            raise Error(self.problem)
        return self._workspace

    def _require(self, is_allowed: bool, clients: str) -> None:
        if not is_allowed:
            path = self.policy and self.policy.path
            raise Error(f"your studio's policy ({path}) does not allow {clients} clients")

    def _keyless_destination(self) -> str | None:
        missing = _native.missing_key(self._workspace.runtime._native) if self._workspace else None
        return missing[1] if missing else None

    def _scene_context(self) -> str:
        selected = hou.selectedNodes()
        return to_json(
            {
                "houdini": hou.applicationVersionString(),
                "file": None if hou.hipFile.isNewFile() else hou.hipFile.path(),
                "frame": hou.frame(),
                "selected": [it.path() for it in selected[:_MOST_SELECTED]],
                "selected_count": len(selected),
            }
        )

    def _tell_listeners(self) -> None:
        for listener in list(self._listeners):
            with self._reporting():
                listener()

    @contextlib.contextmanager
    def _reporting(self) -> Iterator[None]:
        """An error must not reach Houdini's event loop, nor stop the steps after it."""
        try:
            yield
        except Exception as error:  # noqa: BLE001
            if self._warn(f"{type(error).__name__}: {error}") and not isinstance(error, Error):
                traceback.print_exc()

    def _warn(self, text: str) -> bool:
        """Say it unless it was the last thing said, since a tick may fail twenty times a second."""
        is_new = not self.warnings or self.warnings[-1] != text
        if is_new:
            self.warnings.append(text)
            self._say(f"Cortexel: {text}")
        return is_new

    def _say(self, text: str) -> None:
        print(text, file=sys.stderr)
        if self.has_agent:
            hou.ui.setStatusMessage(text)


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
