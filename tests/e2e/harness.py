"""Runs the built `hangar` command as a user would."""
import json
import os
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("HANGAR_BUILD", ROOT / "build"))
BIN = BUILD / "bin"
PROGRAMS = ROOT / "tests" / "programs"
WORLDS = ["sim", "host"]
TCP = ["--mca", "btl", "self,tcp"]


def count(sample, full):
    """How many cases to run: a sample in CI, the full count under `./dev soak`."""
    return full if os.environ.get("HANGAR_SOAK") == "1" else sample


def line_of(source, marker):
    """The number of the one line in tests/programs/`source` that holds `marker`."""
    lines = (PROGRAMS / source).read_text().splitlines()
    [number] = [index + 1 for index, line in enumerate(lines) if marker in line]
    return number


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str
    json: dict
    seconds: float

    def expect(self, status):
        assert self.status == status, f"exit {self.status}\n{self.stdout}\n{self.stderr}"
        return self


class Hangar:
    """Each call runs one command in `folder`, with --json, and is bounded in time."""

    def __init__(self, folder):
        self.folder = folder

    def start(self, *arguments, env=None):
        return subprocess.Popen(
            [BIN / "hangar", *map(str, arguments)], cwd=self.folder, text=True, errors="replace",
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
            env={**os.environ, **(env or {})}, start_new_session=True)

    def __call__(self, command, *arguments, env=None, timeout=120):
        report = self.folder / "result.json"
        report.unlink(missing_ok=True)
        began = time.monotonic()
        process = self.start(command, "--json", report, *arguments, env=env)
        try:
            stdout, stderr = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            process.communicate()
            raise
        seconds = time.monotonic() - began
        result = json.loads(report.read_text()) if report.exists() else None
        return Result(process.returncode, stdout, stderr, result, seconds)
