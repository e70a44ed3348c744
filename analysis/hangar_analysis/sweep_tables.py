"""A sweep's rows as text and as CSV."""
import csv
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import astuple, fields

from .cli import printable
from .sweep_rows import Figures, Row


def format_time(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3), ("us", 1e-6), ("ns", 1e-9)):
        if seconds >= size:
            return f"{seconds / size:.4g} {unit}" if seconds < 1000 else f"{seconds:.0f} s"
    return "0"


def format_size(count: float) -> str:
    for power, unit in reversed(list(enumerate(("B", "KiB", "MiB", "GiB", "TiB")))):
        if count >= 1024**power:
            return f"{count / 1024**power:.4g} {unit}"
    return "0"


COLUMNS: dict[str, Callable[[Figures], str]] = {
    "time": lambda row: format_time(row.seconds),
    "compute": lambda row: format_time(row.compute_seconds),
    "transfer": lambda row: format_time(row.transfer_seconds),
    "waiting": lambda row: format_time(row.waiting_seconds),
    "no credit": lambda row: format_time(row.credit_seconds),
    "no pool": lambda row: format_time(row.pool_seconds),
    "QPs": lambda row: str(row.queue_pairs),
    "pinned": lambda row: format_size(row.pinned_bytes),
    "busiest link": lambda row: f"{row.utilisation:.0%}" if row.busiest_link else "",
}


def verdict(row: Row) -> str:
    return f"{row.outcome} ({row.kind})" if row.kind else row.outcome


def remark(row: Row) -> str:
    if row.outcome == "ok" and row.figures is not None:
        return row.figures.busiest_link
    return f"{verdict(row)}: {row.cause}"


def as_text(rows: Sequence[Row]) -> str:
    cells = [[*rows[0].settings, *COLUMNS]] + [
        [*row.settings.values(), *(show(row.figures) for show in COLUMNS.values() if row.figures)]
        for row in rows]
    widths = [max(len(line[column]) for line in cells if column < len(line))
              for column in range(len(cells[0]))]
    lines = ["  ".join([*map(str.rjust, line, widths), ending]).rstrip()
             for line, ending in zip(cells, ["", *map(remark, rows)])]
    return "\n".join(map(printable, lines))


def assumptions_as_text(rows: Sequence[Row]) -> str:
    """Those that the sweep itself varies are given for the first row."""
    every = [row.assumptions for row in rows if row.assumptions is not None]
    lines = ["Assumptions"]
    for matter, sentence in every[0].items():
        varies = any(other.get(matter) != sentence for other in every)
        lines.append(f"  {matter:<12} {'(first row) ' if varies else ''}{sentence}")
    return "\n".join(map(printable, lines))


def inert(value: object) -> object:
    """A spreadsheet would run text that begins like a formula."""
    if not isinstance(value, str) or re.fullmatch(r"-?[0-9.]+", value):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def as_csv(rows: Sequence[Row]) -> str:
    names = [field.name for field in fields(Figures)]
    out = io.StringIO()
    writer = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(inert, [*rows[0].settings, "outcome", "kind", *names, "cause"]))
    for row in rows:
        figures = astuple(row.figures) if row.figures else [""] * len(names)
        writer.writerow(map(inert, [*row.settings.values(), row.outcome, row.kind, *figures,
                                    row.cause]))
    return out.getvalue()
