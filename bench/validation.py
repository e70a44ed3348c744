"""Holds predictions, ours and SMPI's, to real TCP over links of a known rate.

Both simulators are calibrated from the same measurements of two ranks, and then predict five
patterns on more. docs/calibration.md has the method and the table.
"""
import json
import statistics
from pathlib import Path
from typing import Any

from bench import testbed
from bench.process import Command
from bench.workshop import SMPI_USUAL, Workshop

PATTERNS = ["incast", "all-to-all", "broadcast", "allreduce", "halo"]
SIZES = [32 << 10, 128 << 10]  # Below and above tcp's eager limit.
CASES = [f"{pattern}:{size}" for pattern in PATTERNS for size in SIZES]
RANKS = [4, 8]
REPEATS = 6
FEWEST_JOBS, MOST_JOBS, STANDARD_ERROR = 4, 20, 0.015
SEEDS = 32
WINDOW = 8
MEDIAN_TARGET, WORST_TARGET = 0.05, 0.15

HOST_KEYS = ["latency", "send_overhead", "receive_overhead"]
HOST_STEPS = [f"{pattern}:{1 << shift}:4:61:{WINDOW}" for pattern in ("bandwidth", "latency")
              for shift in range(0, 16, 2)]
PAIR_JOBS = [[f"bandwidth:{1 << shift}:{1 + (8192 >> shift)}:3:{WINDOW}"
              for shift in range(9, 17)],
             [f"latency:{1 << shift}:1:{3 + (1 << 18 - shift)}:1" for shift in range(12, 18)],
             [f"idle:{1 << shift}:1:61:1" for shift in range(12)]]

SMPI_STAR = """<?xml version='1.0'?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <cluster id="star" prefix="node" suffix="" radical="0-{last}" speed="1Gf" bw="{rate}Bps"
           lat="{latency}s" sharing_policy="SPLITDUPLEX"/>
</platform>
"""


def times(shop: Workshop, commands: list[Command]) -> list[float]:
    """For each case, the mean over the commands."""
    runs = [[float(line.split()[1]) for line in shop.measure(command).output.splitlines()]
            for command in commands]
    return [statistics.mean(case) for case in zip(*runs, strict=True)]


def real_time(shop: Workshop, job: Command) -> float:
    """Ranks settle into a rhythm that differs from job to job, so some cases need many jobs."""
    seconds = [times(shop, [job])[0] for _ in range(FEWEST_JOBS)]
    while len(seconds) < MOST_JOBS and (statistics.stdev(seconds) / len(seconds) ** 0.5
                                        > STANDARD_ERROR * statistics.mean(seconds)):
        seconds += times(shop, [job])
    return statistics.mean(seconds)


def fit(shop: Workshop, jobs: list[Command], *options: str) -> dict[str, Any]:
    """Writes platform.yaml."""
    (shop.folder / "pair.txt").write_text("".join(shop.measure(job).output for job in jobs))
    shop.measure([shop.hangar, "calibrate", "--bandwidth", "pair.txt", "--latency", "pair.txt",
                  "--window", str(WINDOW), *options, "-o", "platform.yaml", "--json", "fit.json"])
    return dict(json.loads((shop.folder / "fit.json").read_text()))


def calibrate(shop: Workshop, bed: testbed.Testbed) -> list[dict[str, float | str]]:
    """Returns the rows measured over the links. Those are so slow that they hide the hosts' own
    costs, which therefore come from short messages over loopback."""
    pair = shop.hangar.parents[1] / "lib" / "hangar" / "hangar-pair"
    hosts = fit(shop, [bed.unshaped_job(shop.hangar, [pair, *HOST_STEPS])])["platform"]
    given = [f"--set={key}={hosts[key]}" for key in HOST_KEYS]
    jobs = [bed.job(shop.hangar, 2, [pair, *steps]) for steps in PAIR_JOBS]
    return list(fit(shop, jobs, *given)["rows"])


def smpi_command(shop: Workshop, rows: list[dict[str, float | str]], ranks: int) -> Command:
    """SMPI's own method: a factor on the bandwidth for each range of sizes, from the ping-pong.
    It gets tcp's eager limit, and its model of Open MPI's choice of algorithms."""
    one_way = {int(row["bytes"]): float(row["measured"]) / 1e6 for row in rows
               if row["pattern"] != "bandwidth"}
    rate = 1e6 * max(float(row["measured"]) for row in rows if row["pattern"] == "bandwidth")
    latency = min(one_way.values())
    # Where a token bucket lets one message beat the link, a stream of them cannot.
    factors = ";".join(f"{size - 1}:{min(1, size / rate / max(seconds - latency, 1e-9)):.4f}"
                       for size, seconds in sorted(one_way.items()))
    settings = [*SMPI_USUAL, f"--cfg=smpi/bw-factor:{factors}", "--cfg=smpi/lat-factor:0:1",
                "--cfg=smpi/async-small-thresh:65480", "--cfg=smpi/send-is-detached-thresh:65480",
                "--cfg=smpi/coll-selector:ompi"]
    command = shop.smpi(settings, ranks, "patterns", str(REPEATS), *CASES)
    platform = Path(command[command.index("-platform") + 1])
    platform.write_text(SMPI_STAR.format(last=ranks - 1, rate=rate, latency=latency / 2))
    return command


def compare(shop: Workshop, bed: testbed.Testbed, rows: list[dict[str, float | str]],
            ranks: int) -> list[tuple[float, float]]:
    """Prints each case's line, and returns our error and SMPI's."""
    program: Command = [shop.ours("patterns"), str(REPEATS)]
    real = [real_time(shop, bed.job(shop.hangar, ranks, [*program, case])) for case in CASES]
    ours = times(shop, [[shop.hangar, "run", "--platform", "platform.yaml", "--seed", str(seed),
                         "-np", str(ranks), *program, *CASES] for seed in range(SEEDS)])
    smpi = times(shop, [smpi_command(shop, rows, ranks)])
    errors = [(mine / truth - 1, theirs / truth - 1)
              for truth, mine, theirs in zip(real, ours, smpi, strict=True)]
    for case, truth, (mine, theirs) in zip(CASES, real, errors):
        name, size = case.split(":")
        print(f"| {name} | {int(size) >> 10} | {ranks} | {truth * 1e3:.0f} | {mine:+.1%} | "
              f"{theirs:+.1%} |", flush=True)
    return errors


def validate(shop: Workshop) -> None:
    with testbed.star(max(RANKS)) as bed:
        rows = calibrate(shop, bed)
        print((shop.folder / "platform.yaml").read_text())
        print("| Pattern | KiB | Ranks | Real, ms | Hangar | SMPI |\n|---|---|---|---|---|---|")
        errors = [pair for ranks in RANKS for pair in compare(shop, bed, rows, ranks)]
    ours, smpi = ([abs(error) for error in side] for side in zip(*errors))
    print(f"| Median | | | | {statistics.median(ours):.1%} | {statistics.median(smpi):.1%} |\n"
          f"| Worst | | | | {max(ours):.1%} | {max(smpi):.1%} |")
    is_met = statistics.median(ours) <= MEDIAN_TARGET and max(ours) <= WORST_TARGET
    print(f"\nA median of {MEDIAN_TARGET:.0%} and a worst of {WORST_TARGET:.0%}: "
          f"{'met' if is_met else 'missed'}")
