#!/usr/bin/env python3
"""Rewrite a page's marked table, and the chart beside it, from saved results."""

import argparse
from pathlib import Path

from lib import catalog, render
from lib.results import Result
from lib.settings import PUBLISHED, ROOT

BEGIN = "<!-- begin results: written by bench/report.py -->\n"
END = "<!-- end results -->\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, default=PUBLISHED, metavar="DIRECTORY")
    parser.add_argument("--page", type=Path, default=ROOT / "docs/performance.md")
    args = parser.parse_args()

    paths = [args.results / f"{name}.json" for name in catalog.NAMES]
    results = [Result.load(path) for path in paths if path.exists()]
    if not results:
        parser.error(f"{args.results} holds no results; run make bench first")
    before, _, rest = args.page.read_text(encoding="utf-8").partition(BEGIN)
    _, marked, after = rest.partition(END)
    if not marked:
        parser.error(f"{args.page} lacks the lines {BEGIN.strip()} and {END.strip()}")

    rows = [row for result in results for row in result.rows]
    listed = [row for row in rows if row.is_shown()]
    sections = [render.figures(listed), render.conditions(results)]
    if charted := [row for row in rows if row.charted]:
        chart = args.page.with_suffix(".svg")
        chart.write_text(render.chart(charted), encoding="utf-8")
        sections.insert(0, f"![Times of pgs and its peers]({chart.name})\n")
    args.page.write_text("\n".join([before + BEGIN, *sections, END + after]), encoding="utf-8")


if __name__ == "__main__":
    main()
