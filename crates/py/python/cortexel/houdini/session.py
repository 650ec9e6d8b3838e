"""What a script or the panel can ask of the runtime in one Houdini."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from functools import partial
from typing import Any, overload

from cortexel import (
    Call,
    Error,
    McpServer,
    NotDoneError,
    Turn,
    TurnResult,
    _native,
)
from cortexel.houdini import scene
from cortexel.houdini.history import Request
from cortexel.houdini.lifecycle import Lifecycle, is_main_thread
from cortexel.houdini.pump import Pump
from cortexel.houdini.servers import Server
from cortexel.houdini.workspace import Workspace


class Session(Lifecycle):
    """Get it from `cortexel.houdini.start`, and use it on the main thread.

    `runtime`, `bridge`, `pump`, `perception` and `project` are None while a store opens, and when
    there is a `problem`. `on_change` tells when they change.
    """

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
    def has_project(self) -> bool:
        """Whether `$JOB` names a project, which then has a store of its own."""
        return bool(self._workspace and self._workspace.place.stages)

    @property
    def mcp(self) -> McpServer | None:
        """The MCP server, while it runs."""
        return self._servers.mcp

    @property
    def websocket(self) -> Server | None:
        """The WebSocket server, while it runs."""
        return self._servers.websocket

    @property
    def history(self) -> list[Request]:
        """The requests in this project that have not been forgotten. This reads the store."""
        workspace = self._workspace
        return workspace.history.requests() if workspace else []

    @property
    def turns(self) -> list[Turn]:
        """The turns under way or waiting, oldest first."""
        workspace = self._workspace
        return workspace.history.turns() if workspace else []

    @property
    def uses_pasted_key(self) -> bool:
        """Whether the model's key came from `set_key`."""
        runtime = self.runtime
        return runtime is not None and self._keys.pasted(runtime)[1] is not None

    def set_key(self, text: str) -> None:
        """Use this key for the model's address until Houdini quits. It is kept in memory only."""
        self._keys.set(self._open_workspace().runtime, text)
        self._tell_listeners()

    def drop_keys(self) -> None:
        """Forget every key that `set_key` was given."""
        self._keys.clear()
        self._tell_listeners()

    def choose(self, settings: Mapping[str, Any], *, everywhere: bool = True) -> None:
        """Set `model.*` or `cognition.enabled`, by default for your other projects too."""
        self._open_workspace().choose(settings, everywhere=everywhere)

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
        return partial(self._submit, workspace, prompt, scene.context())

    def _submit(self, workspace: Workspace, prompt: str, context: str) -> Turn:
        asked = time.time()
        # Another program may have changed the store since it was opened.
        workspace.policy._native.enforce(workspace.runtime._native)
        delegate, key = self._keys.pasted(workspace.runtime)
        turn = workspace.runtime.submit_turn(
            prompt,
            system=_native.houdini_assets("system_prompt.md")["system_prompt.md"],
            context=context,
            # Routing must not take a pasted key to another delegate's address.
            delegate=delegate,
            api_key=key,
            project=workspace.place.folder,
            session=self.name,
        )
        if key:
            self._keys.watch(turn, key)
        workspace.history.add(Request(prompt, turn, asked))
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
                elif is_main_thread():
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

    def stop_work(self) -> None:
        """Cancel every turn and call, those of external clients too."""
        if workspace := self._workspace:
            record_the_ends = workspace.call_off()
            record_the_ends()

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
        server = self._servers.serve_mcp(self._open_workspace(), port)
        self._tell_listeners()
        return server

    def serve_websocket(self, port: int = 9999) -> Server:
        """Let clients of SYNAPSE's protocol reach the tools, with a token and through the gate."""
        server = self._servers.serve_websocket(self._open_workspace(), port)
        self._tell_listeners()
        return server

    def stop_serving(self) -> None:
        """Stop both servers, and cancel their clients' calls."""
        self._servers.stop("mcp")
        self.stop_server("websocket")

    def stop_server(self, kind: str) -> None:
        """Stop the "mcp" or the "websocket" server alone."""
        self._servers.stop(kind)
        self._tell_listeners()
