"""A recording replays in either world, and a replay that is not the recording says so."""
import shutil

import pytest
from harness import TCP, WORLDS, count
from replaying import assert_replays, record

RACY = ["-np", 3, *TCP]


def test_timing_dependent_runs_replay_in_both_worlds(hangar, program, world):
    racy = program("replay_racy.c")
    runs = count(4, 50)
    digests, outputs, unforced_differ = set(), set(), 0
    for seed in range(runs):
        trace, recorded = record(hangar, world, seed, *RACY, racy)
        recorded.expect(0)
        assert recorded.stdout.count("rank ") == 3
        digests.add(recorded.json["digest"])
        outputs.add(recorded.stdout)
        assert_replays(hangar, trace, recorded, WORLDS, racy)
        for other in WORLDS:
            free = hangar("replay", "--on", other, "--seed", 12345, "--unforced", "--program", racy,
                          trace)
            assert (free.status == 112) == (free.json["digest"] != recorded.json["digest"])
            unforced_differ += free.status == 112
    print(f"{world}: {runs} recordings, {len(digests)} digests; "
          f"{unforced_differ} of {2 * runs} unforced replays differ")
    assert len(digests) > runs / 2 and len(outputs) > runs / 2
    assert unforced_differ > runs


@pytest.mark.parametrize("settings", [
    ["--mca", "btl_tcp_free_list_max", 2, "--mca", "btl_tcp_sndbuf", 4096],
    ["--mca", "pmix_base_async_modex", 1, "--mca", "btl_tcp_flags", 1],
    ["--mca", "mpi_preconnect_all", 1, "--mca", "mpi_add_procs_cutoff", 100],
], ids=["shortage", "async-modex", "preconnect"])
def test_rare_paths_replay(hangar, program, world, settings):
    racy = program("replay_racy.c")
    for seed in range(count(1, 10)):
        trace, recorded = record(hangar, world, seed, "-np", 4, *TCP, *settings, racy)
        assert_replays(hangar, trace, recorded.expect(0), WORLDS, racy)


def test_the_programs_own_posix_calls_replay(hangar, program, world):
    posix = program("replay_posix.c")
    outputs = set()
    for seed in range(count(3, 30)):
        trace, recorded = record(hangar, world, seed, "-np", 2, *TCP, posix)
        assert recorded.expect(0).stdout.count(" 0x1 1x1;") == 2
        outputs.add(recorded.stdout)
        assert_replays(hangar, trace, recorded, WORLDS, posix)
    assert len(outputs) > 1


def test_netpipe_replays_with_its_clock(hangar, world):
    netpipe = shutil.which("NPmpich2")
    job = ["-np", 2, *TCP, netpipe, "-l", 1, "-u", count(2, 64), "-p", 0]
    trace, recorded = record(hangar, world, 0, *job)
    recorded.expect(0)
    measured = (hangar.folder / "np.out").read_text()
    for other in WORLDS:
        (hangar.folder / "np.out").unlink()
        replay = hangar("replay", "--on", other, "--program", netpipe, trace, timeout=600).expect(0)
        assert replay.json["digest"] == recorded.json["digest"]
        assert (hangar.folder / "np.out").read_text() == measured


def test_a_trace_outlives_its_program(hangar, program, world):
    copy = shutil.copy(program("replay_racy.c"), hangar.folder / "gone")
    trace, recorded = record(hangar, world, 0, *RACY, copy)
    copy.unlink()
    assert_replays(hangar, trace, recorded.expect(0), WORLDS)


def test_a_changed_eager_limit_diverges_at_the_first_header(hangar, program, world):
    trace, _ = record(hangar, "host", 0, *RACY, program("replay_racy.c"))
    replay = hangar("replay", "--on", world, "--mca", "btl_tcp_eager_limit", "1m", trace)
    assert replay.expect(112).json["outcome"] == "diverged"
    assert "header=RNDV" in replay.stderr and "header=MATCH" in replay.stderr


def test_another_program_diverges_at_its_first_call(hangar, program, world):
    trace, _ = record(hangar, "sim", 0, *RACY, program("replay_racy.c"))
    replay = hangar("replay", "--on", world, "--program", program("replay_posix.c"), trace)
    assert replay.expect(112).json["outcome"] == "diverged"
    assert "MPI_Init_thread" in replay.stderr and "clock_gettime" in replay.stderr


def test_a_loose_replay_keeps_what_the_program_saw(hangar, program, world):
    racy = program("replay_racy.c")
    changed = ["--on", world, "--loose", "--mca", "btl_tcp_eager_limit", "1m"]
    for seed in range(count(2, 20)):
        trace, recorded = record(hangar, "host", seed, *RACY, racy)
        replay = hangar("replay", *changed, "--program", racy, trace).expect(0)
        assert replay.stdout == recorded.stdout
        assert replay.json["digest"] != recorded.json["digest"]
        assert hangar("replay", *changed, trace).expect(0).json["calls"] == recorded.json["calls"]


def test_recording_does_not_change_a_simulated_run(hangar, program):
    job = [*RACY, program("replay_racy.c")]
    _, recorded = record(hangar, "sim", 7, *job)
    plain = hangar("run", "--seed", 7, *job).expect(0)
    assert plain.stdout == recorded.stdout
    assert (plain.json["digest"], plain.json["seconds"]) == (recorded.json["digest"],
                                                             recorded.json["seconds"])
