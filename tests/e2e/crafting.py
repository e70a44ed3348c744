"""Traces that no recording would give."""
import re
import subprocess

import tracefile
from harness import BIN, ROOT, finish

DEADLOCK = ROOT / "scenarios" / "eager-limit-deadlock" / "recorded.trace"
WORLD, BYTE = 1, 0x4c00010d
FIRST_MADE = 1 << 40  # The name of the main thread's first object of a kind.
BUFFER, NULL = (1, 0, 0), (0, 0, 0)


def read_kinds():
    listed = re.search(r"CALL_MPI_INIT\b.*?CALL_KIND_COUNT",
                       (ROOT / "engine" / "base" / "calls.h").read_text(), re.S)[0]
    return {name.lower(): kind
            for kind, name in enumerate(re.findall(r"CALL_(MPIX?_\w+)", listed), 32)}


KINDS = read_kinds()


def mpi(name, *arguments, places=()):
    """A list or a string becomes an array."""
    flat = [0]
    for argument in arguments:
        argument = list(argument.encode()) if isinstance(argument, str) else argument
        flat += [len(argument), *argument] if isinstance(argument, list) else [argument]
    return tracefile.call(KINDS[f"mpi_{name}"], flat, places)


def of_calls(*calls, ranks=1):
    """Every rank makes these calls after MPI_Init. With no schedule, a replay is loose."""
    trace = tracefile.Trace(DEADLOCK)
    trace.header.update(protocol_revision=0, ranks=ranks, placement=[0] * ranks)
    trace.header["programs"][0]["ranks"] = ranks
    trace.blocks = [tracefile.Section(tracefile.BLOCK, mpi("init") + b"".join(calls), rank)
                    for rank in range(ranks)]
    return trace


def with_text(value, text, spared=()):
    """Adds the text to every string of a JSON value, but for those under the keys `spared`."""
    if isinstance(value, dict):
        return {key: item if key in spared else with_text(item, text, spared)
                for key, item in value.items()}
    if isinstance(value, list):
        return [with_text(item, text, spared) for item in value]
    return value + text if isinstance(value, str) else value


def run_capped(folder, *words, megabytes=1024, cpu_seconds=10, env=None):
    """Each of the command's processes has these caps, and dumps no core."""
    return finish(subprocess.Popen(
        ["prlimit", f"--as={megabytes << 20}", f"--cpu={cpu_seconds}", "--core=0", BIN / "hangar",
         *map(str, words)], cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
        stderr=subprocess.PIPE, text=True, env=env, start_new_session=True))
