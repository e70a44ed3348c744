"""Draws a sweep: time and memory against its first name, with a line for each setting of the rest.
"""
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MultipleLocator, NullLocator

from .cli import printable, staged
from .sweep_rows import Axis, Row
from .sweep_tables import format_size, format_time

Panel = Any  # Matplotlib's Axes, which has no types.

STYLE = {"svg.fonttype": "none", "svg.hashsalt": "hangar", "text.parse_math": False,
         "font.size": 9, "axes.spines.top": False, "axes.spines.right": False, "axes.grid": True,
         "grid.color": "#e6e6e6", "legend.frameon": False}
MARKERS = "os^Dv"
WIDE_RATIO = 16  # Values that span this much get a logarithmic axis.
LONGEST_LABEL = 70


def label(text: str) -> str:
    return printable(text if len(text) <= LONGEST_LABEL else text[:LONGEST_LABEL - 3] + "...")


def positions_of(axis: Axis) -> dict[str, float]:
    """Plain numbers lie where they belong, and anything else at equal steps."""
    if not all(re.fullmatch(r"[0-9]{1,18}(\.[0-9]+)?", value) for value in axis.values):
        return {value: index for index, value in enumerate(axis.values)}
    numbers = {value: float(value) for value in axis.values}
    if min(numbers.values()) > 0 and max(numbers.values()) >= 4 * min(numbers.values()):
        return {value: math.log2(number) for value, number in numbers.items()}
    return numbers


def group(axis: Axis, rows: Sequence[Row]) -> dict[str, list[Row]]:
    lines: dict[str, list[Row]] = {}
    for row in rows:
        others = [f"{name} {value}" for name, value in row.settings.items() if name != axis.name]
        lines.setdefault(", ".join(others), []).append(row)
    return lines


def draw_line(panel: Panel, axis: Axis, number: int, name: str, rows: Sequence[Row],
              field: str) -> None:
    """A row without figures breaks its line, and says why above the place."""
    places = positions_of(axis)
    rows = sorted(rows, key=lambda row: places[row.settings[axis.name]])
    across = [places[row.settings[axis.name]] for row in rows]
    heights = [getattr(row.figures, field) if row.figures else math.nan for row in rows]
    [line] = panel.plot(across, heights, marker=MARKERS[number % len(MARKERS)],
                        markerfacecolor="none", linestyle=["-", "--"][number % 2],
                        label=label(name))
    for place, row in zip(across, rows):
        if row.figures is None:
            panel.text(place, 0.97 - 0.07 * (number % 12), f"× {row.outcome}", ha="center",
                       va="top", color=line.get_color(), transform=panel.get_xaxis_transform())


def scale(panel: Panel, values: Sequence[float], in_bytes: bool) -> None:
    if values and min(values) > 0 and max(values) >= WIDE_RATIO * min(values):
        panel.set_yscale("log")
        panel.yaxis.set_major_locator(LogLocator(4) if in_bytes else LogLocator(10, (1, 3)))
        panel.yaxis.set_minor_locator(NullLocator())
    elif values and max(values) > 0:
        panel.set_ylim(0, 1.15 * max(values))
        if in_bytes:
            panel.yaxis.set_major_locator(MultipleLocator(2 ** (int(math.log2(max(values))) - 2)))
    else:
        panel.set_yticks([])
    show = format_size if in_bytes else format_time
    panel.yaxis.set_major_formatter(FuncFormatter(lambda value, _: show(value * (1 + 1e-9))))


def draw_panel(panel: Panel, title: str, axis: Axis, rows: Sequence[Row], field: str) -> None:
    for number, (name, members) in enumerate(group(axis, rows).items()):
        draw_line(panel, axis, number, name, members, field)
    places = positions_of(axis)
    slanted = sum(map(len, places)) > 36
    panel.set_xticks(list(places.values()), [label(value) for value in places],
                     rotation=30 if slanted else 0, ha="right" if slanted else "center")
    margin = 0.08 * (max(places.values()) - min(places.values())) or 1
    panel.set_xlim(min(places.values()) - margin, max(places.values()) + margin)
    panel.set_xlabel(label(axis.name))
    panel.set_title(title, loc="left")
    scale(panel, [getattr(row.figures, field) for row in rows if row.figures],
          field.endswith("bytes"))


def draw_sweep(axes: Sequence[Axis], rows: Sequence[Row], path: Path) -> None:
    pins = any(row.figures and row.figures.pinned_bytes for row in rows)
    with matplotlib.rc_context(STYLE), staged(path) as draft:
        figure = Figure(figsize=(9, 3.4), layout="constrained")
        time, memory = figure.subplots(1, 2)
        draw_panel(time, "Predicted time", axes[0], rows, "seconds")
        draw_panel(memory, f"{'Pinned' if pins else 'Buffer'} memory of the largest rank", axes[0],
                   rows, "pinned_bytes" if pins else "buffer_bytes")
        if len(axes) > 1:
            figure.legend(handles=time.get_lines(), loc="upper left", bbox_to_anchor=(0.05, 0))
        kind = path.suffix.lower()[1:]
        figure.savefig(draft, format=kind, dpi=130, bbox_inches="tight",
                       metadata={"Date": None} if kind == "svg" else None)
