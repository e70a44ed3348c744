"""Verbs programs that know nothing of Hangar, on the simulated fabric."""
import re
import subprocess

import pytest
from harness import PROGRAMS, count

STAR_BYTES_PER_SECOND = 10e9 / 8
PLATFORM = """<?xml version='1.0'?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <cluster id="fast" prefix="node" suffix="" radical="0-1" speed="1Gf" bw="100Gbps" lat="500ns"/>
</platform>
"""


def pair(hangar, server, client=("node0",), seed=0, hosts="node0,node1", options=()):
    """The client's command is the server's with more arguments."""
    return hangar("run", "--seed", seed, "--host", hosts, *options,
                  "-np", 1, *server, ":", "-np", 1, *server, *client)


def waits(result):
    return [(wait["rank"], wait["object"]) for wait in result.expect(110).json["waits"]]


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    output = tmp_path_factory.mktemp("program") / "verbs_cases"
    subprocess.run(["cc", "-O1", "-g", "-Wall", "-Werror", PROGRAMS / "verbs_cases.c",
                    "-o", output, "-lrdmacm", "-libverbs"], check=True)
    return output


def test_devinfo_shows_each_hosts_device(hangar):
    shown = hangar("run", "--host", "a,b", "-np", 2, "ibv_devinfo", "-v").expect(0).stdout
    assert shown.count("hca_id:\trxe0") == shown.count("PORT_ACTIVE") == 2
    assert sorted(re.findall(r"GID\[  1\]:\s+(.*)", shown)) == [
        "::ffff:10.0.0.1, RoCE v2", "::ffff:10.0.0.2, RoCE v2"]
    assert len(set(re.findall(r"node_guid:\s+(\S+)", shown))) == 2


@pytest.mark.parametrize("tool", ["ibv_rc_pingpong", "ibv_srq_pingpong", "ibv_ud_pingpong"])
def test_pingpong_repeats_for_a_seed(hangar, tool):
    server = [tool, "-g", 1, "-c"]
    first, again, other = (pair(hangar, server, seed=seed).expect(0) for seed in (1, 1, 2))
    assert first.stdout.count("1000 iters in") == 2 and "invalid data" not in first.stdout
    assert (again.stdout, again.json["seconds"]) == (first.stdout, first.json["seconds"])
    assert other.stdout != first.stdout
    with_events = pair(hangar, [tool, "-g", 0, "-e"], hosts="node0,node0").expect(0)
    assert with_events.stdout.count("1000 iters in") == 2


def test_rping_finds_its_server_listening(hangar):
    def ping(seed, *flags):
        common = ["-np", 1, "rping", "-C", 5, "-v", "-V", *flags]
        return hangar("run", "--seed", seed, "--host", "node0,node1",
                      *common, "-s", ":", *common, "-c", "-a", "node0").expect(0)

    runs = [ping(seed) for seed in range(count(6, 200))] + [ping(0, "-q")]
    assert all(run.stdout.count("ping data: rdma-ping-") == 10 for run in runs)
    again = ping(0)
    assert (again.stdout, again.json["seconds"]) == (runs[0].stdout, runs[0].json["seconds"])


def repeatable(output):
    """Addresses repeat only where the system lets their randomisation be turned off."""
    can_fix_addresses = subprocess.run(["setarch", "-R", "true"]).returncode == 0
    return output if can_fix_addresses else re.sub(r"VAddr \w+", "", output)


def bytes_per_second(result):
    """The client's average, which perftest gives in MiB/s."""
    rows = re.findall(r"^ 65536 +\d+ +([\d.]+) +([\d.]+)", result.expect(0).stdout, re.M)
    assert "Conflicting CPU frequency" not in result.stderr
    return [float(average) * 2**20 for _, average in rows]


@pytest.mark.parametrize("tool", ["ib_send_bw", "ib_write_bw", "ib_read_bw"])
def test_perftest_measures_the_platform(hangar, tool):
    server = [tool, "-n", 500]
    first = pair(hangar, server)
    assert bytes_per_second(first) == pytest.approx([STAR_BYTES_PER_SECOND] * 2, rel=0.1)
    assert repeatable(pair(hangar, server).stdout) == repeatable(first.stdout)
    (hangar.folder / "fast.xml").write_text(PLATFORM)
    fast = pair(hangar, [*server, "--rdma_cm"], options=["--platform", "fast.xml"])
    assert bytes_per_second(fast) == pytest.approx([10 * STAR_BYTES_PER_SECOND] * 2, rel=0.1)


@pytest.mark.parametrize("case", ["order", "untouched", "peer_exits", "unsupported"])
def test_two_processes(hangar, cases, case):
    for seed in range(count(2, 100)):
        pair(hangar, [cases, case], seed=seed, hosts=f"node0,node{seed % 2}").expect(0)


def test_a_hang_says_what_each_thread_waits_in(hangar, cases):
    assert waits(hangar("run", "-np", 1, "rping", "-s")) == [
        (0, "sem_wait"), (0, "rdma_get_cm_event listening on port 7174")]
    assert waits(pair(hangar, [cases, "no_buffer"])) == [
        (0, "pause"),
        (1, "ibv_get_cq_event (QP 17 has 1 to send to QP 17 on node0, "
            "which has no receive buffer)")]
    assert waits(pair(hangar, [cases, "waits_in_poll"])) == [
        (rank, f"poll (QP 17 has 0 to send and 0 to receive) or on a connection (peer node{peer})")
        for rank, peer in ((0, 1), (1, 0))]
    assert waits(pair(hangar, [cases, "forgets_to_acknowledge"])) == [
        (1, "rdma_destroy_id for 1 event to be acknowledged")]


def test_polling_for_ever_is_a_livelock(hangar, cases):
    result = pair(hangar, [cases, "polls_for_nothing"], options=["--patience", 2])
    assert waits(result) == [(rank, "ibv_poll_cq (QP 17 has 0 to send and 1 to receive)")
                             for rank in (0, 1)]
    assert result.json["kind"] == "livelock" and 2 <= result.json["seconds"] < 3


def test_memory_taken_from_under_a_region_is_named(hangar, cases):
    result = pair(hangar, [cases, "protects_a_posted_buffer"]).expect(2)
    assert "unmapped or protected while it was registered" in " ".join(result.stderr.split())
