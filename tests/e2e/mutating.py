"""Builds a copy of Hangar whose simulated engine lacks one statement."""
import functools
import re
import shutil
import subprocess
from dataclasses import dataclass

from harness import BUILD, ROOT


@dataclass(frozen=True)
class Mutant:
    kind: str
    source: str
    function: str
    statements: tuple  # The first line of the function that holds each is dropped.

    def __str__(self):
        return f"{self.kind} in {self.function}"

    def text(self):
        lines = (ROOT / self.source).read_text().splitlines()
        [start] = [number for number, line in enumerate(lines)
                   if re.match(rf"\w.*\b{self.function}\(", line) and not line.endswith(";")]
        end = lines.index("}", start)
        for statement in self.statements:
            number = next(number for number in range(start, end) if statement in lines[number])
            assert lines[number].endswith(";")
            lines[number] = ";"
        return "\n".join(lines) + "\n"


@functools.cache
def build_commands():
    libraries = [str(path.relative_to(BUILD)) for path in BUILD.glob("lib/hangar/**/libmpich.so.12")
                 if "sim" in str(path.relative_to(BUILD))]
    listed = subprocess.run(["ninja", "-C", BUILD, "-t", "commands", *libraries], check=True,
                            capture_output=True, text=True)
    return libraries, listed.stdout.splitlines()


def run_in_build(command):
    subprocess.run(command, shell=True, cwd=BUILD, check=True, capture_output=True)


def build(mutant, folder):
    """Compiles one file and links again, as the build did. Returns the copy's `hangar`."""
    libraries, commands = build_commands()
    shutil.copytree(BUILD / "bin", folder / "bin")
    shutil.copytree(BUILD / "lib", folder / "lib", symlinks=True)
    source = folder / "mutant.c"
    source.write_text(mutant.text())
    objects = {}
    for command in commands:
        if command.endswith(f"/{mutant.source}"):
            original = re.search(r" -o (\S+)", command).group(1)
            objects[original] = str(folder / f"mutant{len(objects)}.o")
            command = command.replace(original, objects[original]).rsplit(" ", 1)[0]
            run_in_build(f"{command} {source}")
    assert objects
    for library in libraries:
        [command] = [command for command in commands if f" -o {library} " in command]
        for original, replacement in objects.items():
            command = command.replace(f" {original} ", f" {replacement} ")
        run_in_build(command.replace(f" -o {library} ", f" -o {folder / library} "))
    return folder / "bin" / "hangar"
