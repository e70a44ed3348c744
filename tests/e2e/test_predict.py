"""`hangar predict`, on programs and traces."""
import subprocess

import pytest
from harness import PROGRAMS
from pytest import approx
from refusals import refused

HANG = 110
MS = 1e-3
SLOW = "{bandwidth: 1Gbps, latency: 5us}"
PARTS = ("compute_seconds", "transfer_seconds", "waiting_seconds")
TREE = ("{topology: fat-tree, hosts_per_switch: 4, oversubscription: 4, bandwidth: 100Gbps, "
        "latency: 1us, send_overhead: 200ns, registration_overhead: 5us, "
        "mca: {btl: 'self,openib'}}")


@pytest.fixture
def cases(program):
    return program("predict_cases.c")


@pytest.fixture
def predict(hangar):
    return lambda *arguments: hangar("predict", *arguments).expect(0).json


def test_time_is_split_as_worked_out_by_hand(hangar, cases):
    result = hangar("predict", "--platform", SLOW, "-np", 2, cases, "late").expect(0)
    measured = result.json["measured"]
    sender, receiver = measured["ranks"]
    assert result.json["seconds"] == measured["seconds"] == approx(20 * MS, rel=0.04)
    assert (measured["messages"], measured["bytes"]) == (1, 1250000)
    assert (sender["compute_seconds"], receiver["compute_seconds"]) == (approx(10 * MS), 0)
    assert receiver["transfer_seconds"] == approx(10 * MS, rel=0.07)
    assert receiver["waiting_seconds"] == approx(10 * MS, rel=0.02)
    for rank in measured["ranks"]:
        assert sum(rank[part] for part in PARTS) == approx(rank["seconds"])
        assert (rank["connections"], rank["queue_pairs"], rank["pinned_bytes"]) == (1, 0, 0)
    assert {link["name"] for link in measured["links"][:2]} == {"node0 up", "node1 down"}
    assert measured["links"][0]["utilisation"] == approx(0.5, rel=0.04)
    assert measured["calls"][0]["name"] == "MPI_Recv"
    for phrase in ("Predicted time: 20.", "node0 up", "2 ranks on 2 hosts", "only sleeps take time",
                   "calibration  none"):
        assert phrase in result.stdout
    assert "intranode" not in result.stdout


def test_a_preset_and_a_shared_host_are_owned_up_to(predict, cases):
    result = predict("--platform", "roce-100g", "--set", "cores=2", "--set",
                     "copy_bandwidth=1GB/s", "-np", 2, cases, "late")
    assert result["assumptions"]["calibration"].startswith("none, so the error is unknown. The")
    assert "10 GB/s" in result["assumptions"]["intranode"]
    assert result["measured"]["ranks"][1]["transfer_seconds"] == approx(1250000 / 10e9, rel=0.05)


def test_a_fat_tree_is_limited_by_its_uplinks(predict, cases):
    result = predict("--platform", TREE, "-np", 8, "--mca", "coll_tuned_use_dynamic_rules", 1,
                     "--mca", "coll_tuned_bcast_algorithm", 3, cases, "mixed")
    assert {link["name"] for link in result["measured"]["links"][:4]} == {
        f"leaf{leaf} {way} spine0" for leaf in (0, 1) for way in ("up to", "down from")}
    assert {"operation": "bcast", "algorithm": "pipeline", "count": 80} in (
        result["measured"]["algorithms"])
    assert "bcast by pipeline" in result["assumptions"]["algorithms"]


@pytest.mark.parametrize("keys, peer, switches", [
    ("topology: torus, dimensions: 4x4", 6, [0, 1, 2, 6]),
    ("topology: torus, dimensions: 4x4", 3, [0, 3]),
    ("topology: dragonfly, hosts_per_switch: 2", 4, [0, 2]),
    ("topology: dragonfly, hosts_per_switch: 2", 14, [0, 2, 6, 7]),
])
def test_links_are_named_by_their_ends(predict, cases, keys, peer, switches):
    links = predict("--platform", f"{{hosts: 16, {keys}}}", "--host", f"node0,node{peer}", cases,
                    "late")["measured"]["links"]
    assert {link["name"] for link in links if link["bytes"] > 1e6 and "node" not in link["name"]
            } == {f"switch{a} to switch{b}" for a, b in zip(switches, switches[1:])}


@pytest.mark.parametrize("name, value, lacking", [
    ("btl_openib_receive_queues", "P,65536,512", None),
    ("btl_openib_receive_queues", "P,65536,16,8,4", "credit_seconds"),
    ("pml_ob1_free_list_max", 16, "pool_seconds"),
])
def test_time_lost_to_a_shortage(predict, cases, name, value, lacking):
    result = predict("--platform", "infiniband-edr", "-np", 2, "--mca", name, value, cases, "flood")
    sender = result["measured"]["ranks"][0]
    for field in ("credit_seconds", "pool_seconds"):
        assert sender[field] == approx(5 * MS if field == lacking else 0, abs=0.2 * MS)


def test_memory_follows_the_queues(predict, cases):
    def receiver(buffers):
        return predict("--platform", "infiniband-edr", "-np", 2, "--set",
                       f"btl_openib_receive_queues=P,128,8,4:P,65536,{buffers}", cases,
                       "late")["measured"]["ranks"][1]

    small, large = receiver(64), receiver(128)
    assert (small["connections"], small["queue_pairs"]) == (1, 3)  # With udcm's own.
    assert large["buffer_bytes"] - small["buffer_bytes"] == approx(64 * 65536, rel=0.01)
    assert small["pinned_bytes"] - small["buffer_bytes"] == approx(1250000, rel=0.02)


@pytest.mark.parametrize("where", [["ethernet-10g"], [TREE], ["{cores: 4}"],
                                   ["roce-100g", "--checked"]])
def test_measuring_changes_nothing(hangar, predict, cases, where):
    job = ("--platform", *where, "--seed", 3, "-np", 8, cases, "mixed")
    run, predicted = hangar("run", *job).expect(0).json, predict(*job)
    assert "measured" not in run
    assert (predicted["digest"], predicted["calls"]) == (run["digest"], run["calls"])


@pytest.mark.parametrize("recorded_on, predicted_on", [
    ("ethernet-1g", TREE),
    (TREE, "ethernet-10g"),
    ("roce-25g", "{bandwidth: 25Gbps, cores: 2, copy_bandwidth: 5GB/s}"),
])
def test_a_trace_is_within_a_percent_of_its_program(hangar, predict, cases, recorded_on,
                                                    predicted_on):
    job = ("-np", 12, cases, "mixed")
    there = hangar("run", "--record", "job.trace", "--platform", recorded_on, *job).expect(0).json
    program = predict("--platform", predicted_on, *job)
    trace = predict("--platform", predicted_on, "job.trace")
    print(there["seconds"], program["seconds"], trace["seconds"])
    assert there["seconds"] != approx(program["seconds"], rel=0.1)
    assert trace["seconds"] == approx(program["seconds"], rel=0.01)
    assert trace["measured"]["bytes"] == program["measured"]["bytes"]
    assert trace["assumptions"]["placement"] == program["assumptions"]["placement"]


def test_wildcards_match_as_recorded_if_the_trace_needs_it(hangar, predict, cases):
    hangar("run", "--record", "job.trace", "-np", 3, cases, "either").expect(0)
    assert "what comes first" in predict("job.trace")["assumptions"]["outcomes"]
    far = predict("job.trace", "--platform", "{latency: 1ms}", "--host", "a,b", "--map-by", "node")
    assert "match as recorded" in far["assumptions"]["outcomes"]
    assert "recorded order" not in far["assumptions"]["outcomes"]


def test_calls_that_keep_their_recorded_order_are_named(hangar, predict, cases):
    hangar("run", "--record", "job.trace", "-np", 2, cases, "probe").expect(0)
    assert "recorded order of MPI_Probe may" in predict("job.trace")["assumptions"]["outcomes"]


def test_a_polling_loop_becomes_a_wait(hangar, predict, cases):
    hangar("run", "--record", "job.trace", "--platform", SLOW, "-np", 2, cases, "poll").expect(0)
    result = predict("job.trace", "--set", "bandwidth=10Gbps")
    assert result["measured"]["ranks"][1]["compute_seconds"] == approx(1 * MS)
    assert result["seconds"] == approx(2 * MS, rel=0.1)


def test_compute_is_measured_recorded_and_scaled(predict, cases):
    def computed(*arguments):
        return predict(*arguments)["measured"]["ranks"][0]["compute_seconds"]

    job = ("--platform", SLOW, "-np", 2, cases, "compute")
    assert computed(*job) == 0
    measured = computed("--compute", "measure", "--record", "job.trace", *job)
    assert measured > 0
    assert computed("job.trace") == approx(measured, rel=0.01)
    assert computed("job.trace", "--compute-scale", 0.5) == approx(measured / 2, rel=0.01)
    assert computed("job.trace", "--compute", "none") == 0
    assert computed("--compute-scale", 3, "-np", 2, cases, "late") == approx(30 * MS)


def test_a_capture_is_predicted(hangar, predict, tmp_path):
    subprocess.run(["mpicc.mpich", "-w", PROGRAMS / "predict_cases.c", "-o", tmp_path / "cases"],
                   check=True)
    hangar("capture", "-o", "job.trace", "--", "mpirun.mpich", "-iface", "lo", "-np", 2, "./cases",
           "late", env={"UCX_TLS": "self,sm"}).expect(0)
    sender, receiver = predict("--platform", SLOW, "job.trace")["measured"]["ranks"]
    assert (sender["host"], receiver["host"]) == ("node0", "node1")
    assert sender["compute_seconds"] > 9 * MS
    assert receiver["transfer_seconds"] == approx(10 * MS, rel=0.07)


def test_a_trace_keeps_its_ranks_but_can_be_placed_anew(hangar, predict, cases):
    hangar("run", "--record", "job.trace", "-N", 2, "-np", 4, cases, "late").expect(0)

    def hosts(*options):
        return [rank["host"][-1] for rank in predict("job.trace", *options)["measured"]["ranks"]]

    assert hosts() == hosts("-np", 4, "--set", "latency=1us") == list("0011")
    assert hosts("--platform", SLOW) == list("0123")
    assert hosts("--set", "cores=3") == list("0001")
    assert hosts("--host", "a,b", "--map-by", "node") == list("abab")
    refused(hangar("predict", "-np", 8, "job.trace"), "4 ranks", "nothing of 8")
    refused(hangar("predict", "job.trace", "--sweep", "np=2,8"), "4 ranks")
    refused(hangar("predict", "job.trace", "--compute", "measure"), "needs a program")


def test_a_hang_has_no_time(hangar, cases):
    result = hangar("predict", "-np", 2, cases, "head-to-head").expect(HANG)
    assert result.stdout == "" and "no time to predict" in result.stderr
    assert result.json["kind"] == "deadlock"


@pytest.mark.parametrize("options, phrase", [
    (["--on", "host"], "simulation"),
    (["--compute", "guess"], "trace, measure or none"),
    (["--compute", "trace"], "needs a trace"),
    (["--compute-scale", "nan"], "must be a number"),
    (["--set", "bandwidth"], "NAME=VALUE"),
    (["--set", "bandwith=1Gbps"], "bandwidth"),
    (["--set", "btl_tcp_eager_limt=1"], "did you mean btl_tcp_eager_limit"),
    (["--set", "networks.fabric.latency=1us"], "no mapping networks"),
    (["--csv", "out.csv"], "need a --sweep"),
    (["--sweep", "np=2,,4"], "no value empty"),
    (["--sweep", "np=2", "--sweep", "np=4"], "swept twice"),
    (["--sweep", "np=2", "--set", "np=4"], "both set and swept"),
    (["--sweep", "np=2", "--plot", "out.gif"], ".svg"),
    (["--sweep", "np=2", "--csv", "result.json"], "overwrite"),
    (["--sweep", "np=2", "--csv", "absent/out.csv"], "cannot write"),
])
def test_bad_input_is_refused(hangar, cases, options, phrase):
    refused(hangar("predict", *options, "-np", 2, cases, "late"), phrase)
