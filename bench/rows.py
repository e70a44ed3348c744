"""What is compared with what, and the ratio to reach."""
import math
import os
from collections.abc import Callable
from dataclasses import dataclass

from bench.process import Command, Failure
from bench.workshop import SMPI_BEST, SMPI_USUAL, Workshop

MESSAGES = 300_000
SEARCH_RUNS = 1000
SMPI_RESTARTS = 10
LARGE_BYTES = 4 << 20
ROUND_TRIPS = {"tcp": 20_000, "vader": 200_000}

Side = Callable[[Workshop], float]


@dataclass
class Row:
    """The ratio is ours over the peer's, or the inverse for a row that states a speed-up."""
    name: str
    unit: str
    ours: Side
    peer: Side
    at_least: float | None = None
    at_most: float | None = None
    speed_up: bool = False
    repeats: int = 5

    def line(self, ours: float, peer: float) -> str:
        """The row of the table. Its ratio is rounded against us, so a miss never reads as met."""
        percent = 100 * peer / ours if self.speed_up else 100 * ours / peer
        if self.at_least is not None:
            ratio = math.floor(percent) / 100
            target, is_met = f"at least {self.at_least}", ratio >= self.at_least
        else:
            ratio = math.ceil(percent) / 100
            target, is_met = f"at most {self.at_most}", ratio <= (self.at_most or 0)
        return (f"| `{self.name}` | {ours:.3g} {self.unit} | {peer:.3g} {self.unit} | "
                f"{ratio:.2f} | {target} | {'met' if is_met else 'missed'} |")


def against_smpi(name: str, times: float, btl: str, ranks: int, *program: str,
                 settings: list[str] = SMPI_USUAL) -> Row:
    return Row(name, "CPU s",
               lambda shop: shop.measure(shop.simulated(btl, ranks, *program)).cpu_seconds,
               lambda shop: shop.measure(shop.smpi(settings, ranks, *program)).cpu_seconds,
               at_least=times, speed_up=True, repeats=3)


def exchange(btl: str, ranks: int, times: float) -> Row:
    return against_smpi(f"{btl}-{ranks}", times, btl, ranks, "exchange", str(MESSAGES))


def gibibytes(ranks: int, *program: str) -> Side:
    return lambda shop: shop.measure(shop.simulated("openib", ranks, *program),
                                     weighs=True).peak_bytes / 2**30


def cpu_seconds(btl: str, ranks: int, *program: str) -> Side:
    return lambda shop: shop.measure(shop.simulated(btl, ranks, *program)).cpu_seconds


def on_cores(count: int, command: Command) -> Command:
    cores = sorted(os.sched_getaffinity(0))[:count]
    if len(cores) < count:
        raise Failure(f"this row needs {count} cores")
    return ["taskset", "-c", ",".join(map(str, cores)), *command]


def search_rate(cores: int) -> Side:
    return lambda shop: SEARCH_RUNS / shop.measure(on_cores(cores, [
        shop.hangar, "explore", "--runs", str(SEARCH_RUNS), "--jobs", str(cores),
        "--mca", "btl", "self,tcp", "-np", "8", shop.ours("barrier")])).wall_seconds


def restart_rate(shop: Workshop) -> float:
    command = on_cores(1, shop.smpi(SMPI_USUAL, 8, "barrier"))
    return SMPI_RESTARTS / sum(shop.measure(command).wall_seconds for _ in range(SMPI_RESTARTS))


Launch = Callable[[Workshop, str, list[str]], Command]


def plain(shop: Workshop, btl: str, program: list[str]) -> Command:
    return shop.real(btl, [], *program)


def recorded(shop: Workshop, btl: str, program: list[str]) -> Command:
    return shop.real(btl, ["--record", "recorded.hangar"], *program)


def open_mpi(shop: Workshop, btl: str, program: list[str]) -> Command:
    return shop.open_mpi(btl, *program)


def captured(shop: Workshop, btl: str, program: list[str]) -> Command:
    return [shop.hangar, "capture", "-o", "captured.hangar", "--", *shop.open_mpi(btl, *program)]


def latency(launch: Launch, btl: str) -> Side:
    program = ["ping_pong", "8", str(ROUND_TRIPS[btl])]
    return lambda shop: 1e6 * float(shop.measure(launch(shop, btl, program)).output)


def bandwidth(launch: Launch, btl: str) -> Side:
    program = ["ping_pong", str(LARGE_BYTES), "100"]
    return lambda shop: LARGE_BYTES / 1e9 / float(shop.measure(launch(shop, btl, program)).output)


ROWS = [
    exchange("openib", 64, 2),
    exchange("openib", 1024, 5),
    exchange("openib", 4096, 10),
    exchange("tcp", 64, 1),
    exchange("tcp", 1024, 3),
    against_smpi("all-to-all-128", 1, "tcp", 128, "all_to_all"),
    against_smpi("barrier-16384", 2, "openib", 16384, "barrier", settings=SMPI_BEST),
    Row("barrier-65536", "GiB", gibibytes(65536, "barrier"), lambda _: 12, at_most=1, repeats=1),
    Row("explore-1-core", "runs/s", search_rate(1), restart_rate, at_least=15, repeats=9),
    Row("explore-2-cores", "runs/s", search_rate(2), search_rate(1), at_least=1.8, repeats=3),
    Row("tcp-latency", "us", latency(plain, "tcp"), latency(open_mpi, "tcp"), at_most=1),
    Row("tcp-bandwidth", "GB/s", bandwidth(plain, "tcp"), bandwidth(open_mpi, "tcp"),
        at_least=0.95),
    Row("vader-latency", "us", latency(plain, "vader"), latency(open_mpi, "vader"), at_most=1.25),
    Row("vader-bandwidth", "GB/s", bandwidth(plain, "vader"), bandwidth(open_mpi, "vader"),
        at_least=0.9),
    Row("record", "us", latency(recorded, "tcp"), latency(plain, "tcp"), at_most=1.05,
        repeats=41),
    Row("capture", "us", latency(captured, "tcp"), latency(open_mpi, "tcp"), at_most=1.05,
        repeats=41),
    Row("tenfold-time", "CPU s", cpu_seconds("openib", 64, "exchange", str(10 * MESSAGES)),
        cpu_seconds("openib", 64, "exchange", str(MESSAGES)), at_most=11, repeats=3),
    # Resident memory differs by some pages between two runs of one job.
    Row("tenfold-memory", "GiB", gibibytes(64, "exchange", str(10 * MESSAGES)),
        gibibytes(64, "exchange", str(MESSAGES)), at_most=1.01, repeats=1),
    # A quadratic cost would give 100.
    Row("tenfold-matching", "CPU s", cpu_seconds("tcp", 2, "matching", "100000"),
        cpu_seconds("tcp", 2, "matching", "10000"), at_most=20, repeats=3),
]
