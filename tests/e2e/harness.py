"""Runs the built `hangar` command as a user would."""
import functools
import json
import os
import re
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("HANGAR_BUILD", ROOT / "build")).absolute()
BIN = BUILD / "bin"
PROGRAMS = ROOT / "tests" / "programs"
WORLDS = ["sim", "host"]
TCP = ["--mca", "btl", "self,tcp"]


def sanitizers_of(build):
    cache = build / "CMakeCache.txt"
    setting = cache.exists() and re.search("^HANGAR_SANITIZERS:.*=(.+)", cache.read_text(), re.M)
    return setting[1].split(",") if setting else []


SANITIZERS = sanitizers_of(BUILD)
SLOWDOWN = 10 if SANITIZERS else 1  # Such a build is unoptimised too.


def count(sample, full):
    """How many cases to run: a sample in CI, the full count under `./dev soak`."""
    return full if os.environ.get("HANGAR_SOAK") == "1" else sample


def only_in_a_soak(test):
    test.__test__ = count(False, True)
    return test


def line_of(source, marker):
    """The number of the one line in tests/programs/`source` that holds `marker`."""
    lines = (PROGRAMS / source).read_text().splitlines()
    [number] = [index + 1 for index, line in enumerate(lines) if marker in line]
    return number


@functools.cache
def boot_guest():
    """Keeps the shared guest's boot out of each test's time limit and standard error."""
    subprocess.run([BIN / "hangar", "guest", "true"], stdin=subprocess.DEVNULL, check=True,
                   timeout=900)


def boot_guest_for(arguments):
    if "roce" in arguments or "--on=roce" in arguments or "guest" in arguments[:1]:
        boot_guest()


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


def finish(process, timeout=120, stdin=None):
    """Waits for a process from Hangar.start, and kills it if it takes too long."""
    began = time.monotonic()
    try:
        stdout, stderr = process.communicate(stdin, timeout=timeout * SLOWDOWN)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
        raise
    return Result(process.returncode, stdout, stderr, None, time.monotonic() - began)


class Hangar:
    """Each call runs one command in `folder`, with --json, and is bounded in time."""

    def __init__(self, folder):
        self.folder = folder

    def start(self, *arguments, env=None, **streams):
        boot_guest_for(arguments)
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE,
                   "stderr": subprocess.PIPE, **streams}
        return subprocess.Popen(
            [BIN / "hangar", *map(str, arguments)], cwd=self.folder, text=True, errors="replace",
            env={**os.environ, **(env or {})}, start_new_session=True, **streams)

    def guest(self, *command, env=None, timeout=120):
        """Runs any command where there is an rxe device. The result has no JSON."""
        return finish(self.start("guest", "--", *command, env=env), timeout)

    def __call__(self, command, *arguments, env=None, timeout=120):
        report = self.folder / "result.json"
        report.unlink(missing_ok=True)
        result = finish(self.start(command, "--json", report, *arguments, env=env), timeout)
        result.json = json.loads(report.read_text()) if report.exists() else None
        return result
