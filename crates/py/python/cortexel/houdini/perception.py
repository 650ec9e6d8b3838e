"""Lets the runtime see scenes and TOP cooks. Use it on the main thread only."""

from __future__ import annotations

import json
import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

import hou
import pdg

from cortexel import Runtime, _native
from cortexel.houdini.host import tops

_SECONDS_BETWEEN_SWEEPS = 0.25
_SUCCESSES = (pdg.workItemState.CookedSuccess, pdg.workItemState.CookedCache)
_ENDINGS = frozenset([*_SUCCESSES, pdg.workItemState.CookedFail, pdg.workItemState.CookedCancel])
# Each step does a little work on the main thread.
_Steps = Iterator[None]


class _Subscription:
    """The handlers on one PDG node. A graph's context never delivers a change of state."""

    def __init__(self, node: pdg.Node, watch: _native.NodeWatch) -> None:
        self.watch, self._node, self._graph = watch, node, node.context.graph
        # These run on PDG's threads, so they copy plain values and touch nothing of `hou`.
        handlers: dict[pdg.EventType, Callable[[pdg.Event], None]] = {
            pdg.EventType.CookStart: lambda _: watch.started(),
            pdg.EventType.CookComplete: lambda _: watch.completed(),
            pdg.EventType.CookError: lambda event: watch.error(event.message),
            pdg.EventType.NodeClear: lambda _: watch.found(0),
            pdg.EventType.WorkItemAdd: lambda _: watch.items(1),
            pdg.EventType.WorkItemRemove: lambda _: watch.items(-1),
            pdg.EventType.WorkItemStateChange: self._on_state_change,
        }
        self._handlers = [node.addEventHandler(it, kind) for kind, it in handlers.items()]
        self._untold: list[int] | None = [it.id for it in reversed(node.workItems)]
        watch.found(len(self._untold))

    def _on_state_change(self, event: pdg.Event) -> None:
        state = event.currentState
        if state in _ENDINGS:
            self._tell(event.workItemId, state)

    def _tell(self, number: int, ending: pdg.workItemState) -> None:
        if ending in _SUCCESSES:
            self.watch.done(number)
        elif ending == pdg.workItemState.CookedCancel:
            self.watch.cancelled(number)
        else:
            frame, log = None, ""
            # The failure counts even if its item is gone, or its log cannot be read.
            with suppress(Exception):
                if item := self._graph.workItemById(number):
                    frame = item.frame if item.hasFrame else None
                    log = tops.log_of(item) if self.watch.wants_log() else ""
            self.watch.failed(number, frame, log)

    def catch_up(self) -> _Steps:
        """Tell of the items that ended before the handlers were there.

        A node gets its PDG node with its first cook, which is then under way before we see it.
        """
        # By id, since an item that is dirtied between two steps is gone.
        while self._untold:
            item = self._graph.workItemById(self._untold.pop())
            if item and (state := item.state) in _ENDINGS:
                self._tell(item.id, state)
            yield
        if self._untold is not None:
            is_cooking = self._node.context.cooking
            self.watch.caught_up(is_cooking)
            # Its completion may have come just before the handlers, so look again until it is over.
            self._untold = [] if is_cooking else None

    def close(self) -> None:
        self.watch.close()
        for handler in self._handlers:
            # A node that is gone has taken its handlers with it.
            with suppress(Exception):
                self._node.removeEventHandler(handler)


class Perception:
    """Watches one Houdini session for the runtime's session `session_name`."""

    def __init__(
        self, runtime: Runtime, bridge: _native.Bridge, session_name: str, project: str
    ) -> None:
        self._arguments = (runtime._native, bridge, session_name, project)
        self._native: _native.Perceiver | None = None
        # By the graph's name and the PDG node's id, which outlast a change of name.
        self._subscriptions: dict[tuple[str, int], _Subscription] = {}
        self._sweep: _Steps | None = None
        self._next_sweep = 0.0

    def start(self) -> None:
        """Begin to watch."""
        if self._native is None:
            self._native, self._next_sweep = _native.Perceiver(*self._arguments), 0.0
            tops.before_cook.append(self._watch_network)

    def stop(self) -> None:
        """Leave no handler or thread behind. A second call does nothing."""
        finish = self.let_go()
        finish()

    def let_go(self) -> Callable[[], None]:
        """Remove the handlers, and give the rest of `stop`, which waits for the store."""
        # Houdini may be half gone, as it quits.
        with suppress(hou.Error):
            self._look_if_no_one_ticks()
        native, self._native = self._native, None
        if native is None:
            return lambda: None
        tops.before_cook.remove(self._watch_network)
        self._drop_handlers()
        return native.stop

    def scene_changed(self, kind: str, path: str) -> None:
        """`kind` is before_clear, cleared, loaded, merged, saved or saved_as."""
        if self._native is None:
            return
        if kind == "before_clear":
            self._look_if_no_one_ticks()
            self._drop_handlers()
            self._native.leave_scene()
            # The old scene's nodes must not be found again while they are being destroyed.
            self._next_sweep = math.inf
        else:
            self._native.hip_changed(json.dumps(kind), path)
            self._next_sweep = 0.0

    def tick(self, budget_seconds: float) -> None:
        """Find new TOP nodes, for no longer than this. Call it with each pump."""
        now = time.perf_counter()
        if self._native is None or (self._sweep is None and now < self._next_sweep):
            return
        # If a step raises, the next sweep starts afresh after the usual rest.
        sweep, self._sweep = self._sweep or self._sweep_the_scene(self._native), None
        self._next_sweep = now + _SECONDS_BETWEEN_SWEEPS
        for _ in sweep:
            if time.perf_counter() >= now + budget_seconds:
                self._sweep = sweep
                return

    def cooks(self) -> list[dict[str, Any]]:
        """Each node's latest cook: `node`, `state`, `done`, `failed` and `total`.

        The state is cooking, cooked, failed or cancelled. `done` counts items that succeeded.
        """
        self._look_if_no_one_ticks()
        return list(json.loads(self._native.cooks())) if self._native else []

    def failures_since(self, number: int) -> list[dict[str, Any]]:
        """This scene's failures after `number`: `number` (from 1), `node`, `item`, `frame`, `log`."""
        self._look_if_no_one_ticks()
        return list(json.loads(self._native.failures_since(number))) if self._native else []

    def drop_forgotten(self) -> None:
        """Drop the cooks and failures that any process has forgotten.

        This reads the store, so it may wait. Any thread may call it.
        """
        if native := self._native:
            native.drop_forgotten(self._arguments[0])

    def recorded(self, limit: int = 100) -> list[dict[str, Any]]:
        """The session's latest cooks and scene changes as the world has them, oldest first.

        This reads the store, so it may wait. Any thread may call it.
        """
        runtime, _, session, _ = self._arguments
        return list(json.loads(_native.Perceiver.recorded(runtime, session, limit)))

    def _look_if_no_one_ticks(self) -> None:
        """hython has no event loop, so a script's own cooks are found when it asks or ends."""
        is_main = threading.current_thread() is threading.main_thread()
        if is_main and not hou.isUIAvailable() and self._next_sweep < math.inf:
            self._sweep, self._next_sweep = None, 0.0
            self.tick(math.inf)

    def _drop_handlers(self) -> None:
        self._sweep = None
        while self._subscriptions:
            self._subscriptions.popitem()[1].close()

    def _sweep_the_scene(self, native: _native.Perceiver) -> _Steps:
        """Going by type, the work is the same however many other nodes the scene has."""
        unseen = set(self._subscriptions)
        for kind in hou.topNodeTypeCategory().nodeTypes().values():
            yield
            # An asset may be uninstalled between two steps.
            with suppress(hou.ObjectWasDeleted):
                yield from self._watch(native, kind.instances(), unseen)
        for key in unseen:
            self._subscriptions.pop(key).close()
            yield

    def _watch(
        self, native: _native.Perceiver, nodes: Iterable[hou.Node], unseen: set[tuple[str, int]]
    ) -> _Steps:
        for node in nodes:
            with suppress(hou.ObjectWasDeleted):
                if isinstance(node, hou.TopNode) and (emitter := tops.pdg_node_of(node)):
                    key = (node.getPDGGraphContextName(), node.getPDGNodeId())
                    if key not in self._subscriptions:
                        self._subscriptions[key] = _Subscription(emitter, native.watch(node.path()))
                    unseen.discard(key)
                    self._subscriptions[key].watch.rename(node.path())
                    yield from self._subscriptions[key].catch_up()
            yield

    def _watch_network(self, network: hou.Node) -> None:
        if self._native:
            for _ in self._watch(self._native, network.allSubChildren(), set()):
                pass
