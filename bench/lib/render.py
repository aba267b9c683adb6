"""Results as Markdown tables and as an SVG chart."""

from collections import defaultdict
from html import escape
from statistics import median

from lib.results import Result, Row


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def figure(samples: list[float], unit: str) -> str:
    text = f"{number(median(samples))} {unit}".strip()
    low, high = number(min(samples)), number(max(samples))
    return text if low == high else f"{text} ({low}–{high})"


def verdict(row: Row) -> str:
    if not (goal := row.goal):
        return ""
    amount = f"{number(goal.bound)} {row.unit}".strip()
    bound = {"value": amount, "ratio": f"{number(goal.bound)}×", "excess": f"peer + {amount}"}
    return f"{goal.relation} {bound[goal.of]}, {'met' if row.meets(goal) else '**missed**'}"


def table(head: list[str], lines: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(cells)} |\n" for cells in [head, ["---"] * len(head), *lines])


def figures(rows: list[Row]) -> str:
    def cells(row: Row) -> list[str]:
        peer = f"{row.peer}: {figure(row.peer_samples, row.unit)}" if row.peer else ""
        ratio = f"{row.ratio():,.2f}×" if row.ratio() else ""
        ours = figure(row.samples, row.unit)
        return [row.label, ours, peer, ratio, verdict(row), str(len(row.samples))]

    return table(["Benchmark", "pgs", "Beside", "Ratio", "Target", "Runs"], list(map(cells, rows)))


def conditions(results: list[Result]) -> str:
    groups: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for r in results:
        groups[r.machine, r.server, r.commit, r.date, f"{r.scale:g}"].append(f"`{r.benchmark}`")
    head = ["Benchmarks", "Machine", "PostgreSQL", "Commit", "Date", "Scale"]
    if groups:
        max(groups.values(), key=len)[:] = ["All others" if len(groups) > 1 else "All"]
    return table(head, [[", ".join(names), *shared] for shared, names in groups.items()])


def chart(rows: list[Row]) -> str:
    """A pair of bars for each row, with the longer of the two at full width."""
    left, span, width, top, pitch = 250, 330, 820, 44, 46
    height = top + pitch * len(rows)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
        f' viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" fill="#222">',
        f'<rect width="{width}" height="{height}" fill="#fff"/>',
        '<text x="12" y="24" font-size="15">Median time; shorter is better</text>',
    ]
    for i, row in enumerate(rows):
        y = top + pitch * i
        ours, theirs = median(row.samples), median(row.peer_samples)
        parts.append(f'<text x="12" y="{y + 21}">{escape(row.label)}</text>')
        for offset, value, colour, name in (
            (0, ours, "#336791", f"pgs, {row.ratio():.1f}× as fast"),
            (17, theirs, "#b8bec6", row.peer),
        ):
            length = span * value / max(ours, theirs)
            parts += [
                f'<rect x="{left}" y="{y + offset}" width="{length:.0f}" height="15"'
                f' fill="{colour}"/>',
                f'<text x="{left + length + 6:.0f}" y="{y + offset + 12}">'
                f"{number(value)} {row.unit}: {escape(name)}</text>",
            ]
    return "\n".join(parts) + "\n</svg>\n"
