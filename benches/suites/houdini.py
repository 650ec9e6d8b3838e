"""Perception and the main thread's pump, through Python, on the tests' double of Houdini.

The double's own work is counted as ours throughout, so each figure is an upper bound on ours.
"""

import importlib
import json
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.context import Context
from harness.paths import DATA, ROOT
from harness.results import Figure, Row
from harness.timing import lap

sys.path[:0] = [str(ROOT / "tests" / "houdini" / "double")]

import cortexel
from cortexel import _native
from cortexel.houdini.perception import Perception
from cortexel.houdini.pump import Pump

# The double has helpers that the real modules' stubs lack.
hou: Any = importlib.import_module("hou")
pdg: Any = importlib.import_module("pdg")

RATE = 100_000
THREADS = 4
FAILS_ONE_IN = 100
TARGET_MS = 2.0
TICK_SECONDS = 0.0004


@dataclass(frozen=True)
class Rig:
    """A runtime joined to an empty Houdini."""

    runtime: cortexel.Runtime
    pump: Pump
    perception: Perception


@contextmanager
def rig(is_stored: bool) -> Iterator[Rig]:
    """A new Houdini, watched by a runtime in memory or on a store."""
    hou._control.reset()
    with tempfile.TemporaryDirectory(dir=DATA) as folder:
        store = Path(folder) / "store"
        runtime = cortexel.Runtime.open(store) if is_stored else cortexel.Runtime.in_memory()
        options = json.dumps({"project": folder})
        with runtime, closing(_native.Bridge(runtime._native, options)) as bridge:
            perception = Perception(runtime, bridge, "bench", folder)
            perception.start()
            try:
                yield Rig(runtime, Pump(bridge), perception)
            finally:
                perception.stop()


def emitters(perception: Perception, count: int) -> list[Any]:
    """The PDG nodes of as many new TOP nodes, all watched."""
    network = hou.node("/tasks").createNode("topnet")
    nodes = [network.createNode("null", f"task{at}") for at in range(count)]
    network.cookWorkItems(tops_only=True)
    perception.tick(60)
    return [it.getPDGNode() for it in nodes]


def timing(case: str, seconds: Sequence[float], has_target: bool = True) -> Figure:
    """A row that is judged by its 99th percentile."""
    ordered = sorted(it * 1e3 for it in seconds)
    p50, p99 = ordered[len(ordered) // 2], ordered[len(ordered) * 99 // 100]
    figure = f"p50 {p50:.3f}, p99 {p99:.3f}, most {ordered[-1]:.3f} ms"
    target = (f"p99 under {TARGET_MS:g} ms", p99 < TARGET_MS) if has_target else ("", True)
    return Figure(case, figure, *target)


def flood(seconds: int) -> Figure:
    """Every event ends an item, which is the costliest kind. They come as fast as they can."""
    with rig(is_stored=True) as it:
        nodes, states = emitters(it.perception, THREADS), pdg.workItemState
        fired: list[tuple[int, int]] = []

        def fire(node: Any) -> None:
            node._fire(pdg.EventType.CookStart)
            good, bad = node._add(), node._add()
            bad.logMessages = "Traceback (most recent call last):\nRuntimeError: no such frame"
            rounds = 0
            while time.perf_counter() < began + seconds:
                for _ in range(FAILS_ONE_IN - 1):
                    good._become(states.CookedSuccess)
                bad._become(states.CookedFail)
                rounds += 1
            node._fire(pdg.EventType.CookComplete)
            fired.append((rounds * (FAILS_ONE_IN - 1), rounds))

        threads = [threading.Thread(target=fire, args=(node,)) for node in nodes]
        began = time.perf_counter()
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        it.perception.stop()
        took = time.perf_counter() - began
        recorded = [(it["tally"]["done"], it["tally"]["failed"]) for it in it.perception.recorded()]
    sent = sum(map(sum, fired))
    lost = sent - sum(map(sum, recorded))
    figure = f"{sent / took:,.0f} events a second; {lost} of {sent:,} lost"
    is_whole = sorted(recorded) == sorted(fired)
    case, target = f"Flood for {seconds} s, on a store", f"{RATE:,} a second, none lost"
    return Figure(case, figure, target, is_whole and sent / took >= RATE)


def latency(is_stored: bool, repeats: int) -> Figure:
    """From the handler of a cook's one failure until a read of the world shows it."""
    with rig(is_stored) as it:
        (node,), seconds = emitters(it.perception, 1), []
        for _ in range(repeats):
            node._fire(pdg.EventType.CookStart)
            item = node._add()
            wanted = [[{"item": item.id, "frame": None}]]
            time.sleep(0.005)
            began = time.perf_counter()
            item._become(pdg.workItemState.CookedFail)
            while [cook["failed_items"] for cook in it.perception.recorded(1)] != wanted:
                time.sleep(0)
            seconds.append(time.perf_counter() - began)
            node._fire(pdg.EventType.CookComplete)
    return timing(f"Cook to perception, {'on a store' if is_stored else 'in memory'}", seconds)


def main_thread(repeats: int, nodes: int) -> Iterator[Row]:
    """What one pump costs: with nothing to do, serving tools, and sweeping a large scene."""
    with rig(is_stored=True) as it:

        def pump() -> None:
            it.pump.run()
            it.perception.tick(TICK_SECONDS)

        yield timing("Pump, idle", [lap(pump).seconds for _ in range(repeats)])

        box = hou.node("/obj").createNode("geo").createNode("box").path()
        tasks = hou.node("/tasks").createNode("topnet")
        tasks.createNode("genericgenerator").parm("itemcount").set(2000)
        tasks.cookWorkItems(block=True)
        calls: dict[str, Callable[[int], dict[str, Any]]] = {
            "houdini_scene_info": lambda _: {},
            "houdini_set_parm": lambda at: {"node": box, "parm": "tx", "value": at + 1},
            "tops_get_cook_stats": lambda _: {"node": tasks.path()},
        }
        has_a_job = threading.Event()
        it.pump._bridge.set_waker(has_a_job.set)
        for tool, arguments in calls.items():
            pumps, waits = [], []
            for at in range(repeats // 5):
                began = time.perf_counter()
                call = it.runtime.submit_call(tool, arguments(at))
                while not call.done():
                    if has_a_job.wait(0.0001):
                        has_a_job.clear()
                        pumps.append(lap(pump).seconds)
                call.result()
                waits.append(time.perf_counter() - began)
            yield timing(f"Pump, serving {tool}", pumps)
            yield timing(f"Whole call of {tool}, on a store", waits, has_target=False)

        # One node in fifty is a TOP.
        with hou.undos.disabler():
            for at in range(nodes // 100):
                is_tops = at % 50 == 0
                parent = hou.node("/tasks" if is_tops else "/obj")
                network = parent.createNode("topnet" if is_tops else "geo", f"network{at}")
                for inner in range(99):
                    network.createNode("null", f"node{inner}")
                if is_tops:
                    network.cookWorkItems(tops_only=True)
        busy: list[float] = []
        while len(busy) < repeats:
            # Ticks between sweeps do nothing, and would flatter the figure.
            it.perception._next_sweep = 0.0
            busy.append(lap(pump).seconds)
        yield timing(f"Pump, sweeping a scene of {nodes:,} nodes", busy)


def run(context: Context) -> Iterator[Row]:
    seconds, samples, nodes = context.largest((1, 50, 500), (3, 200, 5_000), (10, 1000, 50_000))
    yield from (flood(seconds), latency(False, samples), latency(True, samples))
    yield from main_thread(samples, nodes)
