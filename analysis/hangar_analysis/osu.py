"""Finds the tables of osu_bw and osu_latency in pasted text. Nothing here touches a file."""
import enum
import math
import re
from dataclasses import dataclass, field

MAX_LINE_CHARACTERS = 1000

# What launchers, batch systems and quoting put before a line: "[1,0]<stdout>:", "0: ", "> ".
_PREFIX = re.compile(r"(?:\s|>|\[[\w.,: -]*\](?:<std\w+>)?:?|\d+:(?=\s|#))*")
_TITLE = re.compile(r"#?\s*OSU\s+(.*)\bTest\b")
_POINT_TO_POINT = re.compile(r"MPI(?:-\w+)?\s+(Bandwidth|Latency)\s*")
_HEADING = re.compile(r"#?\s*Size\b.*?(Bandwidth|Idle Latency|Latency)\s*(?:\((.*?)\))?", re.I)
_ROW = re.compile(r"([0-9][0-9.,]*)[\s|]+(-?[0-9]\S*|-?nan|-?inf)((?:\s.*)?)", re.I)
_FURTHER_COLUMNS = re.compile(r"(?:\s+(?:[0-9.]+|Pass|Fail|\|))*")
_FIGURE = re.compile(r"[0-9]{1,12}(?:\.([0-9]{0,12}))?")


class Pattern(enum.Enum):
    BANDWIDTH = "bandwidth"
    LATENCY = "latency"
    IDLE = "idle"  # Latency to a sleeping peer, which only hangar-pair measures.

    @property
    def unit(self) -> str:
        return "MB/s" if self is Pattern.BANDWIDTH else "us"


class Malformed(ValueError):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line = line


@dataclass(frozen=True)
class Row:
    bytes: int
    figure: float  # In its pattern's unit.
    rounding: float = 0  # The most that printing can have changed the figure.


@dataclass
class Table:
    line: int
    pattern: Pattern | None = None  # None if the paste does not say.
    foreign: str | None = None  # The title, if it is that of another benchmark.
    rows: list[Row] = field(default_factory=list)


def _titled(line: int, title: str) -> Table:
    known = _POINT_TO_POINT.fullmatch(title)
    return Table(line, Pattern(known[1].lower())) if known else Table(line, foreign=title.strip())


def _apply_heading(table: Table, line: int, heading: re.Match[str]) -> None:
    table.pattern = Pattern(heading[1].lower().split()[0])
    unit = (heading[2] or table.pattern.unit).strip().replace("\u00b5", "u")
    if table.foreign is None and unit != table.pattern.unit:
        raise Malformed(line, f"the figures are in {unit}, but OSU's are in {table.pattern.unit}")


def _row(line: int, size: str, figure: str, rest: str) -> Row:
    digits = _FIGURE.fullmatch(figure)
    if not size.isdigit() or len(size) > 12 or digits is None:
        raise Malformed(line, f"'{size} {figure}' is not a size and a figure as OSU prints them, "
                              "with a decimal point and no separators")
    if "Fail" in rest:
        raise Malformed(line, "the benchmark's validation failed at this size")
    return Row(int(size), float(figure), math.pow(10, -len(digits[1] or "")) / 2)


def _add_row(tables: list[Table], line: int, row: Row) -> None:
    """Sizes rise, so one that does not begins another run."""
    table = tables[-1]
    if table.rows and row.bytes <= table.rows[-1].bytes:
        tables.append(Table(line, table.pattern))
    tables[-1].rows.append(row)


def _read_line(tables: list[Table], line: int, text: str) -> None:
    if title := _TITLE.match(text):
        tables.append(_titled(line, title[1]))
    elif heading := _HEADING.match(text):
        if tables[-1].rows:
            tables.append(Table(line, foreign=tables[-1].foreign))
        _apply_heading(tables[-1], line, heading)
    elif (row := _ROW.fullmatch(text)) and tables[-1].foreign is not None:
        tables[-1].rows = [Row(0, 0)]
    elif row and _FURTHER_COLUMNS.fullmatch(row[3]):
        _add_row(tables, line, _row(line, *row.groups()))


def parse(text: str) -> list[Table]:
    """The tables that have rows. Any other line is noise. Raises only Malformed."""
    tables = [Table(1)]
    for line, whole in enumerate(text.splitlines(), 1):
        prefix = _PREFIX.match(whole) if len(whole) <= MAX_LINE_CHARACTERS else None
        if prefix is not None:
            _read_line(tables, line, whole[prefix.end():].strip(" \t\u00a0|`"))
    return [table for table in tables if table.rows]


def select(tables: list[Table], pattern: Pattern) -> list[Row]:
    """The rows of the one table of that pattern. A paste with no heading at all is trusted."""
    ours = [table for table in tables if table.foreign is None]
    found = [table for table in ours if table.pattern is pattern]
    if all(table.pattern is None for table in ours) and pattern is not Pattern.IDLE:
        found = ours
    if len(found) > 1:
        raise Malformed(found[1].line, f"a second {pattern.value} table, or a size out of order, "
                                       f"after line {found[0].line}; keep one run")
    return found[0].rows if found else []
