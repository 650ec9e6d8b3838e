"""Training and forecasting beside XGBoost, by the number of sessions.

Our memory includes the world that made the rows. XGBoost is given the same rows and options, and
scores both models on held-out sessions. A whole forecast is all ten heads for one row, from the
same files on both sides.
"""

from collections.abc import Iterator
from statistics import median
from typing import Any

from contenders import CLI, PYTHON, RUST, XGBOOST
from harness.context import Context, require_agreement
from harness.machine import CORES
from harness.processes import MB, run_program
from harness.racing import Laps, in_turns, timings
from harness.results import Figure, Row, Timing, beside, duration, short, speed_up

SESSIONS = (100, 1_000, 10_000)
MOST_LOSS = 1.01


def beside_xgboost(context: Context, sessions: int, threads: int) -> Iterator[Row]:
    """Both sides have this many threads."""
    folder, size, theirs = context.folder(), short(sessions), Laps(XGBOOST)
    command = ["env", f"RAYON_NUM_THREADS={threads}"]
    reports: list[dict[str, Any]] = []
    with context.start(XGBOOST) as peer:
        peer.take([])
        for _ in range(context.rounds(3 if sessions < SESSIONS[-1] else 2)):
            run = run_program([*command, *context.rust("forecast", folder, sessions, context.seed)])
            reports.append(run.report)
            theirs.add(peer.do(open={"folder": folder, "ours": run.report}, train=threads))
        predicting = median(peer.each("predict", [{}] * 3).seconds)
    keys = ("train", "peak_bytes", "predict", "first_use", "exchange_with", "exchange_without")
    ours = {key: median(it[key] for it in reports) for key in keys}
    case = f"Boosting, on {'one thread' if threads == 1 else 'every core'}"
    pair = (
        Timing(case, size, RUST, ours["train"], ours["peak_bytes"] / MB),
        theirs.timing(case, size),
    )
    yield from pair
    if sessions == SESSIONS[-1]:
        yield beside(*pair, 1)
    if threads > 1 or sessions != context.largest(*SESSIONS):
        return
    count, our_loss, their_loss = theirs.results[-1]
    yield Figure(
        f"Held-out log loss, after {count:,} rows",
        f"{our_loss:.4f} against XGBoost's {their_loss:.4f}",
        f"at most {MOST_LOSS - 1:.0%} more",
        our_loss <= MOST_LOSS * their_loss,
    )
    case = "A whole forecast, beside ten calls of `inplace_predict`"
    yield speed_up(case, ours["predict"], predicting, 20)
    yield Figure("Reading the built-in model", duration(ours["first_use"]))
    with_it, without = duration(ours["exchange_with"]), duration(ours["exchange_without"])
    case = f"An exchange in the bare engine, with {size} sessions at once"
    yield Figure(case, f"{with_it}, or {without} with no forecast")


def whole_training(context: Context, sessions: int) -> Iterator[Row]:
    """What `forecast train` does: play a scene, train on a sample of it, and score two models."""
    scene = context.folder() / "sessions.ron"
    head = f'name: "Sessions", start: "2026-03-02T08:00:00Z", seed: {context.seed}'
    scene.write_text(f"Scene({head}, script: [Trajectories(count: {sessions})])")
    rounds = context.rounds(3 if sessions < SESSIONS[-1] else 1)
    laps = in_turns((RUST, PYTHON, CLI), rounds, lambda name: context.afresh(name, train=scene))
    require_agreement(laps, "the number of sessions trained on")
    yield from timings(laps, "Playing, training and scoring", short(sessions)).values()


def run(context: Context) -> Iterator[Row]:
    for sessions in context.pick(*SESSIONS):
        for threads in sorted({1, CORES}):
            yield from beside_xgboost(context, sessions, threads)
        yield from whole_training(context, sessions)
