"""Runs one contender for `run.py`, so that its memory and its threads are its own.

Each line of input is a JSON list of steps, such as `[{"search": "fog"}, {"sleep": {}}]`. A step
names a method, and gives its argument or an object of arguments. The answer is a line with a list
of laps, each `[seconds, result]`. The Rust bench speaks the same way.
"""

import json
import sys
from contextlib import closing
from importlib import import_module

from contenders import CLASSES


def main(name: str, *arguments: str) -> None:
    """Serve until the input ends."""
    module, class_name = CLASSES[name].split(".")
    kind = getattr(import_module(f"contenders.{module}"), class_name)
    with closing(kind(*arguments)) as contender:
        for line in sys.stdin:
            laps = []
            for step in json.loads(line):
                ((method, given),) = step.items()
                take = getattr(contender, method)
                laps.append(take(**given) if isinstance(given, dict) else take(given))
            print(json.dumps(laps), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
