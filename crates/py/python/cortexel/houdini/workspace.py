"""One project's store with Houdini's tools on it. Nothing here touches `hou`."""

from __future__ import annotations

import functools
import getpass
import json
import os
import re
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cortexel import Approval, Error, InvalidInputError, Runtime, StoreError, _native
from cortexel._convert import to_json
from cortexel.houdini.history import History
from cortexel.houdini.policy import Policy
from cortexel.houdini.pump import Pump


@functools.cache
def stand_in_for_the_job() -> str | None:
    """The folder at which Houdini may have pointed an unset `$JOB`, as of the first call."""
    try:
        return None if os.environ.get("JOB") else os.getcwd()
    except OSError:
        return None


@dataclass(frozen=True)
class Place:
    """A project's `folder`, its `store`, and where the team publishes, if `$JOB` is set."""

    folder: str
    store: str
    stages: str | None
    is_scratch: bool = False

    @classmethod
    def within(cls, scratch: str) -> Place:
        """A place that has nothing to do with the user's own stores."""
        return cls(scratch, str(Path(scratch, "store")), None, is_scratch=True)

    @classmethod
    def of(cls, job: str, policy: Policy) -> Place:
        """The place for a value of `$JOB`. It looks at the disk, which may be slow."""
        return cls(**json.loads(policy._native.project(job, stand_in_for_the_job())))


class Workspace:
    """Make it, take in stages and close it off the main thread."""

    def __init__(self, place: Place, policy: Policy, houdini: str | None) -> None:
        self.place, self.policy, self.is_left = place, policy, threading.Event()
        try:
            self.runtime = Runtime.open(place.store)
        except Error as error:
            raise StoreError(f"{place.store}: {error}") from error
        options = {"only_tools": policy.only_tools, "denied_tools": policy.denied_tools}
        try:
            if not place.is_scratch:
                policy._native.prepare(self.runtime._native, place.store)
            self.bridge = _native.Bridge(
                self.runtime._native,
                to_json({"project": place.folder, "houdini": houdini, **options}),
            )
        except BaseException:
            self.runtime.close()
            raise
        self.pump = Pump(self.bridge)
        self._store = _native.ProjectStore(self.runtime._native, place.store)
        self.history = History(self._store)

    def call_off(self) -> Callable[[], None]:
        """Stop every turn and call without waiting for the store. Give what records their ends."""
        # The newest first, or each would start as the one before it ends.
        for turn in reversed(self.history.turns()):
            turn._native.call_off()
        self._store.call_off_calls()
        return self._store.end_called_off_calls

    def approvals(self) -> tuple[list[Approval], list[Approval]]:
        """The waiting calls that would run in this Houdini, and those of other programs."""
        waiting = self.runtime.approvals()
        ours = {it.call for it in waiting if self._store.owns_call(json.dumps(it.call))}
        return [it for it in waiting if it.call in ours], [
            it for it in waiting if it.call not in ours
        ]

    def choose(self, settings: Mapping[str, Any], *, everywhere: bool) -> None:
        """Set the model or state tracking here, and perhaps in the person's default store."""
        self._store.choose(to_json(dict(settings)), everywhere and not self.place.is_scratch)

    def still_published(self) -> str:
        """A warning if a stage that was published from here holds a forgotten memory."""
        stages = " and ".join(map(str, self._store.outdated_stages()))
        return stages and f"{stages} still has a memory that you forgot; publish again"

    def take_in(self, warn: Callable[[str], None]) -> None:
        """Merge the team's stages that have changed. A broken one is reported and passed over."""
        if self.place.stages is None:
            return
        if warning := self.still_published():
            warn(warning)
        for stage in _native.changed_stages(self.place.stages, self.place.store):
            if self.is_left.is_set():
                return
            try:
                _native.take_in_stage(self.runtime._native, stage, self.place.store)
            except Error as error:
                warn(f"{stage} was passed over: {error}")

    def publish(self, name: str | None) -> dict[str, Any]:
        """Write what arose in this store, but nothing personal, where the team takes it in."""
        if self.place.stages is None:
            raise InvalidInputError("$JOB is not set, so there is no project to publish to")
        if name is not None and not re.fullmatch(r"\w[\w.-]*", name):
            raise InvalidInputError("a stage's name has only letters, digits, '_', '.' and '-'")
        name = name or re.sub(r"[^\w.-]", "_", getpass.getuser())
        path = Path(self.place.stages, f"{name}.usda")
        path.parent.mkdir(exist_ok=True)
        return {**json.loads(self._store.publish(path)), "path": str(path)}

    def close(self) -> None:
        """Fail what waits for the main thread, and close the store."""
        self.bridge.close()
        self.runtime.close()
