"""Rewrites the regions of a page that lie between `<!-- bench:NAME -->` and `<!-- /bench -->`."""

import re
from collections.abc import Sequence
from pathlib import Path

from harness import charts
from harness.processes import require
from harness.results import Result
from harness.tables import suite_tables, summaries

OPENING = "<!-- bench:"
REGION = re.compile(rf"({OPENING}([\w-]+) -->)(?:(?!{OPENING}).)*?(<!-- /bench -->)", re.DOTALL)


def rewrite(page: Path, results: Sequence[Result]) -> list[str]:
    """Fill each region, and draw the charts that it shows. Return those that have no results."""
    text, regions, unfilled = page.read_text("utf-8"), summaries(results), []
    require(OPENING in text, f"{page} has no region that starts with `{OPENING}NAME -->`")
    is_paired = text.count(OPENING) == len(REGION.findall(text))
    require(is_paired, f"a region of {page} does not end with `<!-- /bench -->`")
    for result in results:
        regions |= suite_tables(result)
        name, image = f"{result.suite}-chart", f"images/bench-{result.suite}.svg"
        if result.timings and f"{OPENING}{name} -->" in text:
            charts.draw(result.timings, page.parent / image)
            regions[name] = f"![The times of `{result.suite}` by size, on a log scale]({image})"

    def fill(found: re.Match[str]) -> str:
        if found[2] in regions:
            return f"{found[1]}\n\n{regions[found[2]]}\n\n{found[3]}"
        unfilled.append(found[2])
        return found[0]

    page.write_text(REGION.sub(fill, text), "utf-8")
    return unfilled
