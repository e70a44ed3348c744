"""Each fault strikes, has its effect, and is replayed in the other world."""
import pytest
from harness import TCP, count
from replaying import record
from test_openib import PER_PEER, openib

OPENIB = openib(PER_PEER, "rdmacm")
VADER = ["--mca", "btl", "self,vader"]
ANY_TRANSPORT = ["empty-pool:p=0.3", "registration:p=0.5", "modex", "delay:p=0.2,for=2ms",
                 "delay-modex:for=2ms", "stall-runtime:p=0.9,for=1ms",
                 "stall:rank=1,nth=5,for=5ms"]
CONNECTED = [*ANY_TRANSPORT, "delay-connect:times=all,for=3ms"]
SURVIVABLE = {
    "tcp": (TCP, ["sim", "host"], [*CONNECTED, "eagain:p=0.3", "short-write:p=0.5", "stray"]),
    "vader": (VADER, ["sim", "host"], ANY_TRANSPORT),
    "openib": (OPENIB, ["sim", "roce"], CONNECTED),
}


@pytest.fixture
def ring(program):
    return program("faults_ring.c", "-g")


def faults(*texts):
    return [word for text in texts for word in ("--fault", text)]


def run_and_replay(hangar, world, worlds, status, *job, seed=0):
    trace, recorded = record(hangar, world, seed, "-np", 3, *job)
    recorded.expect(status)
    [other] = set(worlds) - {world}
    replayed = hangar("replay", "--on", other, "--seed", 99, trace).expect(status)
    for key in ("digest", "kind"):
        assert replayed.json[key] == recorded.json[key], key
    return recorded, replayed


@pytest.mark.parametrize("transport, world", [
    (name, world) for name in SURVIVABLE for world in SURVIVABLE[name][1]])
def test_a_correct_job_survives(hangar, ring, transport, world):
    options, worlds, texts = SURVIVABLE[transport]
    for seed in range(count(1, 20)):
        run, _ = run_and_replay(hangar, world, worlds, 0, *options, *faults(*texts), ring,
                                seed=seed)
        assert "passed" in run.stdout
        assert {strike["index"] for strike in run.json["faults"]} == set(range(len(texts)))


@pytest.mark.parametrize("fault, least_seconds", [
    ("stall:rank=2,nth=6,for=3s", 3), ("delay:rank=0,peer=2,nth=4,times=2,for=40min", 2400),
    ("delay-connect:rank=1,for=7s", 7), ("empty-pool:rank=0,nth=3,for=20h", 72000)])
def test_a_delay_takes_its_time_and_is_no_hang(hangar, ring, fault, least_seconds):
    run = hangar("run", "-np", 3, *TCP, "--fault", fault, ring).expect(0)
    assert least_seconds <= run.json["seconds"] <= 2 * least_seconds + 1


def test_a_wildcard_awaits_ranks_that_do_not_have_its_communicator_yet(hangar, program):
    """Rank 0 leaves MPI_Init and probes while the others are held up in it."""
    hangar("run", "-np", 3, *openib("P,128,8:S,4096,16:P,65536,4"), "--seed", 58551,
           "--mca", "mpi_preconnect_all", 1, "--fault", "empty-pool:rank=1,times=10,for=49ms",
           program("explore_correct.c"), "funnel").expect(0)


def test_a_long_delay_is_no_hang_on_host(hangar, ring):
    run = hangar("run", "--on", "host", "-np", 3, *TCP,
                 *faults("empty-pool:rank=0,nth=3,for=1s", "delay:rank=1,nth=9,for=1s"), ring)
    assert len(run.expect(0).json["faults"]) == 2


def test_selection(hangar, ring):
    def strikes(text):
        run = hangar("run", "-np", 3, *TCP, "--fault", text, ring, 10).expect(0)
        return [(entry["rank"], entry["nth"], entry["times"]) for entry in run.json["faults"]]

    assert strikes("stall:nth=4,times=3,for=1us") == [(0, 4, 3), (1, 4, 3), (2, 4, 3)]
    assert strikes("registration:rank=1,peer=2,times=all") == [(1, 1, 4)]
    assert strikes("empty-pool:rank=2,peer=0,at=15ms") == [(2, 2, 1)]
    drawn = [strikes(f"stall:p=0.5,for=1us,seed={seed}") for seed in (1, 1, 2)]
    assert drawn[0] == drawn[1] != drawn[2]


def test_a_loose_replay_strikes_the_same_use(hangar, ring):
    trace, recorded = record(hangar, "sim", 0, "-np", 3, *TCP, "--fault", "alloc:rank=1,at=35ms",
                             ring, 10)
    replayed = hangar("replay", "--loose", "--on", "host", trace).expect(1)
    assert replayed.json["faults"][0]["nth"] == recorded.expect(1).json["faults"][0]["nth"] == 7


@pytest.mark.parametrize("fault, status, words", [
    ("kill:rank=1,nth=8", 137, "Rank 1 was killed"),
    ("alloc:rank=2,nth=5", 1, "there is no memory to add to the ob1"),
    ("cut:rank=1,peer=0,nth=4", 110, "link to rank 0 is broken: it was cut"),
    ("reset:rank=1,nth=2", 110, "Connection reset by peer"),
    ("modex:rank=0,times=all", 1, "looking up rank 1's tcp address failed 4 times"),
])
def test_a_fatal_fault_on_tcp(hangar, world, ring, fault, status, words):
    for run in run_and_replay(hangar, world, ["sim", "host"], status, *TCP, "--fault", fault, ring):
        assert words in run.json["cause"]


@pytest.mark.parametrize("world", ["sim", "roce"])
def test_a_queue_pair_error(hangar, world, ring):
    for run in run_and_replay(hangar, world, ["sim", "roce"], 1, *OPENIB,
                              "--fault", "qp-error:rank=0,peer=1,nth=3", ring):
        assert "to rank 1 on openib queue 0 failed: its queue pair is in" in run.json["cause"]


@pytest.mark.parametrize("options", [OPENIB, VADER], ids=["openib", "vader"])
def test_a_cut_on_other_transports(hangar, ring, options):
    trace, run = record(hangar, "sim", 0, "-np", 3, *options, "--fault", "cut:rank=1,nth=6", ring)
    assert "it was cut" in run.expect(110).json["cause"]
    assert hangar("replay", trace).expect(110).json["cause"] == run.json["cause"]


def test_a_rank_is_killed_on_time_while_it_sleeps(hangar, world, ring):
    run = hangar("run", "--on", world, "-np", 2, *TCP, "--fault", "kill:rank=1,at=1s", ring, 60000)
    assert run.expect(137).json["rank"] == 1


def test_a_fault_that_never_strikes_is_pointed_out(hangar, ring):
    run = hangar("run", "-np", 2, *TCP, "--fault", "qp-error", ring).expect(0)
    assert "the fault qp-error never struck; it acts on a work request of openib" in run.stderr


@pytest.mark.parametrize("options, complaint", [
    (faults("stal:rank=1"), "there is no fault 'stal'; did you mean stall?"),
    (faults("kill:rank=2"), "names a rank that a job of 2 does not have"),
    (faults("kill:rank"), "'rank' needs a rank"),
    (faults("kill:at=2"), "'at' needs a time with its unit"),
    (faults("kill:for=2s"), "'for' means nothing to this fault"),
    (faults("delay:p=2"), "'p' needs a number above 0, up to 1"),
    (faults("delay:nth=0"), "'nth' needs a number from 1"),
    (faults("delay:when=1"), "'when' is not a key"),
    (faults("stall:rank=0,nth=2, rank=1"), "'rank' is given twice"),
    (faults(*["stall"] * 17), "at most 16 faults"),
    (["--defect", "mr-cache-rase"], "did you mean mr-cache-race?"),
])
def test_bad_faults_are_refused(hangar, ring, options, complaint):
    assert complaint in hangar("run", "-np", 2, *options, ring).expect(2).stderr


def test_info_lists_them(hangar):
    info = hangar("info").expect(0).json
    assert {"empty-pool", "cut", "stray"} <= {fault["name"] for fault in info["faults"]}
    assert "ob1-rdma-frag-leak" in [defect["name"] for defect in info["defects"]]
