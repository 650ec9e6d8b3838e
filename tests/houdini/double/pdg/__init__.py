"""A double of Houdini's `pdg`, for tests only. A cook fires its events from several threads."""

import enum
import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor

_WORKERS = 4
# What handlers have raised. Houdini would print it, and go on.
_handler_errors = []


# Not integers: WorkItemStateChange and CookedSuccess are both 5, and are not equal.
class EventType(enum.Enum):
    WorkItemAdd = 1
    WorkItemAddList = 2
    WorkItemRemove = 3
    WorkItemRemoveList = 4
    WorkItemStateChange = 5
    NodeClear = 11
    CookError = 12
    CookComplete = 14
    NodeFirstCook = 24
    NodeGenerated = 25
    NodeCooked = 26
    CookStart = 38
    NodeProgressUpdate = 41
    All = 43


workItemState = enum.Enum(
    "workItemState",
    "Undefined Uncooked Waiting Scheduled Cooking CookedSuccess CookedCache CookedFail CookedCancel"
    " Dirty",
    start=0,
)
_NEVER_ON_THE_CONTEXT = (EventType.WorkItemStateChange, EventType.NodeProgressUpdate)
_SUCCESSES = (workItemState.CookedSuccess, workItemState.CookedCache)


class Event:
    __slots__ = ("context", "currentState", "lastState", "message", "node", "type", "workItemId")

    def __init__(self, kind, node, item=None, last=workItemState.Undefined, message=""):
        self.type, self.node, self.context, self.message = kind, node, node.context, message
        self.workItemId = item.id if item else -1
        self.currentState, self.lastState = item.state if item else last, last


class EventHandler:
    def __init__(self, function, kind):
        self._function, self._kind = function, kind


class _Emitter:
    _handlers = ()

    @property
    def eventHandlers(self):
        return list(self._handlers)

    def addEventHandler(self, handler, kind):
        if not callable(handler) or not isinstance(kind, EventType):
            raise TypeError("addEventHandler(): incompatible function arguments")
        self._handlers += (EventHandler(handler, kind),)
        return self._handlers[-1]

    def removeEventHandler(self, handler):
        if not isinstance(handler, EventHandler):
            raise TypeError("removeEventHandler(): incompatible function arguments")
        self._handlers = tuple(it for it in self._handlers if it is not handler)

    def _deliver(self, event):
        kind, every = event.type, EventType.All
        for handler in self._handlers:
            if handler._kind is kind or handler._kind is every:
                try:
                    handler._function(event)
                except Exception as error:  # noqa: BLE001
                    _handler_errors.append(error)


class File:
    def __init__(self, path):
        self.path = self.local_path = str(path)


class WorkItem:
    def __init__(self, node, index, attributes, frame, parents):
        self.node, self.index, self.id = node, index, next(node.context._ids)
        self.name, self.state = f"{node.name}_{self.id}", workItemState.Uncooked
        self.hasFrame, self.frame = frame is not None, frame or 0.0
        self.cookDuration, self.logMessages, self.outputFiles = 0.0, "", []
        self._attributes, self._parents = attributes, parents

    def attribValues(self):
        return dict(self._attributes)

    def dirty(self, remove_outputs):
        self.state, self.logMessages = workItemState.Uncooked, ""

    def _become(self, state):
        last, self.state = self.state, state
        self.node._fire(EventType.WorkItemStateChange, self, last)

    def _cook(self, work):
        if self.node.context._cancelled.is_set():
            return self._become(workItemState.CookedCancel)
        if not all(it.state in _SUCCESSES for it in self._parents):
            return None
        self._become(workItemState.Cooking)
        began, ending = time.perf_counter(), workItemState.CookedSuccess
        try:
            work(self)
        except Exception as error:  # noqa: BLE001
            # With no CookError, and no message in the event.
            self.logMessages, ending = str(error), workItemState.CookedFail
        self.cookDuration = time.perf_counter() - began
        self._become(
            workItemState.CookedCancel if self.node.context._cancelled.is_set() else ending
        )
        return self.node._fire(EventType.NodeProgressUpdate)


class Scheduler(_Emitter):
    def __init__(self, context, name):
        self.context, self.name = context, name


class Node(_Emitter):
    def __init__(self, context, name):
        self.context, self.name, self._items, self._has_cooked = context, name, [], False

    @property
    def workItems(self):
        return list(self._items)

    def _fire(self, kind, item=None, last=workItemState.Undefined, message=""):
        event = Event(kind, self, item, last, message)
        self._deliver(event)
        if kind not in _NEVER_ON_THE_CONTEXT:
            self.context._deliver(event)

    def _add(self, attributes=None, frame=None, parents=()):
        item = WorkItem(self, len(self._items), attributes or {}, frame, parents)
        self._items.append(item)
        self.context.graph._items[item.id] = item
        self._fire(EventType.WorkItemAdd, item)
        return item

    def _clear(self):
        items, self._items = self._items, []
        for item in items:
            del self.context.graph._items[item.id]
            self._fire(EventType.WorkItemRemove, item)
        self._fire(EventType.WorkItemRemoveList)


class Graph:
    def __init__(self):
        self._items = {}

    def workItemById(self, number):
        return self._items.get(number)


class GraphContext(_Emitter):
    def __init__(self, name):
        self.name, self.graph, self.cooking = name, Graph(), False
        self._ids, self._cancelled, self._thread = itertools.count(1), threading.Event(), None
        self._houdinis_own = self.addEventHandler(lambda event: None, EventType.All)

    def cancelCook(self):
        self._cancelled.set()

    def _start(self, nodes, steps, only_generates):
        """Each step is a node, what generates its items, and what cooks one."""
        self._cancelled.clear()
        self.cooking = True
        self._thread = threading.Thread(target=self._run, args=(nodes, steps, only_generates))
        self._thread.start()

    def _run(self, nodes, steps, only_generates):
        for node in nodes:
            if not node._has_cooked:
                node._has_cooked = True
                node._fire(EventType.NodeFirstCook)
            node._fire(EventType.CookStart)
        with ThreadPoolExecutor(_WORKERS) as workers:
            for node, generate, work in steps:
                if not node._items:
                    generate()
                    node._fire(EventType.WorkItemAddList)
                    node._fire(EventType.NodeGenerated)
                if not only_generates:
                    due = [it for it in node._items if it.state not in _SUCCESSES]
                    list(workers.map(WorkItem._cook, due, itertools.repeat(work)))
                    node._fire(EventType.NodeCooked)
        for node in nodes:
            node._fire(EventType.CookComplete)
        self.cooking = False

    def _wait(self):
        if self._thread:
            self._thread.join()
