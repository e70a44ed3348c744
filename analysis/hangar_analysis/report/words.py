"""How the page writes quantities, places and sets of ranks."""
import itertools
from collections.abc import Iterable
from typing import Any

from .load import as_object, as_text


def duration(ns: float) -> str:
    for unit, size in (("s", 1e9), ("ms", 1e6), ("µs", 1e3)):
        if ns >= size:
            return f"{ns / size:,.0f} {unit}" if ns >= 1e3 * size else f"{ns / size:.4g} {unit}"
    return f"{ns:.0f} ns"


def size(count: float) -> str:
    for unit, shift in (("TiB", 40), ("GiB", 30), ("MiB", 20), ("KiB", 10)):
        if count >= 1 << shift:
            return f"{count / (1 << shift):.4g} {unit}"
    return f"{count:.0f} B"


def place(value: Any) -> str:
    where = as_object(value)
    for name, number, joint in (("file", "line", ":"), ("module", "offset", "+")):
        if name in where:
            return as_text(where[name]).rpartition("/")[2] + joint + as_text(where.get(number))
    return as_text(where.get("function"))


def ranks(numbers: Iterable[int], most_runs: int = 3) -> str:
    """Such as "rank 3", "ranks 0–7, 9", or "40 ranks: 1, 3, 5, …"."""
    ordered = sorted(set(numbers))
    runs = [[rank for _, rank in run]
            for _, run in itertools.groupby(enumerate(ordered), lambda pair: pair[1] - pair[0])]
    listed = ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0])
                       for run in runs[:most_runs])
    if len(runs) > most_runs:
        return f"{len(ordered)} ranks: {listed}, …"
    return f"rank{'s' * (len(ordered) > 1)} {listed}"


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[:most - 1] + "…"
