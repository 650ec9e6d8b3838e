"""The intake, recalibration and biometric samples, from Python and from the command."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import time
import zipfile
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

import cortexel
import pytest

ON = {"profile.biometrics": True}
COMMAND = [sys.executable, "-m", "cortexel", "--json"]


def command(store: Path, *arguments: object) -> Any:
    line = [*COMMAND, "--store", str(store), *map(str, arguments)]
    return json.loads(subprocess.run(line, capture_output=True, check=False).stdout)


def all_bytes(folder: Path) -> bytes:
    files = (it for it in folder.rglob("*") if it.is_file())
    return b"".join(it.read_bytes() for it in files if it.name != "biometrics.json")


def pulse(value: float = 151.8125, age: float = 5, **other: Any) -> dict[str, Any]:
    sample = {"type": "heart_rate", "value": value, "unit": "bpm", "sampled_at": time.time() - age}
    return {**sample, **other}


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a pty")
def test_the_interview_asks_again_skips_and_keeps_no_words(tmp_path: Path) -> None:
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"1\n\npurple\nshort bursts, says Zanzibar\nI get scattered\ndone\n")
    line = [*COMMAND, "--store", str(tmp_path), "intake"]
    done = subprocess.run(line, stdin=terminal, capture_output=True, timeout=60, check=True)
    os.close(keyboard)
    os.close(terminal)
    assert b"focus: answer from 1" in done.stderr
    traits = {"associativity": 0, "detail": None, "attention": 1, "stress": 0}
    assert json.loads(done.stdout)["traits"] == traits
    assert b"zanzibar" not in all_bytes(tmp_path).lower()


def test_a_file_of_answers_is_taken_whole_or_not_at_all(tmp_path: Path) -> None:
    answers = tmp_path / "answers.txt"
    with cortexel.Runtime.in_memory() as rt:
        answers.write_bytes("\ufeff# mine\r\nPressure: 5\r\n\r\nfocus = 9\r\n".encode())
        with pytest.raises(cortexel.InvalidInputError, match=r"answers.txt:4: focus"):
            rt.intake(answers)
        assert not rt.profile()["intake_complete"]
        answers.write_text('{"pressure": 5, "focus": null}')
        assert rt.intake(answers)["depleting_load"] == 1


def test_the_layers_are_personal_and_survive_replay_and_usd(tmp_path: Path) -> None:
    store = tmp_path / "store"
    with cortexel.Runtime.open(store) as rt:
        rt.intake({"thinking": 5})
        profile = rt.intake({"pressure": 1, "noticing": 1})
        state_hash = rt.state_hash()
    assert command(store, "intake", "--show") == profile
    assert command(tmp_path / "again", "replay", store)["state_hash"] == state_hash
    command(store, "export", tmp_path / "shared.usda")
    command(store, "export", tmp_path / "mine.usda", "--personal")
    for name in (b"UserProfile", b"InitialAnchorAnnotations", b"CoachingContext"):
        assert name in (tmp_path / "mine.layers/personal.usda").read_bytes()
    assert b"CortexelIntake" in all_bytes(tmp_path / "mine.layers")
    shared = (tmp_path / "shared.usda").read_bytes() + all_bytes(tmp_path / "shared.layers")
    assert b"def CortexelIntake" not in shared
    assert b"def CortexelProfileLayer" not in shared
    command(tmp_path / "loaded", "run", tmp_path / "mine.usda")
    assert command(tmp_path / "loaded", "intake", "--show") == profile


def test_a_models_recalibration_can_be_undone_however_often_it_is_made(tmp_path: Path) -> None:
    with cortexel.Runtime.open(tmp_path) as rt:
        usual, profile = rt.profile(), rt.intake({"pressure": 1})
        for _ in range(2):
            result = rt.call("trigger_cognitive_recalibration", {})
        assert result.pop("user_id")
        assert result == {"status": "recalibrated", "intake_complete": False, "trust_score": 0}
        assert rt.profile() == {**usual, "can_restore": True}
    assert command(tmp_path, "intake", "--restore") == profile


def test_recalibration_resets_trust_and_keeps_boundaries() -> None:
    with cortexel.Runtime.in_memory() as rt:
        rt.claim("Which colour space do we deliver?", "ACEScg")
        rt.judge(rt.claims()[0]["id"], True)
        rt.set_boundary("sleep")
        boundaries = rt.inquiries()["boundaries"]
        assert (rt.trust()["score"], len(boundaries)) == (0.02, 1)
        rt.recalibrate()
        assert (rt.trust()["score"], rt.inquiries()["boundaries"]) == (0, boundaries)


def test_samples_are_off_until_asked_for() -> None:
    with cortexel.Runtime.in_memory() as rt, pytest.raises(cortexel.InvalidInputError, match="off"):
        rt.add_biometrics(pulse())


def test_another_process_feels_the_load_and_no_file_but_one_holds_it(tmp_path: Path) -> None:
    store, samples = tmp_path / "store", tmp_path / "watch.jsonl"
    samples.write_text(json.dumps(pulse(source={"device": "Zanzibar"})))
    with cortexel.Runtime.open(store, settings=ON) as rt:
        rt.register_tool("nudge", lambda _: {}, description="Nudge a light.", gate="approve")
        rt.allow("nudge", session="s")
        rt.call("nudge", {}, session="s")
        before = rt.state_hash(), rt.coach()
        assert command(store, "biometrics", samples)["depleted"]
        assert (rt.state_hash(), rt.coach()) == before

        held = rt.submit_call("nudge", {}, session="s")
        assert len(rt.approvals()) == 1
        rt.approve(held.id)
        held.result(timeout=30)
        state_hash = rt.state_hash()
        assert command(tmp_path / "again", "replay", store)["state_hash"] == state_hash
        assert "error" not in command(store, "export", tmp_path / "mine.usda", "--personal")
        assert "error" not in command(store, "backup", tmp_path / "backup")
        assert b"151.8125" in (store / "biometrics.json").read_bytes()

        assert command(store, "biometrics", "--erase") == {"erased": 1}
        rt.submit_call("nudge", {}, session="s").result(timeout=30)
    samples.unlink()
    assert [it.read_bytes() for it in tmp_path.rglob("biometrics.json")] == [b""]
    everything = all_bytes(tmp_path)
    for trace in (b"151.8125", b"heart_rate", b"Zanzibar", bytes.fromhex("0000000000fa6240")):
        assert trace not in everything


def test_only_fresh_samples_count_and_none_causes_red(tmp_path: Path) -> None:
    clock = cortexel.ManualClock(time.time())
    with cortexel.Runtime.open(tmp_path, settings=ON, clock=clock) as rt:
        taken = rt.add_biometrics([pulse(age=1900), pulse(age=-600)])
        assert (taken["stale"], taken["future"], taken["load"]) == (1, 1, None)
        sample = pulse(105, age=1700)
        taken = rt.add_biometrics([sample, sample])
        assert (taken["samples"], taken["load"], taken["depleted"]) == (1, 0.75, False)
        rt.intake({"pressure": 1})
        assert rt.body_load()["depleted"]
        clock.advance(200)
        assert rt.body_load()["load"] is None
        assert (tmp_path / "biometrics.json").read_bytes() == b""
        assert rt.add_biometrics(pulse(240))["load"] == 1
        assert rt.observe("s", "Carry on").burnout == "green"


@pytest.mark.parametrize(
    ("wrong", "field"),
    [
        ({"value": 900}, "value"),
        ({"value": "fast"}, "value"),
        ({"unit": "ms"}, "unit"),
        ({"type": "mood"}, "type"),
        ({"type": "body_temperature", "value": 37, "unit": "degF"}, "value"),
        ({"sampled_at": "03/09/2026"}, "sampled_at"),
        ({"confidence": 2}, "confidence"),
    ],
)
@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
def test_a_malformed_sample_names_its_place(
    tmp_path: Path, wrong: dict[str, Any], field: str, suffix: str
) -> None:
    rows = [pulse(confidence=1), {**pulse(confidence=1), **wrong}]
    lines = ["", *map(json.dumps, rows)]
    if suffix == "csv":
        lines = [",".join(rows[0]), *(",".join(map(str, it.values())) for it in rows)]
    lines.insert(2, "")
    path = tmp_path / f"watch.{suffix}"
    path.write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    with cortexel.Runtime.in_memory(settings=ON) as rt:
        with pytest.raises(cortexel.InvalidInputError, match=f"watch.{suffix}:4: {field}:"):
            rt.add_biometrics(path)
        assert rt.body_load()["samples"] == 0


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_table_is_read_as_a_spreadsheet_saves_it(
    tmp_path: Path, delimiter: str, encoding: str
) -> None:
    text = f"Type,Note,Value,Unit,Sampled At\nHeart Rate,x,70,BPM,{time.time()}\n,,,,"
    (tmp_path / "watch.csv").write_text(text.replace(",", delimiter), encoding)
    with cortexel.Runtime.in_memory(settings=ON) as rt:
        assert rt.add_biometrics(tmp_path / "watch.csv")["load"] == 0.5


def test_an_apple_health_export_is_read_plain_or_zipped(tmp_path: Path) -> None:
    def record(kind: str, unit: str, value: float, days: int = 0) -> str:
        end = datetime.now(timezone(timedelta(hours=-8))) - timedelta(days=days)
        return (
            f'<Record type="HKQuantityTypeIdentifier{kind}" sourceName="A &amp; B" unit="{unit}" '
            f'endDate="{end:%Y-%m-%d %H:%M:%S %z}" value="{value}"><MetadataEntry/></Record>'
        )

    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        "<!DOCTYPE HealthData [",
        "<!-- Note: it's > 1 --><!ELEMENT HealthData (Record*)>",
        "]>",
        '<HealthData locale="en_US">',
        record("HeartRate", "count/min", 70),
        record("HeartRateVariabilitySDNN", "ms", 25),
        record("OxygenSaturation", "%", 0.97),
        record("HeartRate", "count/min", 0, days=900),
        record("BodyMass", "lb", 150),
        "</HealthData>",
    ]
    export, archive = tmp_path / "export.xml", tmp_path / "export.zip"
    export.write_text("\n".join(lines))
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as zipped:
        zipped.writestr("apple_health_export/export_cda.xml", "<ClinicalDocument/>")
        zipped.write(export, "apple_health_export/export.xml")
    with cortexel.Runtime.in_memory(settings=ON) as rt:
        for path in (archive, export):
            taken = rt.add_biometrics(path)
            assert (taken["fresh"], taken["unused"], taken["load"]) == (2, 1, 0.8)
        for text, message in [
            ("\n".join(lines).replace('"ms"', '"kg"'), "export.xml:7: unit"),
            ("\n".join(lines[:-1]), "ends before"),
            ("<HealthData a='" + "a" * 2_000_000, "limit of 1 MiB"),
        ]:
            export.write_text(text)
            with pytest.raises(cortexel.InvalidInputError, match=message):
                rt.add_biometrics(export)
