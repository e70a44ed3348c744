"""Reads `hangar export --to json` into columns, which hold a million events in little memory."""
import json
import sys
import tempfile
from array import array
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from .. import cli

FORMAT = 1
NEVER = -1
CALL_COLUMNS = ("rank", "thread", "ordinal", "name", "site", "text", "begin_ns", "end_ns", "count",
                "unfinished")
MESSAGE_COLUMNS = ("source", "source_thread", "source_ordinal", "destination", "destination_thread",
                   "destination_ordinal", "sent_ns", "received_ns", "bytes", "tag", "call")

Column = npt.NDArray[np.int64]
Table = dict[str, Column]


@dataclass
class Series:
    name: str
    rank: int
    limit: float
    step_ns: int
    values: npt.NDArray[np.float32]


@dataclass
class Run:
    """The columns `name` and `call` are indices into `names`, and `text` into `texts`."""
    job: cli.Json
    result: cli.Json  # As recorded. It is a stranger's: any field may be missing or wrong.
    replayed: cli.Json
    summary: cli.Json
    times: str
    diagnosis: str
    full_diagnosis: str
    end_ns: int
    calls: Table = field(default_factory=dict)
    messages: Table = field(default_factory=dict)
    names: list[str] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    sites: dict[int, cli.Json] = field(default_factory=dict)
    pools: list[Series] = field(default_factory=list)
    links: list[Series] = field(default_factory=list)


def _table(rows: "array[int]", columns: tuple[str, ...]) -> Table:
    return dict(zip(columns, np.frombuffer(rows, np.int64).reshape(-1, len(columns)).T))


def _series(record: cli.Json, limit: float) -> Series:
    return Series(record["name"], record.get("rank", 0), limit, record["step_ns"],
                  np.array(record["values"], np.float32))


class _Reader:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.calls, self.messages = array("q"), array("q")
        self.names: dict[str, int] = {}
        self.texts: dict[str, int] = {}

    def take_call(self, call: cli.Json) -> None:
        name = self.names.setdefault(call["name"], len(self.names))
        text = self.texts.setdefault(call["text"], len(self.texts))
        self.calls.extend((call["rank"], call["thread"], call["ordinal"], name, call["site"], text,
                           call["begin_ns"], call["end_ns"], call.get("count", 1),
                           "unfinished" in call))

    def take_message(self, message: cli.Json) -> None:
        sender, receiver = message["sender"], message["receiver"]
        self.messages.extend((
            sender["rank"], sender["thread"], sender["ordinal"], receiver["rank"],
            receiver.get("thread", 0), receiver.get("ordinal", NEVER), sender["posted_ns"],
            receiver.get("done_ns", NEVER), message["bytes"], message["tag"],
            self.names.setdefault(sender["call"], len(self.names))))

    def take(self, record: cli.Json) -> None:
        match record["type"]:
            case "call":
                self.take_call(record)
            case "message":
                self.take_message(record)
            case "site":
                self.run.sites[record["site"]] = record
            case "pool":
                self.run.pools.append(_series(record, record.get("limit", 0)))
            case "link":
                self.run.links.append(_series(record, record["bytes_per_second"]))

    def finish(self) -> Run:
        self.run.calls = _table(self.calls, CALL_COLUMNS)
        self.run.messages = _table(self.messages, MESSAGE_COLUMNS)
        self.run.names, self.run.texts = list(self.names), list(self.texts)
        return self.run


def _begin(head: cli.Json) -> _Reader:
    if head["format"] != FORMAT:
        raise cli.Refusal(f"the export has format {head['format']}, and the report reads {FORMAT}")
    return _Reader(Run(head["job"], as_object(head["result"]), head["replayed"], head["export"],
                       head["export"]["times"], head["diagnosis"], head["full_diagnosis"],
                       head["end_ns"]))


def read(lines: Iterable[str]) -> Run:
    records = map(json.loads, lines)
    try:
        reader = _begin(next(records))
        for record in records:
            reader.take(record)
    except RecursionError as error:
        raise cli.Refusal("the trace's result or sites are nested too deeply") from error
    return reader.finish()


def play(trace: Path, platform: str | None) -> Run:
    with tempfile.TemporaryDirectory(prefix="hangar-") as folder:
        lines = Path(folder, "run.jsonl")
        words = [] if platform is None else ["--platform", platform]
        source = trace.absolute() if str(trace).startswith("-") else trace
        done = cli.run_hangar("export", source, "--to", "json", "-o", lines, *words)
        remarks = done.stderr.splitlines(keepends=True)
        if done.status != 0:
            sys.stderr.writelines(remarks)
            raise SystemExit(done.status if done.status > 0 else 128 - done.status)
        sys.stderr.writelines(remarks[:-1])  # The last says where the lines went.
        with lines.open(encoding="utf-8", errors="replace") as file:
            return read(file)


def as_object(value: Any) -> cli.Json:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def as_number(value: Any) -> int | None:
    return value if type(value) is int else None


def as_text(value: Any) -> str:
    return cli.printable(str(value)) if type(value) in (str, int, float) else ""
