"""The models among which a turn is routed."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import Any

from cortexel import _convert, _native
from cortexel._convert import to_json
from cortexel.errors import checked


def _given(**values: object) -> dict[str, object]:
    return {name: value for name, value in values.items() if value is not None}


class Delegating:
    """The part of `Runtime` that concerns delegates."""

    _native: _native.Runtime

    @checked
    def add_delegate(
        self,
        name: str,
        model: str,
        *,
        protocol: str = "anthropic",
        base_url: str | None = None,
        key_variable: str | None = None,
        tasks: Iterable[str] | None = None,
        codes: bool = True,
        latency: str = "interactive",
        context_tokens: int | None = None,
        max_tokens: int | None = None,
        compression: float = 1.0,
        prices: Mapping[str, float] | None = None,
    ) -> None:
        """Register a model, in place of any delegate of that name.

        `key_variable` names the environment variable with the key, which is never stored. `prices`
        are for a million tokens of `input`, `output`, `cache_read` and `cache_write`.
        """
        settings = _given(
            protocol=protocol,
            base_url=base_url,
            key_variable=key_variable,
            context_tokens=context_tokens,
            max_tokens=max_tokens,
            price=None if prices is None else dict(prices),
        )
        delegate = _given(
            model={"name": model, **settings},
            tasks=None if tasks is None else _convert.texts(tasks),
            codes=codes,
            latency=latency,
            compression=compression,
        )
        _native.Delegates(self._native).add(to_json({"name": name, **delegate}))

    @checked
    def delegates(self) -> list[dict[str, Any]]:
        """List the delegates by priority, with which would be `picked` now and `why`."""
        standings: list[dict[str, Any]] = json.loads(_native.Delegates(self._native).list())
        return standings

    @checked
    def remove_delegate(self, name: str) -> None:
        """Take a delegate out of the registry. The record of its work stays."""
        _native.Delegates(self._native).remove(name)

    @checked
    def confirm_delegate(self, name: str) -> str:
        """Allow requests to the address of a delegate that came from elsewhere, and return it."""
        return _native.Delegates(self._native).confirm(name)
