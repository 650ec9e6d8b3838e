"""The benchmark scenes, which the command runs in memory. Each has a seed of its own."""

from collections.abc import Iterator
from statistics import median

from harness.context import Context
from harness.paths import ROOT
from harness.processes import require
from harness.results import Figure, Row, duration, rounded

SCENES = (["memories_1k"], ["sessions_10k", "trajectories_10k"], ["memories_100k"])
# Per second.
RATE_TARGETS = {("sessions_10k", "exchanges"): 200_000}
# Seconds of CPU for the whole command, with forecasts on and every invariant checked.
CPU_TARGETS = {"trajectories_10k": 2.0}


def play(context: Context, name: str) -> Iterator[Figure]:
    """The whole run, and the rate of each generator. A broken invariant fails the suite."""
    most, scene = CPU_TARGETS.get(name), ROOT / "scenes" / f"bench_{name}.ron"
    options = ["--timings", "--check"] if most else ["--timings"]
    runs = [context.cortexel("run", scene, *options) for _ in range(context.rounds(3))]
    require(len({it.report["state_hash"] for it in runs}) == 1, f"{name} gave different worlds")
    seconds, cpu = median(it.seconds for it in runs), median(it.cpu_seconds for it in runs)
    measured = (
        f"{duration(seconds)}, {duration(cpu)} of CPU, {max(it.peak_mb for it in runs):,.0f} MB"
    )
    target = (f"under {duration(most)} of CPU", cpu < most) if most else ("", True)
    yield Figure(f"`{name}`, the whole run", measured, *target)
    for timings in zip(*(it.report["timings"] for it in runs), strict=True):
        what, count = timings[0]["what"], timings[0]["count"]
        rate, least = (
            count / median(it["seconds"] for it in timings),
            RATE_TARGETS.get((name, what)),
        )
        measured = f"{rounded(rate)} a second, {duration(1 / rate)} each"
        target = (f"at least {least:,}", rate >= least) if least else ("", True)
        yield Figure(f"`{name}`, {count:,} {what}", measured, *target)


def run(context: Context) -> Iterator[Row]:
    for names in context.pick(*SCENES):
        for name in names:
            yield from play(context, name)
