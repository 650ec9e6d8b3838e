"""Where the benchmarks keep things."""

from pathlib import Path

BENCHES = Path(__file__).resolve().parent.parent
ROOT = BENCHES.parent
DATA = ROOT / "target" / "bench-data"
