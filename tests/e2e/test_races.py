"""The checked library finds data races in the engine, and none in a correct run."""
import pytest
from harness import TCP, WORLDS, count, line_of
from replaying import REPLAY_SEED, record

FINDING = 111
TRANSPORTS = [("sim", "tcp"), ("sim", "vader"), ("sim", "openib"), ("sim", "ofi"),
              ("host", "tcp"), ("host", "vader"), ("host", "ofi")]


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    monkeypatch.setenv("FI_SOCKETS_IFACE", "lo")


def job_on(btl, ranks, *job):
    return ["--checked", "-np", ranks, "--mca", "btl", f"self,{btl}", *job]


def pairs(result):
    """Each race as its rank, and both accesses with their innermost place."""
    return [(race["rank"], [(access["label"], access["thread"],
                             access["stack"][0]["file"], access["stack"][0]["line"])
                            for access in race["stacks"]])
            for race in result.json["findings"]]


def assert_same_pairs(hangar, trace, recorded, worlds, program):
    for world in worlds:
        for options in [[], ["--program", program]]:
            replay = hangar("replay", "--on", world, "--seed", REPLAY_SEED, *options, trace)
            assert pairs(replay.expect(FINDING)) == pairs(recorded)


@pytest.mark.parametrize("world, btl", TRANSPORTS)
def test_correct_programs_and_their_replays_are_clean(hangar, program, world, btl):
    for source in ["mpi_threads.c", "races_busy.c", *count([], ["replay_racy.c", "races_long.c"])]:
        for seed in range(count(1, 25)):
            trace, run = record(hangar, world, seed, *job_on(btl, 3, program(source)))
            run.expect(0)
        hangar("replay", "--on", "sim", "--seed", REPLAY_SEED, trace).expect(0)


@pytest.mark.parametrize("mode", ["returned", "serialized"])
def test_program_orders_its_calls_unseen(hangar, program, world, mode):
    hangar("run", "--on", world, *job_on("tcp", 1, program("races_handover.c"), mode)).expect(0)


def test_unordered_calls_race(hangar, program, world):
    job = ["--on", world, "-np", 1, *TCP, program("races_handover.c"), "overlap"]
    hangar("run", *job).expect(0)
    result = hangar("run", "--checked", *job).expect(FINDING)
    assert (result.json["outcome"], result.json["kind"]) == ("finding", "race")
    [race] = result.json["findings"]
    stacks = {access["label"]: access["stack"] for access in race["stacks"]}
    for stack, marker in [(stacks["read"], "the use"), (stacks["written"], "the replacement")]:
        assert "engine/mpi/" in stack[0]["file"]
        assert stack[-1]["line"] == line_of("races_handover.c", marker)


@pytest.mark.parametrize("btl, worlds", [("openib", ["sim"]), ("ofi", WORLDS)])
def test_registration_cache_race_is_found_and_replayed(hangar, program, btl, worlds):
    threads = program("races_long.c")
    found = hangar("explore", "--jobs", 1, "--runs", 200, "--record", "race.trace",
                   *job_on(btl, 2, "--defect", "mr-cache-race", threads)).expect(FINDING)
    assert found.json["kind"] == "race"
    for race in found.json["findings"]:
        assert all("engine/rcache/" in access["stack"][0]["file"] for access in race["stacks"])
    assert_same_pairs(hangar, "race.trace", found, worlds, threads)
    hangar("replay", "--fixed", "--loose", "--program", threads, "race.trace").expect(0)
