"""Runs each row's two sides in turn, and prints the ratio of their medians."""
import argparse
import fnmatch
import os
import statistics
import sys
import tempfile
from pathlib import Path

from bench.process import Failure
from bench.rows import ROWS, Row
from bench.workshop import Workshop

BUILD = Path(os.environ.get("HANGAR_BUILD", Path(__file__).resolve().parents[1] / "build"))


def compare(row: Row, shop: Workshop, repeats: int) -> str:
    pairs = [(row.ours(shop), row.peer(shop)) for _ in range(repeats)]
    ours, peer = (statistics.median(side) for side in zip(*pairs))
    ratio = round(row.ratio(ours, peer), 2)
    target = f"at least {row.at_least}" if row.at_least else f"at most {row.at_most}"
    return (f"{ours:.3g} {row.unit} | {peer:.3g} {row.unit} | {ratio:.2f} | {target} | "
            f"{'met' if row.is_met(ratio) else 'missed'}")


def alone(row: Row, shop: Workshop, repeats: int) -> str:
    return f"{statistics.median(row.ours(shop) for _ in range(repeats)):.3g} {row.unit} | | | |"


def parse_arguments() -> argparse.Namespace:
    names = [row.name for row in ROWS]
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__,
                                     epilog=f"Rows: {', '.join(names)}")
    parser.add_argument("patterns", nargs="*", metavar="ROW", default=["*"],
                        help="a name, or a pattern such as 'tcp-*'; by default all")
    parser.add_argument("--repeats", type=int, choices=range(1, 100), metavar="N",
                        help="runs of each side; by default each row's own")
    parser.add_argument("--alone", action="store_true", help="leave out the peer, while tuning")
    arguments = parser.parse_args()
    for pattern in arguments.patterns:
        if not fnmatch.filter(names, pattern):
            parser.error(f"no row is called {pattern}; --help lists them")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    failed = False
    print("| Row | Hangar | Peer | Ratio | Target | |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory(prefix="hangar-bench-") as folder:
        shop = Workshop(BUILD.resolve(), Path(folder))
        for row in ROWS:
            if not any(fnmatch.fnmatch(row.name, pattern) for pattern in arguments.patterns):
                continue
            try:
                cells = (alone if arguments.alone else compare)(
                    row, shop, arguments.repeats or row.repeats)
                print(f"| `{row.name}` | {cells} |", flush=True)
            except Failure as failure:
                print(f"{row.name}: {failure}", file=sys.stderr)
                failed = True
    return int(failed)


sys.exit(main())
