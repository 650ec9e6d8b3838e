"""Results as Markdown. Bold marks a loss to the fastest peer, or a missed target."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from harness.results import Figure, Result, Timing, duration, rounded

T = TypeVar("T")


def distinct(values: Iterable[T]) -> list[T]:
    """Each value once, in the order in which it first comes."""
    return list(dict.fromkeys(values))


def table(heads: Sequence[str], rows: Iterable[Sequence[str]], texts: int) -> str:
    """The first `texts` columns are set left, and the others right."""
    rule = ["---" if at < texts else "--:" for at in range(len(heads))]
    lines = [f"| {' | '.join(row)} |" for row in rows]
    head = [f"| {' | '.join(heads)} |", f"|{'|'.join(rule)}|"]
    return "\n".join(head + lines) if lines else "None."


def fastest(timings: Iterable[Timing], like: Timing, is_ours: bool) -> Timing | None:
    """Our fastest interface, or the fastest peer, for the same case and size."""
    same = (like.case, like.size, is_ours)
    rivals = (it for it in timings if (it.case, it.size, it.is_ours) == same)
    return min(rivals, key=lambda it: it.seconds, default=None)


def cell(timing: Timing, timings: Sequence[Timing]) -> str:
    """The time, any recall, and our speed-up over the fastest peer."""
    text = duration(timing.seconds)
    if timing.recall is not None:
        text += f", {timing.recall:.1%}"
    peer = fastest(timings, timing, is_ours=False)
    if not timing.is_ours or peer is None:
        return text
    ratio = peer.seconds / timing.seconds
    return f"{text} ({rounded(ratio)}x)" if ratio >= 1 else f"**{text} ({ratio:.2g}x)**"


def timings_table(timings: Sequence[Timing]) -> str:
    """A row for each case and contender, and a column for each size."""
    sizes, rows = distinct(it.size for it in timings), []
    for case in distinct(it.case for it in timings):
        of_case = [it for it in timings if it.case == case]
        for number, contender in enumerate(distinct(it.contender for it in of_case)):
            by_size = {it.size: it for it in of_case if it.contender == contender}
            cells = [cell(by_size[size], of_case) if size in by_size else "" for size in sizes]
            peaks = " / ".join(f"{it.peak_mb:,.0f}" for it in by_size.values() if it.peak_mb)
            rows.append(["" if number else case, contender, *cells, peaks])
    return table(["Case", "Contender", *sizes, "Peak MB"], rows, texts=2)


def figures_table(figures: Sequence[Figure]) -> str:
    """Figures, with their targets if any has one."""
    if not any(it.target for it in figures):
        return table(["Case", "Measured"], ([it.case, it.measured] for it in figures), texts=2)
    rows = (
        [it.case, it.measured, it.target and f"{it.target}: met"]
        if it.met
        else [it.case, f"**{it.measured}**", f"{it.target}: **missed**"]
        for it in figures
    )
    return table(["Case", "Measured", "Target"], rows, texts=3)


def losses_table(results: Sequence[Result]) -> str:
    """The cases in which a peer beats every interface of ours."""
    rows = []
    for result in results:
        for ours in result.timings:
            peer = fastest(result.timings, ours, is_ours=False)
            is_best = ours is fastest(result.timings, ours, is_ours=True)
            if peer and is_best and peer.seconds < ours.seconds:
                sides = (f"{it.contender}, {cell(it, [])}" for it in (ours, peer))
                factor = f"{rounded(ours.seconds / peer.seconds)}x"
                rows.append([f"`{result.suite}`", f"{ours.case}, {ours.size}", *sides, factor])
    return table(["Suite", "Case", "Our fastest", "The fastest peer", "Slower by"], rows, texts=4)


def machine_text(results: Sequence[Result]) -> str:
    """The machines, versions and seeds of these results."""
    machines = "; ".join(distinct(it.machine for it in results))
    versions = distinct(" ".join(pair) for it in results for pair in it.versions.items())
    seeds = distinct(it.seed for it in results)
    suites = (", ".join(f"`{it.suite}`" for it in results if it.seed == seed) for seed in seeds)
    seeded = [f"{seed} ({names})" if seeds[1:] else str(seed) for seed, names in zip(seeds, suites)]
    return f"- Machine: {machines}\n- Versions: {', '.join(versions)}\n- Seed: {'; '.join(seeded)}"


def suite_tables(result: Result) -> dict[str, str]:
    """One suite's tables, by the names of their regions."""
    tables = {result.suite: timings_table(result.timings)} if result.timings else {}
    if result.figures:
        tables[f"{result.suite}-figures"] = figures_table(result.figures)
    return tables


def summaries(results: Sequence[Result]) -> dict[str, str]:
    """What is said of all suites together, by the names of its regions."""
    figures = [figure for result in results for figure in result.figures]
    return {
        "machine": machine_text(results),
        "headlines": figures_table([it for it in figures if it.is_headline]),
        "losses": losses_table(results),
        "misses": figures_table([it for it in figures if not it.met]),
    }
