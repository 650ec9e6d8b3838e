"""The audit, the ledger of verdicts, and agents' health."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any, cast

from cortexel import _native
from cortexel._convert import to_json
from cortexel._native import Auditor
from cortexel.errors import checked


class Auditing:
    """The part of `Runtime` that concerns the record of what agents did."""

    _native: _native.Runtime

    @property
    def _auditor(self) -> Auditor:
        return Auditor(self._native)

    @checked
    def audit(
        self,
        *,
        limit: int = 10,
        record: int | str | None = None,
        tool: str | None = None,
        agent: str | None = None,
        session: str | None = None,
        outcome: str | None = None,
        expect: str | Iterable[str] = (),
        check_store: bool = True,
    ) -> dict[str, Any]:
        """Check the records and the ledger for tampering, and list the newest that fit.

        The result's `sound` says whether all is well. `expect` takes heads noted earlier, and
        `check_store=False` leaves out the replay of the store's rows.
        """
        query = {
            "limit": limit,
            "record": None if record is None else str(record),
            "tool": tool,
            "agent": agent,
            "session": session,
            "outcome": outcome,
            "expect": [expect] if isinstance(expect, str) else list(expect),
            "check_store": check_store,
        }
        return cast("dict[str, Any]", json.loads(self._auditor.audit(to_json(query))))

    @checked
    def health(self) -> dict[str, Any]:
        """How well agents' recent calls went, with recommendations and their history."""
        return cast("dict[str, Any]", json.loads(self._auditor.health()))

    @checked
    def ledger(self) -> list[dict[str, Any]]:
        """The ledger, oldest first: each item's `id`, `deposited` and `entry`."""
        return cast("list[dict[str, Any]]", json.loads(self._auditor.ledger()))

    @checked
    def ledger_add(
        self, title: str, *, verified_by: str, kind: str = "Confirmation", **fields: Any
    ) -> str:
        """Add a verdict with any further JSON fields, and return its id. Twice is once."""
        entry = {"title": title, "verified_by": verified_by, "kind": kind, **fields}
        return self._auditor.add(to_json(entry))

    @checked
    def ledger_remove(self, entry: str) -> None:
        """Erase the words of the entry with this id. The audit keeps that it was removed."""
        self._auditor.remove(entry)
