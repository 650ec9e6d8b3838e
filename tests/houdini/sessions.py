"""What the tests of a whole session share."""

import os
import subprocess
import sys
import time

import hou
from cortexel import Runtime
from cortexel import houdini as plugin

GEO = ("houdini_create_node", {"parent": "/obj", "type": "geo", "name": "crate"})
RIM = "The hero's rim light stays at 5600 K"
KEY = "plain-words-that-unlock"


def set_job(folder):
    folder.mkdir(exist_ok=True)
    hou.putenv("JOB", str(folder))


def configure(store=None, **model):
    with Runtime.open(store or os.environ["CORTEXEL_STORE"]) as runtime:
        runtime.configure({f"model.{name}": value for name, value in model.items()})


def talking_to(model):
    configure(base_url=model.url, key_variable="none")
    return plugin.start()


def idle_until(is_so):
    end = time.monotonic() + 30
    while not is_so():
        assert time.monotonic() < end
        hou._control.turn_the_event_loop()
        time.sleep(0.002)


def texts(session):
    return [it.payload for it in session.runtime.memories(tags=["ours"])]


def restart():
    plugin.stop()
    return plugin.start()


def command(*arguments):
    whole = [sys.executable, "-m", "cortexel", *map(str, arguments)]
    return subprocess.run(whole, capture_output=True, text=True, check=True)
