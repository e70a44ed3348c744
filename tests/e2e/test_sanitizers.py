"""That a build's sanitizers see into the engine, and the threaded engine under ThreadSanitizer."""
import random
import re

import pytest
from harness import count
from replaying import assert_replays, record
from test_properties import FAULTS

TRANSPORTS = ["tcp", "vader", "ofi"]


def assert_blames_the_engine(reports, error):
    assert re.search(rf"SUMMARY: \w+Sanitizer: {error} \S*engine/mpi/comm\.c", reports), reports


@pytest.mark.sanitized("address")
@pytest.mark.parametrize("mistake, error", [("overflow", "heap-buffer-overflow"),
                                            ("misaligned", "undefined-behavior")])
def test_a_bad_access_by_the_engine_is_reported(hangar, program, take_reports, world, mistake,
                                                error):
    hangar("run", "--on", world, "-np", 1, program("sanitized_misuse.c"), mistake).expect(1)
    assert_blames_the_engine(take_reports(), error)


@pytest.mark.sanitized("thread")
def test_a_race_in_the_engine_is_reported(hangar, program, take_reports):
    hangar("run", "--on", "host", "-np", 1, program("sanitized_misuse.c"), "race").expect(66)
    assert_blames_the_engine(take_reports(), "data race")


def run_and_replay(hangar, btl, *options, program, arguments=()):
    """Unrecorded too, since recording takes locks that order the threads."""
    job = ["-np", 3, "--mca", "btl", f"self,{btl}", *options, program, *arguments]
    hangar("run", "--on", "host", *job).expect(0)
    trace, recorded = record(hangar, "host", 0, *job)
    assert_replays(hangar, trace, recorded.expect(0), ["host"], None if arguments else program)


@pytest.mark.sanitized("thread")
@pytest.mark.parametrize("btl, source", count(
    [("tcp", "mpi_threads.c"), ("vader", "replay_racy.c")],
    [(btl, source) for btl in TRANSPORTS for source in ["mpi_threads.c", "replay_racy.c"]]))
def test_threaded_programs_do_not_race(hangar, program, btl, source):
    for _ in range(count(1, 2)):
        run_and_replay(hangar, btl, program=program(source))


@pytest.mark.sanitized("thread")
@pytest.mark.parametrize("btl", count(["vader"], TRANSPORTS))
@pytest.mark.parametrize("seed", range(count(1, 8)))
def test_random_threaded_traffic_does_not_race(hangar, program, btl, seed):
    draws = random.Random(f"{btl} {seed}")
    faults = [word for fault in draws.sample(FAULTS, seed % 4) for word in ("--fault", fault)]
    plan = [draws.getrandbits(32), count(1, 3), draws.choice([300, 20_000, 200_000]),
            draws.randint(2, 3)]
    run_and_replay(hangar, btl, *faults, program=program("property_traffic.c"), arguments=plan)
