"""Runs each row's two sides in turn, and prints the ratio of their medians. It exits 0 if all could
be measured, whether or not they met their targets."""
import argparse
import fnmatch
import functools
import os
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from bench.process import Failure
from bench.rows import ROWS, Row
from bench.validation import validate
from bench.workshop import Workshop

BUILD = Path(os.environ.get("HANGAR_BUILD", Path(__file__).resolve().parents[1] / "build"))
VALIDATION = "validation"
NAMES = [*(row.name for row in ROWS), VALIDATION]


def compare(row: Row, shop: Workshop, repeats: int) -> None:
    pairs = [(row.ours(shop), row.peer(shop)) for _ in range(repeats)]
    ours, peer = (statistics.median(side) for side in zip(*pairs))
    print(row.line(ours, peer), flush=True)


def alone(row: Row, shop: Workshop, repeats: int) -> None:
    ours = statistics.median(row.ours(shop) for _ in range(repeats))
    print(f"| `{row.name}` | {ours:.3g} {row.unit} | | | | |", flush=True)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__,
                                     epilog=f"Rows: {', '.join(NAMES)}")
    parser.add_argument("patterns", nargs="*", metavar="ROW", default=["*"],
                        help="a name, or a pattern such as 'tcp-*'; by default all")
    parser.add_argument("--repeats", type=int, metavar="N",
                        help="runs of each side; by default each row's own")
    parser.add_argument("--alone", action="store_true", help="leave out the peer, while tuning")
    arguments = parser.parse_args()
    if arguments.repeats is not None and arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    if not (BUILD / "bin" / "hangar").exists():
        parser.error(f"{BUILD} holds no build; ./dev build makes one")
    for pattern in arguments.patterns:
        if not fnmatch.filter(NAMES, pattern):
            parser.error(f"no row is called {pattern}; --help lists them")
    return arguments


def succeeds(name: str, work: Callable[[], None]) -> bool:
    try:
        work()
    except Failure as failure:
        print(f"{name}: {failure}", file=sys.stderr)
        return False
    return True


def main() -> int:
    arguments = parse_arguments()
    chosen = {name for pattern in arguments.patterns for name in fnmatch.filter(NAMES, pattern)}
    measure = alone if arguments.alone else compare
    with tempfile.TemporaryDirectory(prefix="hangar-bench-") as folder:
        shop = Workshop(BUILD.resolve(), Path(folder))
        if chosen != {VALIDATION}:
            print("| Row | Hangar | Peer | Ratio | Target | |\n|---|---|---|---|---|---|")
        done = [succeeds(row.name,
                         functools.partial(measure, row, shop, arguments.repeats or row.repeats))
                for row in ROWS if row.name in chosen]
        if VALIDATION in chosen:
            done.append(succeeds(VALIDATION, functools.partial(validate, shop)))
    return 0 if all(done) else 1


sys.exit(main())
