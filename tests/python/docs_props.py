"""What each page takes its reader to have: files, a store with a past, and programs that run."""

from __future__ import annotations

import json
import os
import shutil
import time
import zipfile
from collections.abc import Callable
from datetime import datetime, timezone
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import cortexel
import pytest
from docs_pages import ROOT
from docs_reader import Reader

DAY = 86_400
PROMPTS = [
    "Warm the key light on the hero a little",
    "Now soften the rim light too",
    "ugh, the render is STILL broken",
    "Cache the fog for the alley shot",
    "Thanks, the fog cache looks right",
]


def _date(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, timezone.utc).isoformat()


def _lines(*records: object) -> str:
    return "".join(json.dumps(it) + "\n" for it in records)


def scenes(reader: Reader) -> None:
    shutil.copytree(ROOT / "scenes", reader.path("scenes"))


def transcripts(reader: Reader, sessions: int = 1, prompts: int = 5) -> None:
    start = time.time() - (sessions + 1) * DAY
    for day in range(sessions):
        lines = [
            {
                "type": "user",
                "uuid": f"line-{day:08}-{turn:08}",
                "sessionId": f"day-{day}",
                "cwd": "/shows/alley",
                "timestamp": _date(start + day * DAY + turn * 60),
                "message": {"role": "user", "content": PROMPTS[turn % len(PROMPTS)]},
            }
            for turn in range(prompts)
        ]
        reader.write(f"~/.claude/projects/alley/day-{day}.jsonl", _lines(*lines))

    codex = [
        ("session_meta", {"id": "thread", "cwd": "/shows/alley"}),
        ("event_msg", {"type": "user_message", "message": "Bake the crate's textures"}),
    ]
    lines = [{"timestamp": _date(start), "type": kind, "payload": it} for kind, it in codex]
    reader.write("~/.codex/sessions/rollout.jsonl", _lines(*lines))

    span = {
        "traceId": "ab" * 16,
        "spanId": "cd" * 8,
        "name": "execute_tool render",
        "startTimeUnixNano": str(int(start) * 10**9),
        "endTimeUnixNano": str(int(start + 2) * 10**9),
        "attributes": [{"key": "gen_ai.operation.name", "value": {"stringValue": "execute_tool"}}],
    }
    reader.write("traces.json", _lines({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}))


def weeks_of_transcripts(reader: Reader) -> None:
    transcripts(reader, sessions=12, prompts=30)


def memories(reader: Reader) -> None:
    reader.runtime().deposit("The fog cache is on the farm")


def a_model(reader: Reader) -> None:
    reader.runtime().configure({"model.base_url": reader.model_url, "model.key_variable": "none"})
    reader.write("prompts.txt", "\n".join(PROMPTS[:2]))


def minilm(reader: Reader) -> None:
    """Installed already, so that a pull only checks it."""
    installed = Path(os.environ.get("CORTEXEL_MODELS", ROOT / "target/models"))
    weights = next(installed.glob("*.weights"), None)
    if weights is None:
        pytest.skip("needs `cortexel model pull minilm`")
    reader.path(f"~/.local/share/cortexel/models/{weights.name}").symlink_to(weights.resolve())


def houdini(reader: Reader) -> None:
    reader.path("~/houdini21.0").mkdir()
    reader.path("~/shows/harbour").mkdir()
    reader.python = "hython"


def a_wheel(reader: Reader) -> None:
    package = Path(cortexel.__file__).parent
    with zipfile.ZipFile(reader.path("cortexel-0.1.0.whl"), "w") as wheel:
        for file in [*package.rglob("*.py"), Path(cortexel._native.__file__)]:
            wheel.write(file, file.relative_to(package.parent))


def audited_calls(reader: Reader) -> None:
    rt = reader.runtime()
    rt.register_tool("render", lambda _: "done", gate="inform")
    for _ in range(13):
        rt.call("render")
    rt.export(reader.path("shot.usda"), personal=True)
    reader.variables["NOTED_HEAD"] = rt.audit()["chain"]["head"]
    reader.stand_ins["3fa2c1"] = lambda: rt.ledger()[0]["id"][:6]


def facts(reader: Reader) -> None:
    fact = {"subject": "sh050", "key": "fps", "value": 24, "source": "editorial"}
    reader.write("facts.jsonl", _lines(fact))
    reader.stand_ins["ROOT"] = lambda: json.loads(reader.path("proof.json").read_text())["root"]


def a_table_of_features(reader: Reader) -> None:
    reader.shell("cortexel forecast table --generated 20 > table.json")


def frames(reader: Reader) -> None:
    import numpy
    import OpenEXR

    grey = numpy.full((16, 16, 3), 0.2, "f")
    for name in [*(f"shot.{it}" for it in range(1001, 1100, 2)), "render/a.1", "render/a.2"]:
        layers = {"RGB": grey, **{f"albedo.{it}": grey[..., 0].copy() for it in "RGB"}}
        OpenEXR.File({"type": OpenEXR.scanlineimage}, layers).write(str(reader.path(f"{name}.exr")))


def other_stores(reader: Reader) -> None:
    for name, place in [
        ("synapse_store", "~/shows/harbour/.synapse"),
        ("moneta_store", "~/moneta"),
    ]:
        shutil.copytree(ROOT / "tests/data/imports" / name, reader.path(place))
    with cortexel.Runtime.in_memory() as mira:
        mira.deposit("The harbour's water is a cached ocean")
        mira.export(reader.path("mira.usda"))


def cross_evenings(reader: Reader) -> None:
    """Ten days with a pattern in them, in the page's time zone."""
    start = (time.time() // DAY - 12) * DAY + 8 * 3600
    clock = cortexel.ManualClock(start)
    with cortexel.Runtime.open(reader.store, clock=clock) as past:
        for day in range(10):
            for hour, frustration in [(9, 0.1), (19, 0.5 + day % 3 / 20)]:
                clock.set(start + day * DAY + hour * 3600)
                past.observe(f"day {day}", frustration=frustration)
    rt = reader.runtime()
    reader.stand_ins["3f2a9c1e"] = lambda: rt.inquiries()["inquiries"][0]["id"][:8]


def answers(reader: Reader) -> None:
    def filled_in() -> Path:
        form = reader.path("answers.txt").read_text()
        return reader.write("answers.txt", form.replace("\npressure:", "\npressure: 2"))

    reader.stand_ins["intake answers.txt"] = lambda: f"intake {filled_in().name}"


def a_health_export(reader: Reader) -> None:
    now = time.strftime("%Y-%m-%d %H:%M:%S +0000", time.gmtime())
    record = (
        '<Record type="HKQuantityTypeIdentifierHeartRate" unit="count/min" value="72" '
        f'startDate="{now}" endDate="{now}"/>'
    )
    with zipfile.ZipFile(reader.path("export.zip"), "w") as export:
        export.writestr("apple_health_export/export.xml", f"<HealthData>{record}</HealthData>")


def an_inspector(reader: Reader) -> None:
    address = urlsplit(reader.runtime().inspect().url)
    reader.variables |= {"PORT": str(address.port), "TOKEN": parse_qs(address.query)["token"][0]}


def a_private_cluster(reader: Reader) -> None:
    """Dask's scheduler would otherwise take a fixed port on every interface."""
    options = 'host="127.0.0.1", dashboard_address="127.0.0.1:0"'
    reader.stand_ins["n_workers=2"] = lambda: f"n_workers=2, {options}"


def waiting_calls(reader: Reader) -> None:
    rt = reader.runtime()
    rt.register_tool("render", lambda _: "done")
    for session in ("morning", "evening"):
        rt.submit_call("render", session=session)
    reader.stand_ins["3fa9c1"] = lambda: rt.approvals()[0].call[:6]


def safeguards(reader: Reader) -> None:
    rt = reader.runtime()
    reader.stand_ins["3fa9c1"] = lambda: rt.safeguards()[0]["id"][:6]


PROPS: dict[str, list[Callable[[Reader], None]]] = {
    "README": [transcripts, a_model, houdini],
    "agents": [transcripts],
    "audit": [audited_calls],
    "composition": [facts],
    "embedding": [minilm],
    "forecast": [weeks_of_transcripts],
    "forecast-model": [a_table_of_features],
    "houdini": [houdini, a_wheel],
    "houdini-perception": [houdini],
    "houdini-rendering": [frames],
    "importing": [other_stores],
    "inquiry": [cross_evenings],
    "inspector": [memories, transcripts],
    "memory": [memories, minilm],
    "person": [answers, a_health_export],
    "profiling": [an_inspector],
    "replay": [transcripts],
    "sweep": [a_private_cluster],
    "tools": [waiting_calls],
    "turns": [a_model],
    "usd": [memories],
    "verification": [safeguards],
}
