#!/usr/bin/env python3
"""Rewrites the tables of docs/performance.md, and draws docs/performance.svg, from results."""

import argparse
import json
import re
from pathlib import Path

import chart
import tables


def replace_section(page, name, content):
    opening, closing = f"<!-- {name} -->", f"<!-- /{name} -->"
    section = f"{opening}\n{content}\n{closing}"
    page, count = re.subn(f"{opening}.*?{closing}", lambda _: section, page, flags=re.DOTALL)
    if count != 1:
        raise SystemExit(f"the page must have one section from {opening} to {closing}")
    return page


def describe(results):
    versions = "".join(f"\n- {version}" for version in results["versions"])
    return (
        f"Measured on {results['date']} on {results['machine']}, over loopback, with a load average"
        f" of {results['load_average']:.1f} at the start.\n{versions}"
    )


def details(rows):
    """Tail latencies, and what the probe saw during faults."""
    return {row["case"]: row["ours"] for row in rows if row.get("ours", {}).get("figures")}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--comparison", type=Path, metavar="FILE", help="from compare.py --json")
    parser.add_argument("--wide", type=Path, metavar="FILE", help="from covey-bench --wide --json")
    docs = Path(__file__).resolve().parents[2] / "docs"
    parser.add_argument("--page", type=Path, default=docs / "performance.md", metavar="FILE")
    arguments = parser.parse_args()
    if not arguments.comparison and not arguments.wide:
        parser.error("give --comparison, --wide or both")

    page = arguments.page.read_text(encoding="utf-8")
    if arguments.comparison:
        results = json.loads(arguments.comparison.read_bytes())
        rows, picture = results["rows"], arguments.page.with_suffix(".svg")
        picture.write_text(chart.draw(rows), encoding="utf-8")
        image = f"![Covey's ratio to its peer in each case]({picture.name})"
        blocks = [image, describe(results), tables.comparison(rows)]
        page = replace_section(page, "comparison", "\n\n".join(blocks))
        page = replace_section(page, "details", tables.cases(details(rows)))
    if arguments.wide:
        page = replace_section(page, "wide", tables.cases(json.loads(arguments.wide.read_bytes())))
    arguments.page.write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()
