"""The person's profile, and their biometric samples."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from typing import Any, cast

from cortexel import _native
from cortexel._convert import Path, to_json
from cortexel._native import Person
from cortexel.errors import checked


def _fields(text: str) -> dict[str, Any]:
    return cast("dict[str, Any]", json.loads(text))


class Calibrating:
    """The part of `Runtime` that fits it to one person."""

    _native: _native.Runtime

    @checked
    def profile(self) -> dict[str, Any]:
        """The profile: its `traits`, `thresholds`, `depleting_load`, `tone` and `layers`."""
        return _fields(Person(self._native).profile())

    @checked
    def intake(self, answers: Mapping[str, float | str | None] | Path) -> dict[str, Any]:
        """Set the profile from answers by question, each 1 to 5 or words, or from a file."""
        if isinstance(answers, (str, os.PathLike)):
            return _fields(Person(self._native).intake_file(answers))
        return _fields(Person(self._native).intake(to_json(dict(answers))))

    @checked
    def recalibrate(self) -> dict[str, Any]:
        """Put the profile aside, and set the trust score to 0. Boundaries stay."""
        return _fields(Person(self._native).recalibrate())

    @checked
    def restore_profile(self) -> dict[str, Any]:
        """Bring back the profile that the last intake or recalibration put aside."""
        return _fields(Person(self._native).restore())

    @checked
    def add_biometrics(
        self, samples: Mapping[str, Any] | Iterable[Mapping[str, Any]] | Path
    ) -> dict[str, Any]:
        """Take a sample, several, or a file of them. It needs the setting `profile.biometrics`."""
        if isinstance(samples, (str, os.PathLike)):
            return _fields(Person(self._native).add_file(samples))
        several = [samples] if isinstance(samples, Mapping) else list(samples)
        return _fields(Person(self._native).add_samples(to_json(several)))

    @checked
    def body_load(self) -> dict[str, Any]:
        """The `load` that the fresh `samples` give, and whether the person is `depleted` by it."""
        return _fields(Person(self._native).body_load())

    @checked
    def erase_biometrics(self) -> int:
        """Erase every sample, and return how many there were."""
        return Person(self._native).erase()
