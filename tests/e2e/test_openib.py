"""The openib BTL, on simulated verbs and on the kernel's Soft-RoCE."""
import re
import subprocess

import pytest
from harness import PROGRAMS as SOURCES
from harness import count
from replaying import assert_replays, record
from test_mpi import SMALL
from transport_suite import HANG, PROGRAMS

WORLDS = ["sim", "roce"]
SIZES = [1, 114, 2034, 12232, 65504, 1100000]


def openib(queues=None, method="udcm", **values):
    values = {"cpc_include": method, **({"receive_queues": queues} if queues else {}), **values}
    return ["--mca", "btl", "self,openib",
            *[word for name in values for word in ("--mca", f"btl_openib_{name}", values[name])]]


PER_PEER = "P,128,16:P,65536,8"
SHARED = "S,128,64:S,65536,16"
MIXED = "P,128,16:S,2048,32:S,65536,16"

# rdmacm cannot have shared queues only; test_rdmacm_needs_a_per_peer_queue_first has that case.
SETTINGS = {
    "per-peer-rdmacm": openib(PER_PEER, "rdmacm"),
    "shared-udcm": openib(SHARED),
    "mixed-rdmacm": openib(MIXED, "rdmacm"),
    "mixed-udcm": openib(MIXED),
    "per-peer-udcm": openib(PER_PEER),
    "default": openib(),
}
JOBS = {**PROGRAMS, "mpi_sizes.c": (2, SIZES), "mpi_collectives.c": (3, SMALL)}
SAMPLE_ON_ROCE = {"per-peer-rdmacm": "mpi_threads.c", "shared-udcm": "mpi_matching.c",
                  "mixed-rdmacm": "mpi_sizes.c", "mixed-udcm": "mpi_sizes.c",
                  "per-peer-udcm": "mpi_errors.c"}


@pytest.fixture(params=WORLDS)
def world(request):
    return request.param


def other(world):
    return [name for name in WORLDS if name != world]


def recorded_on(world):
    """For a test that replays in the other world: CI crosses one way, and the soak both."""
    return pytest.mark.parametrize("world", count([world], WORLDS))


def passes(hangar, world, *job):
    run = hangar("run", "--on", world, "--record", "job.trace", *job, timeout=900).expect(0)
    assert "passed" in run.stdout
    replay = hangar("replay", "job.trace", timeout=900).expect(0)
    assert replay.json["digest"] == run.json["digest"]
    return run


@pytest.mark.parametrize("world, setting", [
    *[("sim", name) for name in SETTINGS],
    *[("roce", name) for name in count(SAMPLE_ON_ROCE, SETTINGS)]])
def test_mpi_programs(hangar, world, program, setting):
    sample = ["mpi_matching.c", "mpi_sizes.c", "mpi_threads.c"]
    if world == "roce":
        sample = [SAMPLE_ON_ROCE.get(setting)]
    for source in count(sample, JOBS):
        ranks, arguments = JOBS[source]
        if world == "roce" and source == "mpi_sizes.c":
            arguments = count(SIZES[:-1], SIZES)  # Emulated, the last costs more than all the rest.
        passes(hangar, world, "-np", ranks, *SETTINGS[setting], program(source), *arguments)


@pytest.mark.parametrize("options", [
    openib("P,65536,2,1,1,2", free_list_max=4, free_list_num=1),
    openib("S,65536,2,1,1,1,1", ib_min_rnr_timer=1),
    openib("P,4096,8"),
    openib(flags=1),
    openib(flags=3, rdma_pipeline_frag_size=20000),
    [*openib(rdma_pipeline_send_length=70000), "--mca", "mpi_leave_pinned", 0],
    [*openib("P,65536,4", free_list_inc=1), "--mca", "rcache_grdma_size_limit", "1500k"],
], ids=["two-credits", "two-buffers", "small-buffers", "send-only", "put-only", "pipeline",
        "little-memory"])
def test_rare_paths(hangar, program, options):
    passes(hangar, "sim", "--host", "a,b", *options, program("mpi_sizes.c"), *SIZES[-3:])


def test_a_long_flood_keeps_its_order_across_queues(hangar, program):
    passes(hangar, "sim", "--host", "a,b", *openib(), program("mpi_wrap.c"))


def test_a_crowd_that_dials_one_rank_gets_through_with_one_repeat(hangar, program):
    """udcm repeats a lost datagram after 0.1 s, and again after 0.2 s."""
    run = hangar("run", "-np", count(256, 1024), "-N", 16, *openib(),
                 program("openib_shortage.c"), "crowd")
    assert run.expect(0).json["seconds"] < 0.2


def test_timing_dependent_runs_replay_in_the_other_world(hangar, world, program):
    racy = program("replay_racy.c")
    runs = count(1, 20)
    digests = set()
    for seed in range(runs):
        options = list(SETTINGS.values())[(seed + WORLDS.index(world)) % len(SETTINGS)]
        trace, recorded = record(hangar, world, seed, "-np", 3, *options, racy)
        digests.add(recorded.expect(0).json["digest"])
        assert_replays(hangar, trace, recorded, other(world), count(None, racy))
    print(f"openib on {world}: {runs} recordings, {len(digests)} digests")
    assert len(digests) == runs


@recorded_on("sim")
def test_seven_senders_into_four_shared_buffers(hangar, world, program):
    incast = program("openib_shortage.c")
    for seed in range(count(1, 3)):
        trace, recorded = record(hangar, world, seed, "-np", 8,
                                 *openib("S,65536,4,3,4,4", ib_min_rnr_timer=14), incast, "drain")
        assert_replays(hangar, trace, recorded.expect(0), other(world), count(None, incast))


def test_a_slow_connection_is_not_a_stalled_replay(hangar, program):
    trace, _ = record(hangar, "sim", 0, "-np", 2, *openib("P,4096,8", "rdmacm"),
                      program("openib_shortage.c"), "drain")
    slow = hangar.folder / "slow.so"
    subprocess.run(["cc", "-shared", "-fPIC", SOURCES / "openib_slow_connect.c", "-o", slow],
                   check=True)
    replay = hangar("replay", "--on", "roce", trace, env={"LD_PRELOAD": str(slow)})
    assert replay.expect(0).json["seconds"] > 2


def shortage(hangar, world, program, mode, *options):
    """Returns the hang's cause and its shortages, which a replay in the other world must repeat."""
    trace, recorded = record(hangar, world, 0, *options, program("openib_shortage.c"), mode)
    assert recorded.expect(HANG).json["kind"] == "deadlock"
    replayed = hangar("replay", "--on", *other(world), trace).expect(HANG)
    for key in ("kind", "digest", "cause", "shortages"):
        assert replayed.json[key] == recorded.json[key], key
    return recorded.json["cause"], recorded.json["shortages"]


def holdings(entry):
    return {(holder["rank"], holder["how"]): holder["count"] for holder in entry["holders"]}


@recorded_on("roce")
def test_a_hang_for_lack_of_credits(hangar, world, program):
    cause, [entry] = shortage(hangar, world, program, "drain", "-np", 2,
                              *openib("P,65536,8,1,8", "rdmacm"))
    assert [entry[key] for key in ("resource", "rank", "peer", "queue", "out", "limit")] == [
        "credits", 1, 0, 0, 8, 8]
    assert ("sending to rank 0 waits for a credit of queue 0 (P,65536,8,1,8,2 in "
            "btl_openib_receive_queues): 8 of 8 are out; rank 0 holds 7 that it owes, and keeps "
            "until they reach the window of 8, and 1 in buffers that it posts again only at the "
            "low mark of 1") in cause


def test_a_reserve_of_one_allows_no_credit_message(hangar, program):
    run = hangar("run", "-np", 2, *openib("P,65536,8,4,4,1"), program("openib_shortage.c"), "drain")
    assert "rank 0 holds 8 that it owes, with no room for a credit message in its reserve of 1" in (
        run.expect(HANG).json["cause"])


@recorded_on("sim")
def test_a_hang_for_lack_of_receive_buffers(hangar, world, program):
    cause, entries = shortage(hangar, world, program, "desert", "-np", 3,
                              *openib("S,65536,4,3,2,4"))
    assert [[entry[key] for key in ("resource", "rank", "peer", "queue", "out", "limit")]
            for entry in entries] == [["receive-buffers", rank, 0, 0, 4, 4] for rank in (1, 2)]
    assert sum(holdings(entries[0]).values()) == 4
    assert re.search(r"waits for a receive buffer of its shared queue 0 \(S,65536,4,3,2,4,1 .*: "
                     r"4 of 4 are out; rank 0 holds \d in messages from rank [12] that", cause)


@recorded_on("roce")
def test_a_hang_for_lack_of_registrable_memory(hangar, world, program):
    queues = openib("S,128,16,8,8,16:S,65536,4,2,2,4")
    cause, [entry] = shortage(hangar, world, program, "pin", "-np", 2, *queues,
                              "--mca", "rcache_grdma_size_limit", "1m")
    assert [entry[key] for key in ("resource", "rank", "peer", "queue", "limit")] == [
        "registered-memory", 0, 1, 1, 1 << 20]
    assert holdings(entry)[0, "for unfinished sends to rank 1"] == 12 * 60000
    assert holdings(entry)[0, "in receive buffers"] == 16 * 128 + 4 * 65536
    assert sum(holdings(entry).values()) == entry["out"]
    assert "waits for registrable memory" in cause and "rcache_grdma_size_limit" in cause
    hangar("run", "-np", 2, *queues, program("openib_shortage.c"), "pin").expect(0)


def test_a_connection_to_a_rank_that_is_stuck_outside_mpi(hangar, program):
    run = hangar("run", "-np", 2, *openib(), program("openib_shortage.c"), "absent")
    assert "cannot leave: the link is connecting" in " ".join(run.expect(HANG).stderr.split())


def test_retries_that_run_out_end_the_job(hangar, program):
    run = hangar("run", "-np", 2, *openib("S,65536,4,3,2,4", ib_rnr_retry=2),
                 program("openib_shortage.c"), "desert")
    cause = run.expect(1).json["cause"]
    assert "rank 0 had no receive buffer in queue 0, and the 2 retries" in cause


def cache_counts(run):
    line = re.search(r"rank 0's registration cache: (\d+) hits, (\d+) misses, (\d+) evicted",
                     run.stderr)
    return tuple(map(int, line.groups()))


STATISTICS = ["--mca", "rcache_grdma_print_stats", 1]


@pytest.fixture
def reuse(program, tmp_path):
    """The program, with the library that it loads."""
    library = tmp_path / "buffers.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", library], text=True, check=True,
                   input="char buffers[2][256 * 1024];")
    return [program("openib_reuse.c"), library]


@pytest.mark.unsanitized("needs malloc to return at once the address that was freed")
def test_the_cache_forgets_memory_that_has_gone(hangar, world, reuse):
    run = passes(hangar, world, "-np", 2, *openib(SHARED), *STATISTICS, *reuse)
    assert cache_counts(run) == (11, 11, 0)


@pytest.mark.unsanitized("needs malloc to return at once the address that was freed")
def test_the_cache_can_be_off_or_full(hangar, reuse):
    job = ["run", "-np", 2, *openib("P,12288,4"), *STATISTICS]
    off = hangar(*job, "--mca", "mpi_leave_pinned", 0, *reuse).expect(0)
    assert cache_counts(off) == (0, 22, 0)
    full = hangar(*job, "--mca", "rcache_grdma_size_limit", "512k", *reuse)
    assert cache_counts(full.expect(0)) == (11, 11, 2)


def test_rdmacm_needs_a_per_peer_queue_first(hangar, program):
    job = [program("openib_shortage.c"), "drain"]
    refused = hangar("run", "-np", 2, *openib(method="rdmacm"), *job).expect(1)
    assert refused.json["kind"] == "unreachable"
    cure = re.search(r"btl_openib_receive_queues (P\S+\d)", refused.json["cause"]).group(1)
    hangar("run", "-np", 2, *openib(cure, "rdmacm"), *job).expect(0)


@pytest.mark.parametrize("options, complaint", [
    (openib("X,65536,256"), "XRC queues are not supported"),
    (openib("P,128,8:p,65536,8"), "entry 2 of btl_openib_receive_queues, 'p,65536,8'"),
    (openib(":"), "needs an entry"),
    (openib("S,65536"), "a buffer size and a number of buffers"),
    (openib("P,65536,8,4,4,2,1"), "P takes 2 to 5 numbers"),
    (openib("S,64k,8"), "plain decimal"),
    (openib("P,65536,8,8"), "above the low mark"),
    (openib("P,65536,8,4,0"), "window must be above 0"),
    (openib("S,65536,8,4,2,9"), "must not exceed the number of buffers"),
    (openib("P,65536,8", free_list_max=8), "btl_openib_free_list_max is 8, below the 12 buffers"),
    (openib("P,4096,8", eager_limit=12288), "btl_openib_eager_limit needs 12288"),
    (openib(method="oob"), "the connection methods are udcm and rdmacm"),
])
def test_bad_settings_are_refused(hangar, program, options, complaint):
    run = hangar("run", "-np", 2, *options, program("openib_shortage.c"), "drain")
    assert complaint in " ".join(run.expect(2).stderr.split())
