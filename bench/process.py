"""Runs a command, and says what it and all its descendants cost."""
import os
import signal
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import IO

LIMIT_SECONDS = 1200
SAMPLE_SECONDS = 0.05

Command = list[str | Path]


class Failure(Exception):
    pass


@dataclass
class Cost:
    wall_seconds: float
    cpu_seconds: float
    peak_bytes: int
    output: str


def _resident_bytes(pid: int) -> int:
    """With page tables and descendants. Memory that they share counts for each."""
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
        children = [int(child) for task in Path(f"/proc/{pid}/task").iterdir()
                    for child in (task / "children").read_text().split()]
    except OSError:
        return 0
    own = sum(int(line.split()[1]) for line in lines if line.startswith(("VmHWM", "VmPTE")))
    return 1024 * own + sum(map(_resident_bytes, children))


class _Watch(threading.Thread):
    """Ends a command that overstays, and samples its memory if asked."""

    def __init__(self, pid: int, weighs: bool) -> None:
        super().__init__(daemon=True)
        self.pid, self.weighs, self.peak_bytes = pid, weighs, 0
        self.ended = threading.Event()

    def run(self) -> None:
        deadline = time.monotonic() + LIMIT_SECONDS
        while not self.ended.wait(SAMPLE_SECONDS if self.weighs else LIMIT_SECONDS):
            self.peak_bytes = max(self.peak_bytes, _resident_bytes(self.pid))
            if time.monotonic() >= deadline:
                os.kill(self.pid, signal.SIGTERM)


def _start(command: Command, folder: Path, output: IO[str],
           errors: IO[str]) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=output,
                                stderr=errors)
    except OSError as error:
        raise Failure(f"cannot run {command[0]}: {error.strerror}") from error


def measure(command: Command, folder: Path, weighs: bool = False) -> Cost:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        began = time.monotonic()
        with _start(command, folder, output, errors) as process:
            watch = _Watch(process.pid, weighs)
            watch.start()
            _, status, usage = os.wait4(process.pid, 0)
            wall_seconds = time.monotonic() - began
            watch.ended.set()
        output.seek(0)
        errors.seek(0)
        if status != 0:
            raise Failure(f"{' '.join(map(str, command))} exited with "
                          f"{os.waitstatus_to_exitcode(status)}:\n{errors.read()[-2000:]}")
        return Cost(wall_seconds, usage.ru_utime + usage.ru_stime,
                    max(watch.peak_bytes, 1024 * usage.ru_maxrss), output.read())
