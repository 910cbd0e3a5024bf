"""A sweep as SVG: style against context, with a line for each method through its strengths."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from xml.etree.ElementTree import Element, SubElement, tostring

STYLE_TARGET, CONTEXT_TARGET = 0.9, 0.8

# Okabe and Ito's colours, and dashes too, for print and for readers who confuse colours.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#000000")
_DASHES = ("none", "7 4", "2 3", "10 3 2 3")
_WIDTH, _LEFT, _RIGHT, _TOP, _BOTTOM = 560, 56, 540, 44, 364


@dataclass(frozen=True)
class Point:
    method: str
    strength: float
    style: float | None
    context: float | None


def plot(points: Sequence[Point], title: str) -> str:
    """Points that lack either measure are left out."""
    lines: dict[str, list[tuple[float, float, float]]] = {}
    for point in points:
        if point.style is not None and point.context is not None:
            lines.setdefault(point.method, []).append((point.strength, point.context, point.style))
    contexts = [context for line in lines.values() for _, context, _ in line]
    low, high = min([0, *contexts]), max([1, *contexts]) + 0.02
    step = 0.2 * math.ceil((high - low) / 2)
    ticks = [number * step for number in range(math.floor(low / step), math.ceil(high / step) + 1)]

    def across(context: float) -> float:
        return _LEFT + (context - ticks[0]) / (ticks[-1] - ticks[0]) * (_RIGHT - _LEFT)

    def up(style: float) -> float:
        return _BOTTOM - style * (_BOTTOM - _TOP)

    height = _BOTTOM + 60 + 20 * len(lines)
    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {_WIDTH} {height}", role="img")
    svg.attrib |= {"font-family": "sans-serif", "font-size": "13", "fill": "#222"}
    _add(svg, "title", title)
    _add(svg, "rect", width=_WIDTH, height=height, fill="#fff")
    _add(svg, "text", title, x=_LEFT, y=20, font_weight="bold")
    corner, floor = across(CONTEXT_TARGET), up(STYLE_TARGET)
    _add(svg, "rect", x=corner, y=_TOP, width=_RIGHT - corner, height=floor - _TOP, fill="#e2f1e4")
    _add(svg, "text", "target", x=_RIGHT - 4, y=floor - 5, text_anchor="end", font_size=11)
    for tick in ticks:
        _add(svg, "path", d=f"M{across(tick):.1f} {_TOP}V{_BOTTOM}", stroke="#ddd")
        _add(svg, "text", f"{tick:.1f}", x=across(tick), y=_BOTTOM + 17, text_anchor="middle")
    for tick in (0, 0.25, 0.5, 0.75, 1):
        _add(svg, "path", d=f"M{_LEFT} {up(tick):.1f}H{_RIGHT}", stroke="#ddd")
        _add(svg, "text", f"{tick:g}", x=_LEFT - 6, y=up(tick) + 4, text_anchor="end")
    caption = "Context (real dialogues score 1). Labels are strengths."
    _add(svg, "text", caption, x=(_LEFT + _RIGHT) / 2, y=_BOTTOM + 38, text_anchor="middle")
    _add(svg, "text", "Style", transform=f"translate(15 {up(0.5)}) rotate(-90)", text_anchor="middle")

    for row, ((method, line), colour, dashes) in enumerate(zip(lines.items(), cycle(_COLOURS), cycle(_DASHES))):
        pen = {"fill": "none", "stroke": colour, "stroke_width": 2, "stroke_dasharray": dashes}
        marks = [(strength, across(context), up(style)) for strength, context, style in sorted(line)]
        _add(svg, "polyline", points=" ".join(f"{x:.1f},{y:.1f}" for _, x, y in marks), **pen)
        for strength, x, y in marks:
            _add(svg, "circle", cx=x, cy=y, r=3.5, fill=colour)
            _add(svg, "text", f"{strength:g}", x=x + 5, y=y - 6, font_size=11)
        y = _BOTTOM + 62 + 20 * row
        _add(svg, "path", d=f"M{_LEFT} {y - 4}h32", **pen)
        _add(svg, "text", method, x=_LEFT + 40, y=y)
    return tostring(svg, encoding="unicode")


def _add(parent: Element, tag: str, text: str = "", /, **attributes: object) -> None:
    values = {
        name.replace("_", "-"): f"{value:.1f}" if isinstance(value, float) else str(value)
        for name, value in attributes.items()
    }
    SubElement(parent, tag, values).text = "".join(filter(str.isprintable, text))
