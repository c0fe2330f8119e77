"""An SVG bar chart of how many times better Covey does than its peer, on a logarithmic scale."""

import math
from xml.sax.saxutils import escape

from tables import number

WIDTH, LEFT, RIGHT, TOP, ROW = 900, 360, 84, 76, 24
AHEAD, BEHIND, INK, FAINT = "#2a78b5", "#d9731a", "#24292f", "#d8dee4"


def advantage(row, ratio):
    """Rates are better when higher; times and sizes, when lower."""
    unit = row["ours"]["unit"]
    return ratio if unit.endswith("/s") and unit != "bytes/s" else 1 / ratio


def text(x, y, words, anchor="start", weight="normal"):
    style = f'text-anchor="{anchor}" font-weight="{weight}"'
    return f'<text x="{x:.1f}" y="{y}" {style}>{escape(words)}</text>'


def line(x, top, bottom, colour, width=1):
    return f'<path d="M{x:.1f} {top}V{bottom}" stroke="{colour}" stroke-width="{width}"/>'


def target_of(row):
    bound = row["least"] or row["most"]
    return advantage(row, bound) if bound else None


def draw_row(row, y, place):
    value, target = advantage(row, row["ratio"]), target_of(row)
    start, end = sorted((place(1), place(value)))
    colour = AHEAD if value >= 1 else BEHIND
    label = ", ".join(filter(None, (row["case"], row["cipher"])))
    yield text(LEFT - 66, y + 16, label, "end")
    yield text(LEFT - 56, y + 16, row["peer"])
    yield f'<rect x="{start:.1f}" y="{y + 5}" width="{end - start:.1f}" height="14" fill="{colour}"/>'
    if target:
        yield line(place(target), y + 2, y + 22, INK, 2)
    yield text(WIDTH - 10, y + 16, f"{number(value)}x", "end", "bold")


def draw(rows):
    rows = [row for row in rows if row.get("ratio") and row["peer"] != "Covey"]
    values = [1] + [advantage(row, row["ratio"]) for row in rows]
    values += filter(None, map(target_of, rows))
    low, high = math.floor(math.log10(min(values))), math.floor(math.log10(max(values))) + 1
    bottom = TOP + ROW * len(rows)

    def place(value):
        return LEFT + (WIDTH - LEFT - RIGHT) * (math.log10(value) - low) / (high - low)

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 12}" role="img"'
        f' font-family="sans-serif" font-size="13" fill="{INK}">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(12, 22, "How many times better Covey does than its peer", weight="bold"),
        text(12, 42, "Left of 1x, the peer is ahead. A black mark is the target. Logarithmic scale."),
    ]
    for power in range(low, high + 1):
        parts.append(line(place(10**power), TOP - 2, bottom + 2, FAINT if power else INK))
        parts.append(text(place(10**power), TOP - 8, f"{10**power:g}x", "middle"))
    for index, row in enumerate(rows):
        parts.extend(draw_row(row, TOP + ROW * index, place))
    return "\n".join([*parts, "</svg>\n"])
