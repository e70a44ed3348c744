"""What a sweep varies, and what each of its predictions comes to."""
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from .cli import Json, Refusal

MOST_ROWS = 10_000
REFUSED = "refused"

Settings = dict[str, str]


@dataclass
class Axis:
    name: str
    values: list[str]


@dataclass
class Figures:
    """Times are the mean rank's, but for the first. The rest are the most that any rank has."""

    seconds: float
    compute_seconds: float
    transfer_seconds: float
    waiting_seconds: float
    credit_seconds: float
    pool_seconds: float
    connect_seconds: float
    connections: int
    queue_pairs: int
    pinned_bytes: int
    buffer_bytes: int
    busiest_link: str
    utilisation: float


@dataclass
class Row:
    settings: Settings
    outcome: str
    kind: str = ""
    cause: str = ""
    figures: Figures | None = None  # None unless the job finished.
    assumptions: Json | None = None


def parse_axis(text: str) -> Axis:
    """Values that hold commas, as btl's do, are parted by semicolons."""
    name, _, listed = text.partition("=")
    separator = ";" if ";" in listed else ","
    values = [value.strip() for value in listed.removesuffix(";").split(separator)]
    if not name.strip() or not all(values):
        raise Refusal(f"--sweep needs NAME=A,B,C with no value empty, not '{text}'")
    if len(set(values)) < len(values):
        raise Refusal(f"--sweep {name} lists a value twice; if the values hold commas, "
                      "put semicolons between them")
    return Axis(name.strip(), values)


def combinations(axes: Sequence[Axis]) -> list[Settings]:
    names = [axis.name for axis in axes]
    for name in names:
        if names.count(name) > 1:
            raise Refusal(f"{name} is swept twice")
    product = itertools.product(*(axis.values for axis in axes))
    rows = [dict(zip(names, values)) for values in itertools.islice(product, MOST_ROWS + 1)]
    if len(rows) > MOST_ROWS:
        raise Refusal(f"a sweep may have at most {MOST_ROWS} rows")
    return rows


def summarise(measured: Json) -> Figures:
    def mean(field: str) -> float:
        return round(fmean(rank[field] for rank in measured["ranks"]), 12)

    def most(field: str) -> int:
        return max(int(rank[field]) for rank in measured["ranks"])

    link = measured["links"][0] if measured["links"] else {"name": "", "utilisation": 0.0}
    return Figures(measured["seconds"], mean("compute_seconds"), mean("transfer_seconds"),
                   mean("waiting_seconds"), mean("credit_seconds"), mean("pool_seconds"),
                   mean("connect_seconds"), most("connections"), most("queue_pairs"),
                   most("pinned_bytes"), most("buffer_bytes"), link["name"], link["utilisation"])


def row_of(settings: Settings, result: Json) -> Row:
    finished = result["outcome"] in ("ok", "finding")
    return Row(settings, result["outcome"], result.get("kind") or "",
               "" if result["outcome"] == "ok" else result.get("cause", ""),
               summarise(result["measured"]) if finished else None, result["assumptions"])
