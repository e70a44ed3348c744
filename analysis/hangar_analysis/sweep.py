"""`hangar predict --sweep`: one prediction for each combination of values, several at a time."""
import contextlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Generator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from . import cli, sweep_tables
from .sweep_rows import REFUSED, Row, Settings, combinations, parse_axis, row_of

PLOT_FORMATS = (".svg", ".png", ".pdf")
RUN_FIELDS = ("outcome", "kind", "digest", "world", "seed", "ranks", "calls", "seconds")


@dataclass
class Prediction:
    index: int
    process: "subprocess.Popen[bytes]"
    result_path: Path
    errors_path: Path


def start(index: int, settings: Settings, line: Sequence[str], folder: Path) -> Prediction:
    result_path, errors_path = folder / f"{index}.json", folder / f"{index}.txt"
    changes = [f"--set={name}={value}" for name, value in settings.items()]
    with errors_path.open("wb") as errors:
        process = subprocess.Popen(
            [cli.hangar_path(), "predict", "--json", result_path, *changes, *line],
            stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=errors)
    return Prediction(index, process, result_path, errors_path)


def await_any(running: dict[int, Prediction]) -> Prediction:
    ended = os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT)
    assert ended is not None
    prediction = running.pop(ended.si_pid)
    prediction.process.wait()
    return prediction


def run_all(rows: Sequence[Settings], line: Sequence[str],
            jobs: int) -> Generator[Prediction, None, None]:
    """Gives each as it ends. Its files last until the next is asked for."""
    running: dict[int, Prediction] = {}
    waiting = list(enumerate(rows))[::-1]
    with tempfile.TemporaryDirectory(prefix="hangar-") as folder:
        try:
            while waiting or running:
                while waiting and len(running) < jobs:
                    prediction = start(*waiting.pop(), line, Path(folder))
                    running[prediction.process.pid] = prediction
                prediction = await_any(running)
                yield prediction
                prediction.result_path.unlink(missing_ok=True)
                prediction.errors_path.unlink()
        finally:
            for prediction in running.values():
                prediction.process.terminate()
            for prediction in running.values():
                prediction.process.wait()


def notices_of(prediction: Prediction) -> list[str]:
    with prediction.errors_path.open(errors="replace") as errors:
        return [line.removeprefix("hangar: ").strip() for line in errors
                if line.startswith("hangar: ")]


def show_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\033[K{text}", end="", file=sys.stderr, flush=True)


class Sweep:
    """The rows so far, and what their runs said."""

    def __init__(self, wanted: Sequence[Settings]) -> None:
        self.wanted = wanted
        self.rows: dict[int, Row] = {}
        self.runs: dict[int, cli.Json] = {}
        self.notices: set[str] = set()

    def add(self, prediction: Prediction) -> None:
        index, notices = prediction.index, notices_of(prediction)
        if not prediction.result_path.exists():
            cause = notices[-1] if notices else f"exit status {prediction.process.returncode}"
            self.rows[index] = Row(self.wanted[index], REFUSED, cause=cause)
            return
        result = json.loads(prediction.result_path.read_text())
        self.rows[index] = row_of(self.wanted[index], result)
        self.runs[index] = {field: result.get(field) for field in RUN_FIELDS}
        self.notices.update(notices if result["outcome"] == "ok" else [])

    def run(self, line: Sequence[str], jobs: int) -> list[Row]:
        with contextlib.closing(run_all(self.wanted, line, jobs)) as predictions:
            for prediction in predictions:
                self.add(prediction)
                show_progress(f"{len(self.rows)} of {len(self.wanted)} predicted")
        show_progress("")
        return [self.rows[index] for index in sorted(self.rows)]


def row_to_json(row: Row) -> cli.Json:
    fields = asdict(row)
    figures = fields.pop("figures") or {}
    return {**fields, **figures}


def make_parser() -> cli.Parser:
    parser = cli.Parser("predict", "Run by `hangar predict --sweep`")
    parser.add_argument("--sweep", action="append", required=True)
    parser.add_argument("--set", action="append", default=[])
    parser.add_argument("--csv", type=Path)
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--jobs", type=int, default=0)
    parser.add_argument("--input", type=Path, action="append", default=[])
    return parser


def check_outputs(outputs: Sequence[Path | None], inputs: Sequence[Path]) -> None:
    """Before the runs, which may take hours."""
    cli.spare_inputs(outputs, inputs)
    for path in filter(None, outputs):
        if path.is_dir() or not (path.exists() or os.access(path.resolve().parent, os.W_OK)):
            raise cli.Refusal(f"cannot write {path}")


def main(words: list[str]) -> int:
    """The line of each row follows `--`."""
    own, line = words[:words.index("--")], words[words.index("--") + 1:]
    options = make_parser().parse_args(own)
    axes = [parse_axis(text) for text in options.sweep]
    for name in {text.partition("=")[0] for text in options.set} & {axis.name for axis in axes}:
        raise cli.Refusal(f"{name} is both set and swept")
    check_outputs([options.json, options.csv, options.plot], options.input)
    if options.plot is not None:
        if options.plot.suffix.lower() not in PLOT_FORMATS:
            raise cli.Refusal(f"--plot needs a name that ends in {', '.join(PLOT_FORMATS)}")
        from . import plots  # Slow to load, and may be missing: find that out first.

    sweep = Sweep(combinations(axes))
    rows = sweep.run(line, options.jobs or len(os.sched_getaffinity(0)))
    if not sweep.runs:
        raise cli.Refusal(rows[0].cause)
    for text in sorted(sweep.notices):
        cli.notice(text)
    cli.write_json(options.json, {**sweep.runs[min(sweep.runs)],
                                  "sweeps": [asdict(axis) for axis in axes],
                                  "rows": [row_to_json(row) for row in rows]})
    if options.csv is not None:
        cli.write_text(options.csv, sweep_tables.as_csv(rows))
    if options.plot is not None:
        plots.draw_sweep(axes, rows, options.plot)
    print(sweep_tables.as_text(rows), sweep_tables.assumptions_as_text(rows), sep="\n\n")
    return cli.EXIT_BAD_INPUT if len(sweep.runs) < len(rows) else 0
