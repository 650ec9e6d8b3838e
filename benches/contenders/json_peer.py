"""Python doing nothing with a transcript but parse it."""

import json
import time
from pathlib import Path

from harness.processes import MB
from harness.timing import Lap

from contenders import Closable


class Loads(Closable):
    """Only `json.loads` is timed: reading, decoding and splitting are not."""

    def replay(self, folder: str) -> Lap:
        total = 0.0
        for path in sorted(Path(folder).iterdir()):
            with path.open(encoding="utf-8") as file:
                while lines := file.readlines(MB):
                    began = time.perf_counter()
                    for line in lines:
                        json.loads(line)
                    total += time.perf_counter() - began
        return Lap(total)
