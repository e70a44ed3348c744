"""Traces that are changed at random, with valid checksums, go to the real commands."""
import json
import os
import random

import pytest
import tracefile
from crafting import BYTE, FIRST_MADE, run_capped
from harness import ROOT, Hangar, count
from leftovers import Marked

pytestmark = pytest.mark.unsanitized("caps the address space, where the shadow then does not fit")

SCENARIOS = ["eager-limit-deadlock", "gpu-bcast-hang", "ompi-3035-half-built-peer", "cq-lock-held",
             "tcp-bridge-address", "pmix-finalize-race", "libfabric-7396-crossed-connect"]
PROGRAMS = count([], ["mpi_communicators.c", "mpi_derived.c", "mpi_forms.c", "mpi_objects.c",
                      "mpi_requests.c", "replay_posix.c"])
NUMBERS = [0, 1, -1, 2, -2, 3, 7, 4096, 65536, BYTE, FIRST_MADE, FIRST_MADE + 1, 2**31 - 1, -2**31,
           2**38, 2**63 - 1, -2**63]
COMMANDS = ["explain t --full", "replay t --timeout 20", "export t --to json -o out",
            "shrink t -o out --emit-c out.c", "replay t --timeout 2 --on host"]


@pytest.fixture(scope="module")
def originals(tmp_path_factory, program):
    hangar = Hangar(tmp_path_factory.mktemp("originals"))
    for source in PROGRAMS:
        hangar("run", "-np", 2, "--record", f"{source}.trace", program(source))
    return [*(ROOT / "scenarios" / name / "recorded.trace" for name in SCENARIOS),
            *(hangar.folder / f"{source}.trace" for source in PROGRAMS)]


def mutate_stream(block, dice):
    """Puts another number in the place of one, so that most of what follows keeps its meaning."""
    ends = [0, *(at + 1 for at, byte in enumerate(block.raw) if byte < 0x80)]
    index = dice.randrange(len(ends) - 1)
    value = dice.choice(NUMBERS)
    folded = dice.choice([2 * value if value >= 0 else -2 * value - 1, dice.randrange(256)])
    block.raw = block.raw[:ends[index]] + tracefile.number(folded) + block.raw[ends[index + 1]:]


def mutate_json(parent, dice):
    key = dice.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
    if isinstance(parent[key], (dict, list)) and parent[key] and dice.random() < 0.9:
        mutate_json(parent[key], dice)
    else:
        parent[key] = dice.choice([dice.choice(NUMBERS), str(dice.choice(NUMBERS)), None, [], {}])


def mutant(path, dice):
    trace = tracefile.Trace(path)
    streams = [block for block in trace.blocks if block.kind == tracefile.BLOCK]
    if dice.random() < 0.5:
        trace.header["protocol_revision"] = 0  # A loose replay gets further.
        streams = [block for block in streams if block.stream != tracefile.SCHEDULE]
    for _ in range(dice.randint(1, 2)):
        choice = dice.random()
        if choice < 0.7:
            mutate_stream(dice.choice(streams), dice)
        elif choice < 0.75:
            dice.choice(streams).thread = dice.choice([0, 1, 2, 1 << 20, 2**32 - 1])
        elif choice < 0.85:
            name = dice.choice(list(trace.header["parameters"]))
            trace.header["parameters"][name] = str(dice.choice(NUMBERS))
        else:
            mutate_json(dice.choice([trace.header, trace.result, trace.sites]), dice)
    return trace


@pytest.mark.parametrize("seed", range(count(4, 400)))
def test_a_mutant_crashes_and_hangs_nothing(tmp_path, originals, seed):
    dice = random.Random(seed)
    mutant(dice.choice(originals), dice).save(tmp_path / "t")
    marked = Marked(tmp_path)
    report = tmp_path / "result.json"
    for command in COMMANDS:
        report.unlink(missing_ok=True)
        done = run_capped(tmp_path, *command.split(), "--json", report, megabytes=8192,
                          cpu_seconds=20, env={**os.environ, **marked.env})
        assert done.status >= 0 and (report.exists() or done.status in (1, 2)), done.stderr
        if command.startswith("replay") and report.exists():
            assert json.loads(report.read_text())["outcome"] != "crash", done.stderr
        marked.expect_nothing_left()
