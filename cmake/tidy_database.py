"""Writes a compilation database with exactly one command for each file that clang-tidy checks.

The build compiles the engine once per world, and never compiles the programs that tests and
examples build with hangar-mpicc. Takes the build folder; reads NUL-separated paths.
"""
import json
import sys
from pathlib import Path


def program_command(source: Path, build: Path) -> dict[str, object]:
    compiler = ["cc", "-std=gnu11"] if source.suffix == ".c" else ["c++", "-std=gnu++17"]
    includes = [f"-I{build / 'include' / 'hangar'}", f"-I{Path.cwd()}"]
    return {"directory": str(build), "file": str(source),
            "arguments": [*compiler, *includes, "-c", str(source)]}


def main() -> None:
    build = Path(sys.argv[1]).resolve()
    commands = json.loads((build / "compile_commands.json").read_text())
    built = {Path(command["file"]).resolve(): command for command in commands}
    sources = [Path(name).resolve() for name in sys.stdin.read().split("\0") if name]
    json.dump([built.get(source) or program_command(source, build) for source in sources],
              sys.stdout, indent=1)


if __name__ == "__main__":
    main()
