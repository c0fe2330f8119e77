"""Markdown tables of the JSON that compare.py and covey-bench write."""


def number(value):
    for scale, suffix in ((1e6, " M"), (1e3, " k")):
        if value >= max(scale, 1e4):
            return number(value / scale) + suffix
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def table(header, rows):
    widths = [max(map(len, column)) for column in zip(header, *rows)]
    lines = [header, ["-" * width for width in widths], *rows]
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)


def with_spread(summary):
    spread = f" ({summary['spread']:.0%})" if len(summary["runs"]) > 1 else ""
    return number(summary["median"]) + spread


def comparison_cells(row):
    name = f"`{row['case']}` {row['cipher']}".strip()
    if "error" in row:
        return [name, "", row["error"], "", "", "", "no"]
    peer, ratio, times = "", "", ""
    if row["peer"]:
        other = "" if row["peer_case"] == row["case"] else f" `{row['peer_case']}`"
        peer = f"{row['peer']}{other} {with_spread(row['theirs'])}"
        ratio, times = f"{number(row['ratio'])}x", "x"
    target = ""
    if row["least"] or row["most"]:
        target = f"{'>=' if row['least'] else '<='} {row['least'] or row['most']:,}{times}"
    met = {True: "yes", False: "no", None: ""}[row["met"]]
    return [name, row["ours"]["unit"], with_spread(row["ours"]), peer, ratio, target, met]


def comparison(rows):
    header = ["Case", "Unit", "Covey (spread)", "Compared with", "Ratio", "Target", "Met"]
    return table(header, [comparison_cells(row) for row in rows])


def case_cells(name, summary):
    if "error" in summary:
        return [f"`{name}`", "", summary["error"], ""]
    figures = ", ".join(f"{key} {number(value)}" for key, value in summary["figures"].items())
    return [f"`{name}`", summary["unit"], with_spread(summary), figures]


def cases(summaries):
    header = ["Case", "Unit", "Median (spread)", "Also measured"]
    return table(header, [case_cells(*each) for each in summaries.items()])
