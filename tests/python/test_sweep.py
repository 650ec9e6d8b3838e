"""Sweeps and diffs, locally and on executors."""

import csv
import dataclasses
import io
import multiprocessing
import os
import pickle
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import cortexel
import pytest
from distributed import Client, LocalCluster

HALF_LIFE = "memory.half_life_seconds"
GRID = {HALF_LIFE: [3600, 7200, 86400], "memory.on_prune": ["archive", "delete"]}
SCENE = """Scene(start: "2026-03-09", script: [
    Remember(text: "The fog cache is on the farm"), Remember(text: "Use ACEScg", floor: 0.9),
    Sessions(count: 3, exchanges: 8, every: "1m"), Wait("5h"), Sleep,
])"""


@pytest.fixture(autouse=True)
def folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    Path("day.ron").write_text(SCENE)
    Path("mine.ron").write_text('{"memory.prune_below": 0.2}')


def check_executor(executor: Executor) -> None:
    local = cortexel.sweep("day.ron", GRID, preset="mine.ron")
    assert [row.archived for row in local] == [1, 0, 1, 0, 0, 0]
    for chunksize in (None, 4):
        options: dict[str, Any] = {"executor": executor, "chunksize": chunksize}
        assert cortexel.sweep("day.ron", GRID, preset="mine.ron", **options) == local
    with pytest.raises(cortexel.InvalidInputError, match="protected_quota=0"):
        cortexel.sweep("day.ron", {"memory.protected_quota": [1, 0]}, executor=executor)


def test_rows_are_those_of_plain_runs_in_the_grids_order() -> None:
    rows = cortexel.sweep(Path("day.ron"), GRID)
    points = [(row.settings[HALF_LIFE], row.settings["memory.on_prune"]) for row in rows]
    assert points == [(a, b) for a in (3600, 7200, 86400) for b in ("archive", "delete")]
    for row in rows:
        with cortexel.Runtime.in_memory(settings=row.settings) as runtime:
            plain = runtime.run("day.ron")
        assert row.state_hash == plain["state_hash"]
        assert row.green + row.yellow + row.orange + row.red == plain["exchanges"] == 24
    assert pickle.loads(pickle.dumps(rows)) == rows


def test_threads() -> None:
    with ThreadPoolExecutor(2) as executor:
        check_executor(executor)


def test_processes_in_another_folder() -> None:
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(2, context, initializer=os.chdir, initargs=("..",)) as executor:
        check_executor(executor)


def test_a_dask_cluster_of_two_processes_in_another_folder() -> None:
    # Without the last option, the scheduler's HTTP server takes a fixed port on every interface.
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        ) as cluster,
        Client(cluster) as client,
    ):
        assert len(set(client.run(os.getpid).values()) - {os.getpid()}) == 2
        client.run(os.chdir, "..")
        check_executor(client.get_executor())
        # Dask must not answer from an earlier task once the file has changed.
        Path("day.ron").write_text(SCENE.replace("5h", "1h"))
        again = cortexel.sweep("day.ron", GRID, preset="mine.ron", executor=client.get_executor())
        assert [row.archived for row in again] == [0] * 6


@pytest.mark.parametrize(
    ("grid", "reason"),
    [
        ({}, "empty"),
        ({HALF_LIFE: []}, "empty"),
        ({"half_life": [1]}, HALF_LIFE),
        ({HALF_LIFE: [60, -1]}, "between"),
        ({HALF_LIFE: range(1, 10**12)}, "10000"),
    ],
)
def test_a_bad_grid_reaches_no_worker(grid: dict[str, Any], reason: str) -> None:
    with pytest.raises(cortexel.InvalidInputError, match=reason):
        # This executor fails if it is used.
        cortexel.sweep("day.ron", grid, executor=Executor())


def test_text_stays_text_in_the_csv_and_the_plot() -> None:
    rows = cortexel.sweep("day.ron", {HALF_LIFE: [3600, 86400], "embedder": "hash"})
    text = '=1+1,"<b>'
    odd = [dataclasses.replace(it, settings={**it.settings, "embedder": text}) for it in rows]
    rows = dataclasses.replace(rows, rows=odd)
    assert rows.to_csv("a.csv") == Path("a.csv").read_text()
    first = next(csv.DictReader(io.StringIO(rows.to_csv())))
    assert (first["embedder"], float(first["mean_utility"])) == ("'" + text, rows[0].mean_utility)
    rows.plot("a.svg")
    assert f"embedder = {text}" in ElementTree.parse("a.svg").getroot().itertext()


def test_diff() -> None:
    assert cortexel.diff("day.ron", "day.ron")["same"]
    found = cortexel.diff("day.ron", settings_b={HALF_LIFE: 3600})
    assert found["parting"]["input"][0]["kind"] == "memory.sleep/1"
    assert found["ends"]["memory.state"]["items"][0]["label"] == "The fog cache is on the farm"
