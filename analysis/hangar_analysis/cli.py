"""What the commands in Python share: messages, exit statuses, outputs, and running `hangar`."""
import argparse
import contextlib
import importlib
import io
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

EXIT_BAD_INPUT = 2
EXIT_UNAVAILABLE = 69

Json = dict[str, Any]

_hangar = Path("hangar")


class Refusal(Exception):
    """Ends the command with one line that names the cause."""

    def __init__(self, message: str, status: int = EXIT_BAD_INPUT) -> None:
        super().__init__(message)
        self.status = status


class Parser(argparse.ArgumentParser):
    def __init__(self, command: str, description: str) -> None:
        super().__init__(prog=f"hangar {command}", description=description, allow_abbrev=False)
        self.add_argument("--json", metavar="FILE", type=Path, help="Write the result for scripts")

    def error(self, message: str) -> NoReturn:
        raise Refusal(f"{message}; `{self.prog} --help` lists the options")


def printable(text: str) -> str:
    """Control characters, which a trace may hold, are made harmless."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def notice(text: str) -> None:
    print(f"hangar: {printable(text)}", file=sys.stderr)


@contextlib.contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Gives a file to write, which replaces `path` only if the block ends well."""
    try:
        if path.exists() and not path.is_file():
            yield path
            return
        target = path.resolve()
        with tempfile.TemporaryDirectory(prefix=".hangar-", dir=target.parent) as folder:
            draft = Path(folder, target.name)
            yield draft
            if target.exists():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
    except OSError as error:
        raise Refusal(f"cannot write {path}: {error.strerror}") from error


def write_text(path: Path, text: str) -> None:
    with staged(path) as draft:
        draft.write_text(text, encoding="utf-8")


def write_json(path: Path | None, result: Json) -> None:
    if path is not None:
        write_text(path, json.dumps(result, indent=2) + "\n")


def spare_inputs(outputs: Sequence[Path | None], inputs: Sequence[Path | None]) -> None:
    """Refuses an output that is also an input, or another output."""
    taken = {path.resolve(): "an input" for path in inputs if path is not None}
    for path in outputs:
        if path is None or (path.exists() and not path.is_file()):
            continue
        if path.resolve() in taken:
            raise Refusal(f"{path} would overwrite {taken[path.resolve()]} of this command")
        taken[path.resolve()] = "another output"


def hangar_path() -> Path:
    return _hangar


def installed(relative: str) -> Path:
    """A part of the installation, by its path from the folder above bin/."""
    return _hangar.parents[1] / relative


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str
    result: Json | None  # None if the command refused its input.


def run_hangar(command: str, *words: str | Path) -> Run:
    with tempfile.TemporaryDirectory(prefix="hangar-") as folder:
        report = Path(folder, "result.json")
        done = subprocess.run([_hangar, command, "--json", report, *words], capture_output=True,
                              stdin=subprocess.DEVNULL, text=True, errors="replace", check=False)
        result = json.loads(report.read_text()) if report.exists() else None
    return Run(done.returncode, done.stdout, done.stderr, result)


def _stop(number: int, _frame: object) -> NoReturn:
    """Unwinds, so that drafts are removed and children ended."""
    raise SystemExit(128 + number)


class _Remarks(io.FileIO):
    """Standard error. That nobody reads it must not cost the command its results."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError:
            return len(data)


def dispatch(hangar: str, module: str, *words: str) -> int:
    """Runs `main(words: list[str]) -> int` of that module."""
    global _hangar
    _hangar = Path(hangar)
    sys.stderr = io.TextIOWrapper(_Remarks(sys.stderr.fileno(), "w", closefd=False),
                                  errors="backslashreplace", write_through=True)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, _stop)
    try:
        status: int = importlib.import_module(f"{__package__}.{module}").main(list(words))
        sys.stdout.flush()
        return status
    except ModuleNotFoundError as error:
        notice(f"{sys.executable} lacks {error.name}, which Debian has as python3-{error.name}; "
               "HANGAR_PYTHON can name another Python")
        return EXIT_UNAVAILABLE
    except Refusal as refusal:
        notice(str(refusal))
        return refusal.status
    except (OSError, MemoryError) as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return 0
        notice(f"cannot go on: {str(error) or 'out of memory'}")
        return EXIT_BAD_INPUT
