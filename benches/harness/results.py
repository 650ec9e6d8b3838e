"""What a suite measures, and the file that keeps it."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

OURS = "Cortexel"


@dataclass(frozen=True)
class Timing:
    """One contender's time for one case at one size."""

    case: str
    size: str
    contender: str
    seconds: float
    peak_mb: float | None = None
    # Recall@10, where the contender is approximate.
    recall: float | None = None

    @property
    def is_ours(self) -> bool:
        """Whether the contender is an interface of Cortexel, and not a peer."""
        return self.contender.startswith(OURS)


@dataclass(frozen=True)
class Figure:
    """Any other measurement, which may have a target."""

    case: str
    measured: str
    target: str = ""
    met: bool = True
    is_headline: bool = False


Row = Timing | Figure


@dataclass(frozen=True)
class Result:
    """One run of one suite."""

    suite: str
    seed: int
    seconds: float
    machine: str
    versions: dict[str, str]
    timings: list[Timing]
    figures: list[Figure]

    def save(self, folder: Path) -> None:
        """Replace this suite's file, and leave those of the others."""
        text = json.dumps(asdict(self), indent=1, ensure_ascii=False)
        (folder / f"{self.suite}.json").write_text(text + "\n", "utf-8")

    @staticmethod
    def load(file: Path) -> "Result":
        """Read what `save` wrote."""
        fields = json.loads(file.read_text("utf-8"))
        fields["timings"] = [Timing(**it) for it in fields["timings"]]
        fields["figures"] = [Figure(**it) for it in fields["figures"]]
        return Result(**fields)


def rounded(number: float) -> str:
    """Three significant digits."""
    return f"{float(f'{number:.3g}'):,.10g}"


def duration(seconds: float) -> str:
    """A time in the unit that suits it."""
    units = ((1, "s"), (1e3, "ms"))
    scale, unit = next((it for it in units if abs(seconds) * it[0] >= 0.9995), (1e6, "µs"))
    return f"{rounded(seconds * scale)} {unit}"


def short(count: int) -> str:
    """A count as a label, such as 100k."""
    for scale, unit in ((1_000_000, "M"), (1000, "k")):
        if count >= scale:
            return f"{count / scale:g}{unit}"
    return str(count)


def speed_up(case: str, ours: float, peer: float, least: float, headline: bool = False) -> Figure:
    """Judge how many times faster than a peer we are."""
    measured = f"{rounded(peer / ours)}x ({duration(ours)} against {duration(peer)})"
    return Figure(case, measured, f"at least {least:g}x", peer / ours >= least, headline)


def cost(case: str, ours: float, other: float, most: float) -> Figure:
    """Judge how many times as long as something else we take."""
    measured = f"{rounded(ours / other)}x ({duration(ours)} against {duration(other)})"
    return Figure(case, measured, f"at most {most:g}x", ours / other <= most)


def beside(ours: Timing, peer: Timing, least: float, headline: bool = False) -> Figure:
    """Judge the speed-up of one timing over another of the same case."""
    recall = "" if peer.recall is None else f" at {peer.recall:.1%} recall"
    case = f"{ours.case}, {ours.size}: {ours.contender} beside {peer.contender}{recall}"
    return speed_up(case, ours.seconds, peer.seconds, least, headline)
