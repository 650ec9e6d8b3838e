"""The audit, the ledger and health, from Python and from the command."""

from __future__ import annotations

import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

import cortexel
import pytest


def audit(store: Path) -> tuple[int, dict[str, Any]]:
    command = [sys.executable, "-m", "cortexel", "audit", str(store), "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return done.returncode, json.loads(done.stdout)


@pytest.fixture
def store(tmp_path: Path) -> Path:
    with cortexel.Runtime.open(tmp_path / "store") as rt:
        rt.register_tool(
            "nudge", lambda _: {"moved": 1}, description="Nudge a light.", gate="inform"
        )
        rt.ledger_add("Undo is flat", verified_by="hython", holds=True, probe=["undo.py"])
        for _ in range(3):
            rt.call("nudge", {})
    return tmp_path / "store"


def test_the_ledger_audit_and_health(store: Path) -> None:
    with cortexel.Runtime.open(store) as rt:
        [item] = rt.ledger()
        assert (item["entry"]["holds"], item["entry"]["probe"]) == (True, ["undo.py"])
        with pytest.raises(cortexel.InvalidInputError, match="verified_by"):
            rt.ledger_add("Hearsay", verified_by="")
        found = rt.audit(limit=1)
        assert (found["sound"], found["matching"], found["records"][0]["index"]) == (True, 3, 2)
        rt.ledger_remove(item["id"])
        assert rt.ledger() == []
        assert rt.audit(expect=found["ledger_chain"]["head"])["sound"]
        assert not rt.audit(expect="0" * 64)["sound"]
        assert rt.health()["overall"]["success_rate"] == 1


def test_an_audit_changes_nothing(store: Path) -> None:
    before = (store / "store.db").read_bytes()
    assert audit(store)[0] == 0
    assert (store / "store.db").read_bytes() == before


@pytest.mark.parametrize(
    "edit",
    [
        "UPDATE journal SET body = replace(body, 'nudge', 'other')",
        "UPDATE journal SET time = time - 1 WHERE kind LIKE 'agent.end_call%'",
        "DELETE FROM journal WHERE seq = (SELECT max(seq) - 1 FROM journal)",
        "DELETE FROM content WHERE instr(words, CAST('Undo is flat' AS BLOB))",
        "UPDATE content SET words = CAST(replace(words, 'flat', 'deep') AS BLOB)",
        "UPDATE snapshot SET data = substr(data, 2) WHERE name = 'provenance/1'",
        "DELETE FROM snapshot WHERE name = 'provenance/1'",
    ],
)
def test_an_edited_row_shows(store: Path, edit: str) -> None:
    if "snapshot" in edit:
        with cortexel.Runtime.open(store) as rt:
            rt.compact()
    with closing(sqlite3.connect(store / "store.db")) as database, database:
        assert database.execute(edit).rowcount > 0
    status, found = audit(store)
    assert (status, found["sound"]) == (1, False)


def test_a_long_number_keeps_its_digits(tmp_path: Path) -> None:
    entry = {"verified_by": "hython", "extra": {"seed": 10**30 + 1}}
    (tmp_path / "entry.json").write_text(json.dumps(entry))
    command = ["import", str(tmp_path / "entry.json"), "--store", str(tmp_path / "store")]
    subprocess.run([sys.executable, "-m", "cortexel", *command], capture_output=True, check=True)
    assert audit(tmp_path / "store")[1]["ledger"][0]["entry"] == entry
