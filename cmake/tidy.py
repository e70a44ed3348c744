"""Runs clang-tidy once on each source, on every core, and says which files cost most.

Takes the build folder, and reads NUL-separated paths. The build's own database will not do: it has
the engine once per world, and lacks the programs that tests and examples build with hangar-mpicc.
"""
import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

# Matching the standard library's templates that nobody instantiates is most of a C++ file's cost.
CXX_FLAGS = ["-std=gnu++17", "-fdelayed-template-parsing"]
COSTLIEST_SHOWN = 5


@dataclass
class Verdict:
    source: Path
    clean: bool
    output: str
    cpu_seconds: float


def program_command(source: Path, build: Path) -> dict[str, object]:
    compiler = ["cc", "-std=gnu11"] if source.suffix == ".c" else ["c++"]
    includes = [f"-I{build / 'include' / 'hangar'}", f"-I{Path.cwd()}"]
    return {"directory": str(build), "file": str(source),
            "arguments": [*compiler, *includes, "-c", str(source)]}


def write_database(folder: Path, build: Path, sources: list[Path]) -> None:
    """It has exactly one command for each source."""
    commands = json.loads((build / "compile_commands.json").read_text())
    built = {Path(command["file"]).resolve(): command for command in reversed(commands)}
    (folder / "compile_commands.json").write_text(json.dumps(
        [built.get(source) or program_command(source, build) for source in sources], indent=1))


def check(database: Path, source: Path) -> Verdict:
    flags = [f"--extra-arg={flag}" for flag in CXX_FLAGS if source.suffix != ".c"]
    with subprocess.Popen(["clang-tidy", "--quiet", "-p", str(database), *flags, str(source)],
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        assert process.stdout is not None
        output = re.sub(r"(?m)^\d+ warnings? generated\.\n", "", process.stdout.read())
        _, status, usage = os.wait4(process.pid, 0)
    return Verdict(source, status == 0, output, usage.ru_utime + usage.ru_stime)


def summary(verdicts: list[Verdict]) -> str:
    costliest = sorted(verdicts, key=lambda verdict: -verdict.cpu_seconds)[:COSTLIEST_SHOWN]
    return (f"{len(verdicts)} files, {sum(not verdict.clean for verdict in verdicts)} with "
            f"findings, {sum(verdict.cpu_seconds for verdict in verdicts):.0f} CPU s; costliest: "
            + ", ".join(f"{one.source.name} {one.cpu_seconds:.1f}" for one in costliest))


def main() -> int:
    sources = [Path(name).resolve() for name in sys.stdin.read().split("\0") if name]
    sources.sort(key=lambda source: source.suffix == ".c")  # The slow ones first.
    verdicts = []
    cores = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(cores) as workers:
        database = Path(folder)
        write_database(database, Path(sys.argv[1]).resolve(), sources)
        for verdict in workers.map(lambda source: check(database, source), sources):
            print(verdict.output, end="", flush=True)
            verdicts.append(verdict)
    print(summary(verdicts))
    return 0 if all(verdict.clean for verdict in verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
