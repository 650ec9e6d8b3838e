"""Tools, calls to them, and the person's consent."""

from __future__ import annotations

import inspect
import json
import os
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypedDict

from cortexel import _convert, _native
from cortexel._convert import Path, to_json
from cortexel._handle import Handle
from cortexel._native import Desk
from cortexel.errors import InvalidCallError, NotDoneError, ToolError, checked

Arguments = dict[str, Any]
_INVALID = ("InvalidArguments", "ToolNotRegistered", "TooLarge")
# Carries Ctrl+C from a tool's check, which runs on the caller's thread, back through the runtime.
_checks = threading.local()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_native.after_fork)


class _Asker(TypedDict):
    project: str
    agent: str | None
    session: str | None
    autonomous: bool
    allowlist: str | list[str] | None
    within: list[str]
    tokens: list[str]


def requester(
    *,
    project: Path = ".",
    agent: str | None = None,
    session: str | None = None,
    autonomous: bool = False,
    allowlist: str | Iterable[str] | None = None,
    within: Iterable[str] = (),
    tokens: Iterable[str] = (),
) -> str:
    """Who calls, for the native half. `Acting.submit_call` describes the keywords."""
    if isinstance(allowlist, str) and allowlist not in ("strict", "standard", "unrestricted"):
        raise ValueError('allowlist is "strict", "standard", "unrestricted" or a list of names')
    names = allowlist if allowlist is None or isinstance(allowlist, str) else list(allowlist)
    asker = _Asker(
        project=os.path.abspath(project),
        agent=agent,
        session=session,
        autonomous=autonomous,
        allowlist=names,
        within=_convert.texts(within),
        tokens=_convert.texts(tokens),
    )
    return to_json(asker)


@dataclass(frozen=True)
class Approval:
    """A call that waits for the person. `arguments` is text for them to read."""

    call: str
    tool: str
    arguments: str
    level: str
    reversible: bool
    can_allow_for_session: bool
    agent: str
    session: str
    origin: str
    asked: float
    until: float


class ToolContext:
    """The call that a tool serves. A handler gets it if it has a parameter called `context`."""

    def __init__(self, native: _native.ToolContext) -> None:
        self._native = native

    @property
    def id(self) -> str:
        """The call's id."""
        return self._native.id()

    @property
    def cancelled(self) -> bool:
        """Whether the call was cancelled or has timed out."""
        return self._native.is_cancelled()

    def run_steps(self) -> Iterator[Any]:
        """Run a batch's steps one by one, and yield each result or structured error."""
        for position in range(self._native.step_count()):
            yield json.loads(self._native.run_step(position))


class Call(Handle[_native.Call]):
    """A handle to a tool call. Dropping it does not cancel the call."""

    @property
    def state(self) -> str:
        """ "awaiting_approval", "queued", "dispatched", "done", or a `ToolError`'s outcome."""
        return self._native.state()

    def result(self, timeout: float | None = None) -> Any:
        """Wait for the tool's result. Raises `ToolError` if there is none."""
        if not self.wait(timeout):
            raise NotDoneError(f"the call is still {self.state.replace('_', ' ')}")
        went_well, text = self._native.outcome()
        value = json.loads(text)
        if went_well:
            return value
        is_invalid = value["outcome"] == "refused" and value["error_type"] in _INVALID
        raise (InvalidCallError if is_invalid else ToolError)(value)

    def cancel(self) -> bool:
        """Call it off, and say whether it was still open. If it has not begun, it never will."""
        return self._native.cancel()


def _guarded(function: Callable[..., Any]) -> Callable[..., str]:
    """Wrap `function` to take and give JSON, and to raise nothing into the runtime."""
    if inspect.iscoroutinefunction(function):
        raise TypeError("a tool runs on a thread of its own, so it must not be async")
    try:
        wants_context = "context" in inspect.signature(function).parameters
    except ValueError:  # Some built-in functions have no signature.
        wants_context = False

    def guarded(arguments: str, context: _native.ToolContext | None = None) -> str:
        try:
            extra = {"context": ToolContext(context)} if context and wants_context else {}
            value = function(json.loads(arguments), **extra)
        except BaseException as error:  # noqa: BLE001
            if isinstance(error, KeyboardInterrupt) and context is None:
                _checks.interrupt = error
            frames = error.__traceback__ and error.__traceback__.tb_next
            trace = "".join(traceback.format_exception(type(error), error, frames))
            return _raised(type(error).__name__, str(error), trace)
        try:
            return to_json({"value": value})
        except (TypeError, ValueError) as error:
            return _raised(
                "ToolReturnTypeError", f"it ran, but its result is not JSON: {error}", ""
            )

    return guarded


def _raised(error_type: str, message: str, trace: str) -> str:
    fields = {"error_type": error_type, "message": message, "traceback": trace}
    whole = {name: text.encode(errors="replace").decode() for name, text in fields.items()}
    return to_json({"raised": whole})


class Acting:
    """The part of `Runtime` that concerns tools."""

    _native: _native.Runtime

    @property
    def _desk(self) -> Desk:
        return Desk(self._native)

    @checked
    def register_tool(
        self,
        name: str,
        handler: Callable[..., Any],
        *,
        description: str | None = None,
        schema: Mapping[str, Any] | None = None,
        gate: str = "approve",
        reversible: bool | None = None,
        aliases: Iterable[str] = (),
        timeout: float = 60.0,
        targets: Iterable[str] = (),
        listed: bool = True,
        verify: Callable[[Arguments], object] | None = None,
        steps: Callable[[Arguments], Iterable[tuple[str, Arguments]]] | None = None,
    ) -> None:
        """Add a tool. `handler` gets the arguments as a dict, on a thread of the runtime's.

        `gate` is "none" (it only reads), "inform", "review", "approve" or "critical". Below
        "approve" a tool counts as reversible unless you say otherwise. `verify` refuses arguments
        by raising or returning False. `steps` makes the tool a batch. `targets` names the
        arguments that are paths. A tool that is not `listed` is found by search.
        """
        definition = {
            "name": name,
            "description": description or inspect.getdoc(handler) or name,
            "gate": gate,
            "aliases": _convert.texts(aliases),
            "schema": None if schema is None else dict(schema),
            "reversible": reversible,
            "listed": listed,
            "timeout": timeout,
            "targets": _convert.texts(targets),
        }
        planner = steps and _guarded(lambda arguments: list(steps(arguments)))
        verifier = verify and _guarded(lambda arguments: verify(arguments) is not False)
        self._desk.register(to_json(definition), _guarded(handler), verifier, planner)

    @checked
    def unregister_tool(self, name: str) -> None:
        """Remove a tool, and any consent to it."""
        self._desk.unregister(name)

    def tools(self) -> list[dict[str, Any]]:
        """Every tool, each with its `name`, `aliases`, `description`, `gate` and `input_schema`."""
        tools: list[dict[str, Any]] = json.loads(self._desk.tools())
        return tools

    @checked
    def submit_call(
        self, tool: str, arguments: Mapping[str, Any] | None = None, **who: Any
    ) -> Call:
        """Put a call to the gate, and return at once.

        `project` is the folder whose memories it sees; `agent` and `session` are names. `tokens`
        come from `grant`. `allowlist` is "strict", "standard", "unrestricted" or a list of names;
        with `autonomous=True` it is "standard" unless given. `within` lists the paths under which
        its targets must lie.
        """
        call = Call(self._desk.submit(tool, to_json(dict(arguments or {})), requester(**who)))
        if interrupt := vars(_checks).pop("interrupt", None):
            raise interrupt
        return call

    def call(self, tool: str, arguments: Mapping[str, Any] | None = None, **who: Any) -> Any:
        """`submit_call`, then wait for the result. Interrupting the wait cancels the call."""
        call = self.submit_call(tool, arguments, **who)
        try:
            return call.result()
        except KeyboardInterrupt:
            call.cancel()
            raise

    def cancel_calls(self) -> None:
        """Cancel every open call of this runtime, whoever made it."""
        self._desk.cancel_all()

    def approvals(self) -> list[Approval]:
        """The calls that wait for the person, in any process on this store, oldest first."""
        return [Approval(**fields) for fields in json.loads(self._desk.approvals())]

    @checked
    def approve(self, call: str, *, for_session: bool = False) -> None:
        """Say yes to the call with this id, and perhaps to its tool for the rest of the session."""
        self._desk.answer(call, "approve_for_session" if for_session else "approve", None)

    @checked
    def reject(self, call: str, reason: str | None = None) -> None:
        """Say no to the call with this id. The agent is told the reason."""
        self._desk.answer(call, "reject", reason)

    @checked
    def allow(self, tool: str, *, session: str) -> None:
        """Let a tool run without approval for the rest of a session."""
        self._desk.allow(session, tool)

    @checked
    def grant(
        self,
        tool: str,
        *,
        session: str | None = None,
        target: str | None = None,
        seconds: float = 600.0,
        single_use: bool = True,
    ) -> str:
        """Sign a token with which a call to `tool` needs no approval. A tool cannot do this."""
        scope = {"tool": tool, "session": session, "target": target}
        return self._desk.grant(to_json({**scope, "seconds": seconds, "single_use": single_use}))

    @checked
    def revoke(self, token: str | None = None, *, session: str | None = None) -> None:
        """Take back a token, or every allowance and token of a session."""
        self._desk.revoke(token, session)

    @checked
    def suspend(self, agent: str) -> None:
        """Hold an agent's calls and turns until `resume`. A call that is running goes on."""
        self._desk.suspend(agent, True)

    @checked
    def resume(self, agent: str) -> None:
        """Let a suspended agent go on."""
        self._desk.suspend(agent, False)
