"""The shared-memory transport."""
import os
import subprocess

import pytest
from harness import BIN, PROGRAMS, WORLDS, count
from replaying import assert_replays, record
from test_mpi import Transport
from transport_suite import EAGER_BYTES, HANG, TransportSuite, record_hang

VADER = ["--mca", "btl", "self,vader"]


def mca(**values):
    return [word for name in values for word in ("--mca", f"btl_vader_{name}", values[name])]


@pytest.fixture
def transport():
    return Transport(VADER, [1, 32, 128, EAGER_BYTES, 32736, 700000], {
        "tiny-fifo": mca(fifo_size=1, free_list_max=2, single_copy_mechanism="none"),
        "tiny-segment": mca(segment_size=0, flags=1),
        "put-only": mca(flags=11, rdma_pipeline_frag_size=20000)})


class TestVader(TransportSuite):
    name = "vader"


def test_open_mpi_hangs_at_the_same_size(tmp_path):
    binary = tmp_path / "head_to_head"
    subprocess.run(["mpicc.openmpi", "-pthread", PROGRAMS / "hang_head_to_head.c", "-o", binary],
                   check=True)
    launcher = ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "-np", "2", *VADER,
                *mca(backing_directory=tmp_path), "--mca", "pml", "ob1",
                "--mca", "oob_tcp_if_include", "lo", "--mca", "mpi_yield_when_idle", "1"]
    for size, patience, status in [(EAGER_BYTES, 60, 0), (EAGER_BYTES + 1, count(2, 10), HANG)]:
        job = subprocess.run([*launcher, "--timeout", str(patience), binary, str(size)],
                             env={**os.environ, "TMPDIR": str(tmp_path)}, timeout=120,
                             stdin=subprocess.DEVNULL, capture_output=True)
        assert job.returncode == status, job.stderr


@pytest.mark.parametrize("options, limiting", [
    ([], "vader"),
    (["--mca", "btl", "^tcp"], "vader"),
    (["--mca", "btl", "^vader"], None),
    (["--host", "a,b"], None),
    (mca(exclusivity=1), None),
], ids=["default", "without-tcp", "without-vader", "two-nodes", "outranked"])
def test_it_is_chosen_by_node_and_exclusivity(hangar, world, program, options, limiting):
    result = hangar("run", "--on", world, "-np", 2, *options,
                    program("hang_head_to_head.c", "-g"), EAGER_BYTES + 1)
    result.expect(HANG if limiting else 0)
    assert limiting is None or f"btl_{limiting}_eager_limit" in result.json["cause"]


def test_it_does_not_reach_another_node(hangar, program):
    result = hangar("run", "--host", "a,b", *VADER, program("hang_head_to_head.c", "-g"), 1)
    assert "no transport leads from" in " ".join(result.expect(1).stderr.split())


def test_a_list_that_leaves_nothing_is_refused(hangar):
    result = hangar("run", "--mca", "btl", "^self,vader,tcp", "true")
    assert "leaves no transport" in result.expect(2).stderr


def test_it_works_beside_tcp(hangar, world, program):
    racy = program("replay_racy.c")
    for seed in range(count(1, 20)):
        trace, recorded = record(hangar, world, seed, "--host", "a:2,b:2", *mca(fifo_size=2), racy)
        assert_replays(hangar, trace, recorded.expect(0), WORLDS, racy)


@pytest.mark.parametrize("arguments", [(600, 8), (600, 4000, "late")], ids=["waiting", "late"])
def test_senders_wait_for_room(hangar, world, program, arguments):
    """The late ones are in MPI_Finalize by the time that there is room."""
    flood = program("vader_flood.c")
    trace, recorded = record(hangar, world, 0, "-np", 4, *mca(fifo_size=3), flood, *arguments)
    assert recorded.expect(0).stdout == "passed\n"
    assert_replays(hangar, trace, recorded, count([world], WORLDS), flood)


@pytest.mark.parametrize("limit, size", [(mca(fifo_size=5), 8), (mca(segment_size="32k"), 4000)],
                         ids=["fifo", "segment"])
def test_a_deaf_rank_takes_only_what_the_limits_allow(hangar, world, program, limit, size):
    result = record_hang(hangar, world, "-np", 2, *limit, program("vader_flood.c"), 100, size,
                         "deaf")
    assert [(wait["call"], wait.get("tag")) for wait in result.json["waits"]] == [
        ("pthread_mutex_lock", None), ("MPI_Wait", 8)]


def test_long_messages_go_by_copy_where_the_kernel_refuses(hangar, program):
    sizes = program("mpi_sizes.c")

    def restricted(*arguments):
        return subprocess.run([program("vader_without_cma.c"), BIN / "hangar", *arguments],
                              cwd=hangar.folder, capture_output=True, text=True, timeout=120)

    job = ["-np", "2", sizes, "700000"]
    assert "passed" in restricted("run", "--on", "host", "--record", "copied", *job).stdout
    assert "passed" in hangar("replay", "--program", sizes, "copied").expect(0).stdout

    hangar("run", "--record", "direct", *job).expect(0)
    assert restricted("replay", "--on", "host", "direct").returncode == 0
    refused = restricted("replay", "--on", "host", "--program", sizes, "direct")
    assert refused.returncode == 112
    assert "fails here: Operation not permitted" in " ".join(refused.stderr.split())


def test_a_simulated_copy_takes_time(hangar, program):
    def seconds(messages):
        job = hangar("run", "-np", 2, program("vader_flood.c"), messages, 4000).expect(0)
        return job.json["seconds"]

    assert seconds(1001) - seconds(1) == pytest.approx(1000 * 500e-9, rel=0.05)


def test_no_file_backs_the_shared_memory(hangar, program):
    """So no ending, however abrupt, can leave one behind."""
    job = hangar("run", "--on", "host", "-np", 2, program("vader_flood.c"), 10, 4000, "maps")
    shared = [line for line in job.expect(0).stdout.splitlines() if " rw-s " in line]
    assert shared and all("/memfd:" in line for line in shared)
