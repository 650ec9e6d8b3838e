"""What sleep passes and observations return."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class SleepReport:
    """Exactly what a sleep pass moved. The lists hold ids, in deposit order."""

    time: float
    attention_updated: int
    pruned: list[str]
    staged: list[str]
    revived: list[str]
    merged: list[dict[str, str]]
    """Each repeat's `id`, and the memory that it was merged `into`."""


@dataclass(frozen=True)
class Outlook:
    """The likeliest state some exchanges ahead, and the chance of RED at any until then."""

    momentum: str
    burnout: str
    energy: str
    burst: str
    red_risk: float


@dataclass(frozen=True)
class State:
    """A person's estimated state after one exchange. Levels are lower-case names.

    `signals` holds the values that were used, given or measured, and `changes` says what moved
    and why. `forecast` has an `Outlook` under 1 and 5 from the third exchange on. The states are
    estimates from activity, not a diagnosis.
    """

    id: str
    session: str | None
    index: int
    time: float
    kind: str
    estimated: bool
    momentum: str
    burnout: str
    energy: str
    burst: str
    context: str
    trend: str
    load: float
    frustration: float
    gain: float
    expert: str
    task_kinds: list[str]
    requires_coding: bool
    latency: str
    budget: str
    signals: dict[str, Any]
    changes: list[dict[str, Any]]
    forecast: dict[int, Outlook]

    @classmethod
    def _of(cls, fields: dict[str, Any]) -> "State":
        forecast = {int(ahead): Outlook(**it) for ahead, it in fields.pop("forecast").items()}
        return cls(**fields, forecast=forecast)
