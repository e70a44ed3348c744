"""The MPI calls beyond plain messages and collectives. Each job checks its own results. Its trace
must replay without the program, exactly and loosely, and with the program in the other world."""
import re
import subprocess

import pytest
from harness import BUILD, PROGRAMS, ROOT, WORLDS, count, line_of
from test_mpi import TRANSPORTS, Jobs, Transport

# Ranks, options, program and arguments.
JOBS = {
    "derived": (2, [], "mpi_derived.c", []),
    "requests": (2, [], "mpi_requests.c", []),
    "forms-2": (2, [], "mpi_forms.c", []),
    "forms-7": (7, [], "mpi_forms.c", []),
    "objects": (6, ["--host", "left:3,right:3"], "mpi_objects.c", []),
    "device": (3, [], "mpi_device.c", [1, 301, 70001]),
}


def passes(jobs, program, name):
    """For the tests of any transport."""
    ranks, options, source, arguments = JOBS[name]
    run = jobs.passes(ranks, *options, program(source), *arguments)
    loose = jobs.hangar("replay", "--loose", "--seed", 7, "job.trace").expect(0)
    assert loose.json["calls"] == run.json["calls"]
    return run


@pytest.fixture
def jobs(hangar, world):
    return Jobs(hangar, world, TRANSPORTS["tcp"])


@pytest.fixture
def simulated(hangar):
    return Jobs(hangar, "sim", TRANSPORTS["tcp"])


@pytest.mark.parametrize("name", JOBS)
def test_passes_and_replays(jobs, program, name):
    run = passes(jobs, program, name)
    [other] = set(WORLDS) - {jobs.world}
    again = jobs.hangar("replay", "--on", other, "--program", program(JOBS[name][2]), "job.trace")
    assert again.expect(0).json["digest"] == run.json["digest"]


@pytest.mark.parametrize("algorithm", count([1, 4], range(1, 7)))
def test_forced_allreduce_keeps_rank_order(simulated, program, algorithm):
    simulated.passes(5, "--mca", "coll_tuned_use_dynamic_rules", 1,
                     "--mca", "coll_tuned_allreduce_algorithm", algorithm, program("mpi_forms.c"))


@pytest.mark.parametrize("name", JOBS)
@pytest.mark.parametrize("options", [
    ["--mca", "btl", "self,vader,tcp"],
    ["--mca", "btl", "self,openib", "--mca", "btl_openib_want_cuda_gdr", 1],
], ids=["vader", "openib"])
def test_on_rdma_transports(hangar, program, options, name):
    """With GPUDirect a device buffer has its own protocol, so a replay must keep buffers' kinds."""
    passes(Jobs(hangar, "sim", Transport(options, [], {})), program, name)


def test_host_code_cannot_read_device_memory(jobs, program):
    assert jobs.run(1, program("mpi_device.c"), "touch").expect(128 + 11).json["outcome"] == "crash"


@pytest.mark.parametrize("name, how, call, marker", [
    ("requests", "detach", "MPI_Buffer_detach", "Nobody receives"),
    ("requests", "generalised", "MPI_Wait", "Nobody completes it"),
    ("objects", "skip", "MPI_Neighbor_allgather", "MPI_Neighbor_allgather(&rank"),
])
def test_hang_is_explained_and_replays(jobs, program, name, how, call, marker):
    ranks, options, source, _ = JOBS[name]
    run = jobs.run(ranks, *options, program(source), how)
    for result in (run, jobs.replay("sim")):
        waits = result.expect(110).json["waits"]
        assert (call, line_of(source, marker)) in {(wait.get("call"), wait.get("line"))
                                                   for wait in waits}


def test_hang_between_groups_names_ranks_of_the_world(simulated, program):
    waits = simulated.run(4, program("mpi_forms.c"), "hang").expect(110).json["waits"]
    assert [(wait["rank"], wait["peer"]) for wait in waits] == [(0, 1), (1, 0), (2, 3), (3, 2)]


@pytest.mark.parametrize("strain", TRANSPORTS["tcp"].strained)
def test_requests_on_a_strained_transport(jobs, program, strain):
    for seed in range(count(1, 30)):
        jobs.passes(2, "--seed", seed, *jobs.transport.strained[strain], program("mpi_requests.c"))


def test_program_built_for_mpich(simulated, tmp_path):
    """It uses the ABI's variables and callbacks, as well as its functions."""
    built = tmp_path / "for_mpich"
    subprocess.run(["mpicc.mpich", "-w", PROGRAMS / "mpi_objects.c", "-o", built], check=True)
    simulated.passes(6, *JOBS["objects"][1], built)


def test_header_library_and_manual_agree():
    header = (BUILD / "include" / "hangar" / "mpi.h").read_text()
    declared = set(re.findall(r"HANGAR_MPI_FUNCTION\(\w+, (MPI\w+),", header))
    library = BUILD / "lib" / "hangar" / "host" / "libmpich.so"
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    assert len(declared) > 200
    assert set(re.findall(r" W (MPI\w+)", symbols)) == declared
    assert set(re.findall(r" T P(MPI\w+)", symbols)) == declared
    manual = set(re.findall(r"\w+", (ROOT / "docs" / "mpi.md").read_text()))
    assert {name for name in declared if not {name, name[4:]} & manual} == set()
