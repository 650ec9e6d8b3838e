"""A suite's timings as a chart: a panel for each case, and a line for each contender."""

from collections.abc import Sequence
from importlib import import_module
from itertools import cycle
from pathlib import Path

from harness.results import Timing, duration
from harness.tables import distinct

OUR_COLOURS = ("#08306b", "#1f78d1", "#17a2b8", "#8a6fd6")
PEER_COLOURS = ("#d95f02", "#c0392b", "#5a9216", "#b8860b", "#777777", "#d0569f")
MARKERS = "osD^vP"
COLUMNS = 3
# Text stays text, and the ids within the file are the same each time.
STYLE = {"svg.fonttype": "none", "svg.hashsalt": "cortexel", "font.size": 9}


def styles(timings: Sequence[Timing]) -> dict[str, dict[str, object]]:
    """Our lines are solid and blue, and the peers' are dashed."""
    chosen: dict[str, dict[str, object]] = {}
    for is_ours, colours, line in ((True, OUR_COLOURS, "-"), (False, PEER_COLOURS, "--")):
        names = distinct(it.contender for it in timings if it.is_ours == is_ours)
        for name, colour, marker in zip(names, cycle(colours), cycle(MARKERS)):
            chosen[name] = {"color": colour, "marker": marker, "linestyle": line, "markersize": 4}
    return chosen


def draw(timings: Sequence[Timing], file: Path) -> None:
    """Write the chart in the format that the file's name gives."""
    cases, sizes = distinct(it.case for it in timings), distinct(it.size for it in timings)
    columns = min(len(cases), COLUMNS)
    rows = -(-len(cases) // columns)
    with import_module("matplotlib").rc_context(STYLE):
        inches = (max(5, 3 * columns), 2.6 * rows + 0.6)
        figure = import_module("matplotlib.figure").Figure(inches, layout="constrained")
        lines = {}
        for number, case in enumerate(cases, 1):
            panel = figure.add_subplot(rows, columns, number, yscale="log")
            for name, style in styles(timings).items():
                if own := [it for it in timings if (it.case, it.contender) == (case, name)]:
                    places, seconds = (
                        [sizes.index(it.size) for it in own],
                        [it.seconds for it in own],
                    )
                    (lines[name],) = panel.plot(places, seconds, **style)
            low, high = panel.get_ylim()
            if high < 300 * low:
                panel.yaxis.get_major_locator().set_params(subs=(1, 2, 5))
                panel.set_ylim(low / 1.3, high * 1.3)
            panel.set_title(case.replace("`", ""), fontsize=9)
            panel.set_xticks(range(len(sizes)), sizes)
            panel.yaxis.set_major_formatter(lambda value, _: duration(value))
            panel.minorticks_off()
            panel.grid(axis="y", color="#e4e4e4")
            panel.spines[["top", "right"]].set_visible(False)
        place = "outside lower center"
        figure.legend(lines.values(), lines, loc=place, ncols=columns + 1, frameon=False)
        figure.savefig(file, metadata={"Date": None})
