"""Being a guest in someone's interpreter: threads, forks, exits, and no NumPy."""

import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cortexel
import pytest


def run(script, *arguments):
    command = [sys.executable, "-W", "ignore", "-c", script, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)


def test_many_threads_share_a_store(tmp_path):
    def work(number):
        id = runtime.deposit(f"note{number}")
        return runtime.query(f"note{number}")[0].id == id

    with cortexel.Runtime.open(tmp_path) as runtime, ThreadPoolExecutor(8) as pool:
        assert all(pool.map(work, range(200)))
    assert len(cortexel.Runtime.open(tmp_path)) == 200


def test_a_call_that_waits_leaves_the_gil_to_others(tmp_path):
    hold = "import sqlite3, sys; db = sqlite3.connect(sys.argv[1]); db.execute('BEGIN IMMEDIATE'); print(flush=True); input()"
    with cortexel.Runtime.open(tmp_path) as runtime:
        command = [sys.executable, "-c", hold, tmp_path / "store.db"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
            holder.stdout.readline()
            writer = threading.Thread(target=runtime.deposit, args=["note"])
            writer.start()
            writer.join(0.3)
            # Only this thread can free the store, so getting here shows that it had the GIL.
            assert writer.is_alive()
            holder.communicate(b"\n")
        writer.join()
        assert len(runtime) == 1


def test_an_interpreter_exits_cleanly_with_a_runtime_at_work_and_without_numpy(tmp_path):
    script = """
import sys, threading
sys.modules["numpy"] = None
import cortexel
runtime = cortexel.Runtime.open(sys.argv[1])
runtime.deposit("kept", (1.0, 2.0), 0.5)
def ask():
    try:
        while runtime.query([1, 2]): pass
    except cortexel.Error: pass
threading.Thread(target=ask, daemon=True).start()
"""
    finished = run(script, tmp_path)
    assert (finished.returncode, finished.stderr) == (0, "")
    assert "kept" in (tmp_path / "stage/cortex_protected.usda").read_text()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_forked_child_gets_a_clear_error_and_harms_nothing(tmp_path):
    script = """
import cortexel, os, sys
runtime = cortexel.Runtime.open(sys.argv[1])
runtime.deposit("before")
if os.fork() == 0:
    for call in (lambda: runtime.deposit("child"), lambda: cortexel.Runtime.open(sys.argv[1])):
        try: call()
        except cortexel.Error as error: print("fork" in str(error))
    print(len(cortexel.Runtime.in_memory()))
    sys.exit()
os.wait()
runtime.deposit("after")
os._exit(0)
"""
    assert run(script, tmp_path).stdout.split() == ["True", "True", "0"]
    assert [it.payload for it in cortexel.Runtime.open(tmp_path).memories()] == ["before", "after"]


def test_the_wheel_installs_the_command(tmp_path):
    command = [Path(sys.executable).with_name("cortexel"), "--store", tmp_path, "--json"]
    added = json.loads(subprocess.check_output([*command, "remember", "from the command"]))
    assert cortexel.Runtime.open(tmp_path).get(added["id"]).payload == "from the command"
    assert subprocess.run([*command, "forget"], capture_output=True, check=False).returncode == 2
