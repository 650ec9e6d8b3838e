"""One project's store with Houdini's tools on it. Nothing here touches `hou`."""

from __future__ import annotations

import getpass
import json
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cortexel import Error, InvalidInputError, Runtime, StoreError, _native
from cortexel._convert import to_json
from cortexel.houdini.policy import Policy
from cortexel.houdini.pump import Pump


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
        return cls(**json.loads(policy._native.project(job)))


class Workspace:
    """Make it, take in stages and close it off the main thread."""

    def __init__(self, place: Place, policy: Policy, houdini: str | None) -> None:
        self.place, self.is_left = place, threading.Event()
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

    def take_in(self, warn: Callable[[str], None]) -> None:
        """Merge the team's stages that have changed. A broken one is reported and passed over."""
        if self.place.stages is None:
            return
        for stage in _native.changed_stages(self.place.stages, self.place.store):
            if self.is_left.is_set():
                return
            try:
                _native.take_in_stage(self.runtime._native, stage, self.place.store)
            except Error as error:
                warn(f"{stage} was passed over: {error}")

    def publish(self, name: str | None) -> dict[str, Any]:
        """Write the store's stage, with nothing personal in it, where the team takes it in."""
        if self.place.stages is None:
            raise InvalidInputError("$JOB is not set, so there is no project to publish to")
        if name is not None and not re.fullmatch(r"\w[\w.-]*", name):
            raise InvalidInputError("a stage's name has only letters, digits, '_', '.' and '-'")
        name = name or re.sub(r"[^\w.-]", "_", getpass.getuser())
        path = Path(self.place.stages, f"{name}.usda")
        path.parent.mkdir(exist_ok=True)
        return {**self.runtime.export(path), "path": str(path)}

    def close(self) -> None:
        """Fail what waits for the main thread, and close the store."""
        self.bridge.close()
        self.runtime.close()
