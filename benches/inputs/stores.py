"""Stores to measure on."""

import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from cortexel import ManualClock, Runtime
from harness.context import Context
from harness.racing import Contender

from inputs.rows import Matrix

DAY = 86_400
COHORTS = 20
# Where the measured work would otherwise race with a pass that starts by itself.
NO_AUTO_SLEEP = {"memory.auto_sleep": False}


def in_use(context: Context, texts: Sequence[str]) -> Path:
    """A store with the default settings, given these texts evenly over the last day."""
    store, clock = context.folder(), ManualClock(time.time() - DAY)
    with Runtime.open(store, clock=clock) as runtime:
        for cohort in range(COHORTS):
            clock.advance(DAY / COHORTS)
            runtime.deposit_many(texts[cohort::COHORTS])
    return store


def unslept(context: Context, texts: Sequence[str], vectors: Matrix) -> Path:
    """A store whose memories have faded for two days. One in ten has attention waiting."""
    store, clock = context.folder(), ManualClock(time.time() - 2 * DAY)
    with Runtime.open(store, settings=NO_AUTO_SLEEP, clock=clock) as runtime:
        ids = runtime.deposit_many(texts, vectors)
        for first in range(0, len(ids) // 10, 10):
            runtime.signal_attention(dict.fromkeys(ids[first : first + 10], 0.5))
    return store


def copy(context: Context, store: Path) -> Path:
    """A copy of a store that nothing has open, which is on the disk before anything is timed."""
    folder = context.folder()
    shutil.copytree(store, folder, dirs_exist_ok=True)
    os.sync()
    return folder


@contextmanager
def opened_by(context: Context, store: Path, names: Sequence[str]) -> Iterator[list[Contender]]:
    """Contenders that each have a copy of the store open."""
    with context.start_all(names) as contenders:
        for contender in contenders:
            contender.do(open={"store": copy(context, store)})
        yield contenders
