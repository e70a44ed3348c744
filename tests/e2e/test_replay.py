"""A recording replays in either world, and a replay that is not the recording says so."""
import re
import shutil

import pytest
from harness import TCP, WORLDS, count
from replaying import assert_replays, differs_unforced, on_every_transport, record

RACY = ["-np", 3, *TCP]


@on_every_transport
def test_timing_dependent_runs_replay_in_every_world(hangar, program, transport, world):
    racy = program("replay_racy.c")
    digests, outputs, unforced = set(), set(), []
    for seed in range(transport.runs):
        trace, recorded = record(hangar, world, seed, "-np", 3, *transport.flags, racy)
        assert recorded.expect(0).stdout.count("rank ") == 3
        digests.add(recorded.json["digest"])
        outputs.add(recorded.stdout)
        assert_replays(hangar, trace, recorded, transport.worlds, racy)
        unforced += [differs_unforced(hangar, trace, recorded, other, racy)
                     for other in transport.worlds]
    print(f"{transport.name} on {world}: {transport.runs} recordings, {len(digests)} digests; "
          f"{sum(unforced)} of {len(unforced)} unforced replays differ")
    assert len(digests) > transport.runs / 2 and len(outputs) > transport.runs / 2
    assert sum(unforced) > len(unforced) / 2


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


def test_crossed_connections_replay(hangar, program, world):
    """A refusal may or may not have been read by the time that its connection is given up."""
    crossed = program("replay_crossed.c")
    for seed in range(count(4, 100)):
        trace, recorded = record(hangar, world, seed, "-np", 8, *TCP, crossed)
        assert_replays(hangar, trace, recorded.expect(0), WORLDS)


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
    """It repeats each size for a fixed time, so large messages between hosts make few calls."""
    netpipe = shutil.which("NPmpich2")
    lowest, highest = count((2 << 20, 2 << 20), (1, 64))
    trace, recorded = record(hangar, world, 0, "--host", "a,b", *TCP, netpipe,
                             "-l", lowest, "-u", highest, "-p", 0)
    repeats = re.findall(r"(\d+) times", recorded.expect(0).stderr)
    results = hangar.folder / "np.out"
    measured = results.read_text()
    assert repeats and measured
    for other in WORLDS:
        results.unlink()
        replay = hangar("replay", "--on", other, "--program", netpipe, trace, timeout=600).expect(0)
        assert replay.json["digest"] == recorded.json["digest"]
        assert re.findall(r"(\d+) times", replay.stderr) == repeats
        assert results.read_text() == measured
    if world == "host":  # With the simulated clock in place of the recorded one, it counts anew.
        assert differs_unforced(hangar, trace, recorded, "sim", netpipe)


def test_stray_connections_leave_no_mark(hangar, program, world):
    stray = program("replay_stray.c")
    trace, recorded = record(hangar, world, 0, "-np", 2, *TCP, stray)
    assert sorted(recorded.expect(0).stdout.splitlines()) == [
        f"rank {rank} heard from {1 - rank}; the stranger got nothing" for rank in (0, 1)]
    assert_replays(hangar, trace, recorded, WORLDS)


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


def test_an_event_that_cannot_come_is_a_divergence(hangar, program):
    slow = program("hang_slow.c")
    trace, _ = record(hangar, "host", 0, "-np", 2, *TCP, slow, "naps", 0)
    replay = hangar("replay", "--program", slow, trace, "--", "pauses", 0).expect(112).json
    assert (replay["kind"], replay["rank"]) == ("stalled", 0)
    assert replay["recorded"] == "the answer to its connection (tcp, peer 1)"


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
