"""Runs the benchmarks' patterns with hangar-pair, in a real world or on a simulated platform."""
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hangar_analysis import cli, osu
from hangar_analysis.osu import Pattern

PROGRAM = "lib/hangar/hangar-pair"
LARGEST_MEASURED_BYTES = 4 << 20
IDLE_BYTES = (1, 16, 64, 256)
BATCHES = 7
BATCH_SECONDS = 0.004
LONGEST_ROUND_SECONDS = 0.15
CHEAP_ROUND_BYTES = 16 << 20
FEWEST_MESSAGES = 4
MOST_FIXED_SHARE = 0.01


@dataclass(frozen=True)
class Point:
    pattern: Pattern
    row: osu.Row

    @property
    def seconds(self) -> float:
        """For each message."""
        streams = self.pattern is Pattern.BANDWIDTH
        return (self.row.bytes / self.row.figure if streams else self.row.figure) / 1e6


def _step(pattern: Pattern, size: int, rounds: int, batches: int, window: int) -> str:
    return f"{pattern.value}:{size}:{rounds}:{batches}:{window}"


def _run(options: Sequence[str], steps: Sequence[str]) -> list[Point]:
    run = cli.run_hangar("run", *options, "-np", "2", "-N", "1", cli.installed(PROGRAM), *steps)
    if run.status != 0:
        cause = " ".join(run.stderr.replace("hangar: ", "").split())[:400]
        status = run.status if run.status == cli.EXIT_UNAVAILABLE else cli.EXIT_BAD_INPUT
        raise cli.Refusal(f"cannot run the benchmark between two hosts: {cause}", status)
    return [Point(table.pattern, row) for table in osu.parse(run.stdout) for row in table.rows
            if table.pattern is not None]


def _simulated_window(point: Point, window: int, quickest_seconds: float) -> int:
    """A simulation copies every byte, so long messages get a shorter window. It stays long enough
    to hide a round's fixed cost, which is at most that of the quickest round."""
    enough = max(FEWEST_MESSAGES, CHEAP_ROUND_BYTES / max(point.row.bytes, 1),
                 window * quickest_seconds / MOST_FIXED_SHARE / point.seconds)
    return math.ceil(min(window, enough))


def _simulated_steps(point: Point, window: int) -> list[str]:
    """Short messages take several rounds to settle; for long ones the size before is enough."""
    size = point.row.bytes
    round_bytes = (size + 1024) * (window if point.pattern is Pattern.BANDWIDTH else 1)
    rounds = 100 if point.pattern is Pattern.IDLE else min(32, (1 << 18) // round_bytes + 1)
    warm_up = [_step(point.pattern, size, rounds, 0, window)] if round_bytes < 8 << 20 else []
    return [*warm_up, _step(point.pattern, size, rounds, 1, window)]


def simulate(platform: Mapping[str, object], points: Sequence[Point], window: int) -> list[Point]:
    """The same sizes and patterns as they come out on a platform."""
    connect = _step(Pattern.LATENCY, 1, 1, 0, window)
    quickest = min((point.seconds for point in points if point.pattern is Pattern.BANDWIDTH),
                   default=math.inf)
    steps = [step for point in points
             for step in _simulated_steps(point, _simulated_window(point, window, quickest))]
    return _run(["--platform", json.dumps(platform, ensure_ascii=False)], [connect, *steps])


def measure(options: Sequence[str], window: int) -> list[Point]:
    """A short probe decides the rounds and the largest size, so that any link takes seconds."""
    short, long = _run(options, [_step(Pattern.LATENCY, size, 2, 3, 1) for size in (1, 1 << 16)])
    steps = []
    for pattern, messages in ((Pattern.BANDWIDTH, window), (Pattern.LATENCY, 2)):
        for size in (1 << shift for shift in range(LARGEST_MEASURED_BYTES.bit_length())):
            seconds = messages * (short.seconds + long.seconds * size / long.row.bytes)
            if seconds <= LONGEST_ROUND_SECONDS or size <= 1024:
                rounds = int(BATCH_SECONDS / seconds) + 1
                steps.append(_step(pattern, size, rounds, BATCHES, window))
    return _run(options, steps + [_step(Pattern.IDLE, size, 1, 21, 1) for size in IDLE_BYTES])
