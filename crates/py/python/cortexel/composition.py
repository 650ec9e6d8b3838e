"""Facts that several sources assert, resolved in USD's order of strength."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, cast

from cortexel import _native
from cortexel._convert import to_json
from cortexel.errors import checked


class Composing:
    """The part of `Runtime` that concerns facts."""

    _native: _native.Runtime

    @checked
    def state_facts(self, statements: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
        """Assert and retract in order, all or none, and return the facts concerned."""
        text = _native.Composer(self._native).state(to_json([dict(it) for it in statements]))
        return cast("list[dict[str, Any]]", json.loads(text))

    def set_fact(
        self,
        subject: str,
        key: str,
        value: str | float | bool | Sequence[str] | Sequence[float] | None,
        *,
        source: str,
        arc: str = "local",
        source_type: str = "person",
        scope: str | None = None,
    ) -> dict[str, Any]:
        """Assert a value, and return the resolved fact. `None` blocks the weaker opinions."""
        named = {"subject": subject, "key": key, "source": source, "arc": arc, "scope": scope}
        said = {"value": value, "block": value is None, "source_type": source_type}
        return self.state_facts([named | said])[0]

    def retract_fact(
        self,
        subject: str,
        key: str,
        *,
        source: str,
        arc: str | None = None,
        scope: str | None = None,
    ) -> dict[str, Any] | None:
        """Take back a source's opinion, in one arc or all, and return what is left of the fact."""
        named = {"subject": subject, "key": key, "source": source, "arc": arc, "scope": scope}
        return next(iter(self.state_facts([{**named, "retract": True}])), None)

    @checked
    def facts(
        self,
        subject: str | None = None,
        key: str | None = None,
        *,
        scope: str | None = None,
        conflicts: bool = False,
    ) -> list[dict[str, Any]]:
        """Resolved facts with their provenance; with `conflicts`, only those in dispute."""
        query = to_json({"subject": subject, "key": key, "scope": scope, "conflicts": conflicts})
        return cast("list[dict[str, Any]]", json.loads(_native.Composer(self._native).facts(query)))

    @checked
    def fact_proof(self, subject: str, key: str, *, scope: str | None = None) -> dict[str, Any]:
        """A proof that a fact's winning opinion is under the present Merkle root."""
        text = _native.Composer(self._native).proof(subject, key, scope)
        return cast("dict[str, Any]", json.loads(text))

    @checked
    def check_fact_proof(self, proof: Mapping[str, Any], root: str) -> bool:
        """Whether a proof, from this world or another, leads to a root that you trust."""
        return _native.Composer.check(to_json(dict(proof)), root)
