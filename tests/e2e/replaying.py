"""What the replay tests of every transport share."""
from dataclasses import dataclass

import pytest
from harness import TCP, count

REPLAY_SEED = 12345  # Not that of any recording, so that only forcing can make a replay agree.


@dataclass
class Transport:
    name: str
    flags: list
    worlds: list  # It is recorded in each, and each recording is replayed in all.
    runs: int = count(4, 50)


# Each test that takes `transport, world` from on_every_transport runs for every line.
TRANSPORTS = [
    Transport("tcp", TCP, ["sim", "host"]),
    Transport("vader", ["--mca", "btl", "self,vader"], ["sim", "host"]),
]

on_every_transport = pytest.mark.parametrize("transport, world", [
    pytest.param(transport, world, id=f"{transport.name}-{world}")
    for transport in TRANSPORTS for world in transport.worlds])


def record(hangar, world, seed, *job):
    """Returns the trace's path and the run's result."""
    trace = hangar.folder / f"{world}-{seed}.hangar"
    return trace, hangar("run", "--on", world, "--seed", seed, "--record", trace, *job)


def assert_replays(hangar, trace, recorded, worlds, program=None):
    """In each world it ends as recorded, and with the program it prints the same too."""
    for world in worlds:
        for options in [[]] + ([["--program", program]] if program else []):
            replay = hangar("replay", "--on", world, "--seed", REPLAY_SEED, *options, trace)
            replay.expect(recorded.status)
            assert replay.json["world"] == world
            assert replay.json["digest"] == recorded.json["digest"]
            assert replay.stdout == (recorded.stdout if options else "")


def differs_unforced(hangar, trace, recorded, world, program):
    """Whether the program, left to itself, does something else."""
    free = hangar("replay", "--on", world, "--seed", REPLAY_SEED, "--unforced",
                  "--program", program, trace)
    differs = free.json["digest"] != recorded.json["digest"]
    free.expect(112 if differs else recorded.status)
    return differs
