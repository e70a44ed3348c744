"""Fit a platform to the output of osu_bw and osu_latency, or to a real world."""
import argparse
import json
import math
import re
import statistics
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from hangar_analysis import cli, fit, fit_patterns, osu
from hangar_analysis.fit_patterns import Point
from hangar_analysis.osu import Pattern

MAX_FILE_BYTES = 4 << 20
MAX_MESSAGE_BYTES = 64 << 20
MAX_WINDOW = 1024
FEWEST_ROWS, MOST_ROWS = 4, 100
COARSEST_ROUNDING = 0.05
LOOSEST_FACTOR = 1.5
POOR_MEDIAN, POOR_WORST = 0.05, 0.15
NETWORKS = ("ofi", "openib", "tcp")  # By precedence.
# These choose among the real machine's devices, so they mean nothing on the fitted platform.
OF_THE_MACHINE = re.compile(r"_if_(in|ex)clude$|_gid_index$|_ofi_interface$|_verbose$")


def parse_arguments(words: list[str]) -> argparse.Namespace:
    parser = cli.Parser("calibrate", __doc__)
    parser.add_argument("-o", "--output", metavar="FILE", type=Path, required=True,
                        help="The platform to write")
    for name, program in (("bandwidth", "osu_bw"), ("latency", "osu_latency")):
        parser.add_argument(f"--{name}", metavar="FILE", type=Path,
                            help=f"What {program} printed; - is standard input")
    parser.add_argument("--on", choices=["sim", "host", "roce"],
                        help="With no file, the world to measure; by default host")
    parser.add_argument("--mca", "-mca", nargs=2, metavar=("NAME", "VALUE"), action="append",
                        default=[], help="Set a parameter as it was in the measured run")
    parser.add_argument("--set", metavar="KEY=VALUE", action="append", default=[],
                        help="Give a key of the platform, which is then not fitted")
    parser.add_argument("--window", metavar="N", type=int, default=64,
                        help="Messages in flight, as osu_bw's -W; by default 64")
    arguments = parser.parse_args(words)
    if not 1 <= arguments.window <= MAX_WINDOW:
        parser.error(f"--window needs a number from 1 to {MAX_WINDOW}")
    if arguments.on in ("host", "roce") and (arguments.bandwidth or arguments.latency):
        parser.error(f"--on {arguments.on} measures that world, so it cannot go with a file")
    return arguments


def read_tables(path: Path) -> list[osu.Table]:
    try:
        with (sys.stdin.buffer if str(path) == "-" else path.open("rb")) as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise cli.Refusal(f"cannot read {path}: {error.strerror}") from error
    if len(data) > MAX_FILE_BYTES:
        raise cli.Refusal(f"{path} is over {MAX_FILE_BYTES >> 20} MiB; keep only the table")
    return osu.parse(data.decode(json.detect_encoding(data), errors="replace"))


def usable_points(path: Path, pattern: Pattern, rows: Sequence[osu.Row]) -> list[Point]:
    usable = [row for row in rows if row.rounding <= COARSEST_ROUNDING * row.figure
              and (pattern is Pattern.BANDWIDTH) <= row.bytes <= MAX_MESSAGE_BYTES]
    if unused := [str(row.bytes) for row in rows if row not in usable[:MOST_ROWS + 1]][:MOST_ROWS]:
        cli.notice(f"{path}: not using {pattern.value} at {', '.join(unused)} bytes: too few "
                   f"digits, or over {MAX_MESSAGE_BYTES >> 20} MiB")
    if len(usable) < FEWEST_ROWS and pattern is not Pattern.IDLE:
        raise cli.Refusal(f"{path} has {len(usable)} usable rows of {pattern.value}, and a fit "
                          f"needs {FEWEST_ROWS}")
    return [Point(pattern, row) for row in usable]


def points_of(path: Path, tables: list[osu.Table], pattern: Pattern) -> list[Point]:
    rows = osu.select(tables, pattern)
    if not rows and pattern is not Pattern.IDLE:
        others = {table.foreign or table.pattern.value for table in tables if table.pattern}
        instead = f", only {' and '.join(sorted(others))}" if others else ""
        raise cli.Refusal(f"{path} has no table of point-to-point {pattern.value}{instead}")
    if len(rows) > MOST_ROWS:
        raise cli.Refusal(f"{path} has over {MOST_ROWS} sizes of {pattern.value}")
    return usable_points(path, pattern, rows)


def read_points(arguments: argparse.Namespace) -> list[Point]:
    """One file may be given twice, and is read once."""
    wanted: dict[Path, list[Pattern]] = {}
    for pattern, path in zip(Pattern, (arguments.bandwidth, arguments.latency, arguments.latency)):
        if path is not None:
            wanted.setdefault(path, []).append(pattern)
    points = []
    for path, patterns in wanted.items():
        try:
            tables = read_tables(path)
            points += [point for pattern in patterns for point in points_of(path, tables, pattern)]
        except osu.Malformed as error:
            raise cli.Refusal(f"{path}:{error.line}: {error}") from error
    return points


def mca_options(arguments: argparse.Namespace) -> list[str]:
    defaults = {"btl": "self,openib"} if arguments.on == "roce" else {}
    return [word for pair in {**defaults, **dict(arguments.mca)}.items()
            for word in ("--mca", *pair)]


def protocol_parameters(options: Sequence[str]) -> dict[str, str]:
    """Those that were set, from whatever source."""
    run = cli.run_hangar("info", *options)
    if run.result is None:
        raise cli.Refusal(run.stderr.strip().removeprefix("hangar: "))
    sys.stderr.write(run.stderr)
    return {entry["name"]: str(entry["value"]) for entry in run.result["parameters"]
            if entry["source"] != "default" and not OF_THE_MACHINE.search(entry["name"])
            and entry["name"].startswith(("btl", "pml", "coll"))}


def transport_of(btl: str) -> str:
    for name in NETWORKS:
        if name in btl.split(","):
            return name
    raise cli.Refusal(f"a platform describes the network, and btl {btl} has none; add one of "
                      f"{', '.join(NETWORKS)}")


def given_keys(settings: Sequence[str]) -> dict[str, str]:
    given = {}
    for setting in settings:
        key, _, value = setting.partition("=")
        if not value or key in ("mca", "calibration"):
            raise cli.Refusal(f"--set needs a key and a value, as latency=1.2us, not '{setting}'")
        given[key] = value
    return given


def error_of(predicted: Point, measured: Point) -> float:
    return predicted.row.figure / measured.row.figure - 1


def summary(errors: Iterable[float]) -> dict[str, float]:
    sizes = [abs(error) for error in errors]
    return {"count": len(sizes), "median_error": statistics.median(sizes), "max_error": max(sizes)}


def describe_rows(points: Sequence[Point], fitted: fit.Fit) -> list[cli.Json]:
    return [{"pattern": point.pattern.value, "bytes": point.row.bytes, "unit": point.pattern.unit,
             "measured": point.row.figure, "predicted": predicted.row.figure,
             "error": error_of(predicted, point),
             "left_out_error":
                 error_of(fitted.left_out[index], point) if index in fitted.left_out else None}
            for index, (point, predicted) in enumerate(zip(points, fitted.predicted))]


def find_warnings(fitted: fit.Fit, left_out: Mapping[str, float], transport: str) -> list[str]:
    warnings = [f"the data cannot fix {key}"
                + (f" to within a factor of {factor:.1f}" if math.isfinite(factor) else "")
                + f"; if you know it, give --set {key}=VALUE"
                for key, factor in fitted.uncertainty.items() if factor > LOOSEST_FACTOR]
    if {"send_overhead", "receive_overhead"} <= fitted.values.keys():
        warnings.append("the data cannot tell send_overhead from receive_overhead, so they are "
                        "taken as equal")
    if transport != "tcp":
        warnings.append("the benchmarks reuse their buffers, so the data cannot fix the cost of "
                        "registration")
    if left_out["median_error"] > POOR_MEDIAN or left_out["max_error"] > POOR_WORST:
        warnings.append(f"some sizes fit poorly: the data are noisy, or the run did not use "
                        f"{transport} with these --mca values and this --window")
    return warnings


def in_words(errors: Mapping[str, float]) -> str:
    return f"median {errors['median_error']:.1%}, worst {errors['max_error']:.1%}"


def describe(points: Sequence[Point], fitted: fit.Fit, transport: str, source: str) -> cli.Json:
    rows = describe_rows(points, fitted)
    left_out = summary(row["left_out_error"] for row in rows if row["left_out_error"] is not None)
    loose = [key for key, factor in fitted.uncertainty.items() if factor > LOOSEST_FACTOR]
    sentence = (f"Fitted for {transport} to {len(rows)} figures {source}. Error on "
                f"{left_out['count']} that were left out: {in_words(left_out)}"
                + (f". Not fixed by the data: {', '.join(loose)}" if loose else ""))
    return {"outcome": "ok", "transport": transport, "calibration": sentence, "rows": rows,
            "left_out": left_out, "fitted": summary(row["error"] for row in rows),
            "uncertain": loose, "warnings": find_warnings(fitted, left_out, transport)}


def as_yaml(mapping: Mapping[str, object], indent: str = "") -> str:
    lines = []
    for key, value in mapping.items():
        if isinstance(value, dict):
            lines.append(f"{key}:\n{as_yaml(value, '  ')}")
        else:
            is_plain = re.fullmatch(r"\w[\w./+-]*", str(value))
            lines.append(f"{indent}{key}: {value if is_plain else json.dumps(value)}\n")
    return "".join(lines)


def print_result(result: cli.Json) -> None:
    print(f"{'Pattern':10}{'Bytes':>9}{'Measured':>12}{'Fitted':>12}{'':6}{'Error':>7}  Left out")
    for row in result["rows"]:
        left_out = "" if row["left_out_error"] is None else f"{row['left_out_error']:+10.1%}"
        digits = 2 if row["measured"] >= 1 else 5
        print(f"{row['pattern']:10}{row['bytes']:9}{row['measured']:12.{digits}f}"
              f"{row['predicted']:12.{digits}f} {row['unit']:5}{row['error']:+7.1%}{left_out}")
    print(f"\nOn sizes left out of a first fit, the error was: {in_words(result['left_out'])}.\n"
          f"On all sizes, this platform's error is: {in_words(result['fitted'])}.\n")
    shown = {key: value for key, value in result["platform"].items() if key != "calibration"}
    print(as_yaml(shown), end="", flush=True)


def gather(arguments: argparse.Namespace) -> tuple[list[Point], str]:
    """The points, and where they come from."""
    if arguments.bandwidth or arguments.latency:
        points = read_points(arguments)
        kinds = [name for name in ("bandwidth", "latency") if getattr(arguments, name)]
        return points, f"of pasted {' and '.join(kinds)}"
    world = arguments.on or "host"
    options = ["--on", world, *mca_options(arguments)]
    return fit_patterns.measure(options, arguments.window), f"measured on {world}"


def main(words: list[str]) -> int:
    arguments = parse_arguments(words)
    cli.spare_inputs([arguments.output, arguments.json], [arguments.bandwidth, arguments.latency])
    mca = protocol_parameters(mca_options(arguments))
    transport = transport_of(mca.get("btl", "tcp"))
    given: dict[str, object] = {**given_keys(arguments.set), **({"mca": mca} if mca else {})}
    with cli.staged(arguments.output) as draft:
        points, source = gather(arguments)
        if transport == "openib":  # Its model has no wake-up for these to fix.
            points = [point for point in points if point.pattern is not Pattern.IDLE]
        fitted = fit.fit(points, transport, given, arguments.window)
        result = describe(points, fitted, transport, source)
        result["platform"] = {"calibration": result["calibration"], **fitted.values, **given}
        draft.write_text(as_yaml(result["platform"]), encoding="utf-8")
        cli.write_json(arguments.json, result)
    print_result(result)
    for warning in result["warnings"]:
        cli.notice(f"warning: {warning}")
    return 0
