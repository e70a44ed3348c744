"""The MPI calls, in each world and over each transport. Every run is recorded, and its trace must
replay without the program to the same digest."""
import re
import subprocess
from dataclasses import dataclass

import pytest
from harness import BUILD, PROGRAMS, TCP, WORLDS, count, line_of


@dataclass
class Transport:
    options: list
    sizes: list  # Message sizes in bytes at which the protocol changes.
    strained: dict  # Options that force its rare paths.


TRANSPORTS = {
    "tcp": Transport(
        TCP, [1, 128, 256, 968, 16352, 65480, 131040, 196608, 700000],
        {"few-descriptors": ["--mca", "btl_tcp_free_list_max", 2,
                             "--mca", "btl_tcp_free_list_num", 2],
         "send-only": ["--mca", "btl_tcp_flags", 1],
         "small-sockets": ["--mca", "btl_tcp_sndbuf", 32768, "--mca", "btl_tcp_rcvbuf", 32768,
                           "--mca", "btl_tcp_eager_limit", 200,
                           "--mca", "btl_tcp_rdma_pipeline_frag_size", 20000]}),
}
STRAINS = [(name, strain) for name in TRANSPORTS for strain in TRANSPORTS[name].strained]


@pytest.fixture(params=TRANSPORTS)
def transport(request):
    return TRANSPORTS[request.param]


class Jobs:
    def __init__(self, hangar, world, transport):
        self.hangar, self.world, self.transport = hangar, world, transport

    def run(self, ranks, *job):
        return self.hangar("run", "--on", self.world, "--record", "job.trace", "-np", ranks,
                           *self.transport.options, *job)

    def replay(self, world):
        return self.hangar("replay", "--on", world, "job.trace")

    def passes(self, ranks, *job):
        """Under soak, the trace replays in the other worlds too."""
        run = self.run(ranks, *job).expect(0)
        assert "passed" in run.stdout
        for world in count([self.world], WORLDS):
            replay = self.replay(world).expect(0)
            assert replay.json["digest"] == run.json["digest"]
            assert replay.json["calls"] == run.json["calls"]
        return run


@pytest.fixture
def jobs(hangar, world, transport):
    return Jobs(hangar, world, transport)


def test_every_protocol_boundary(jobs, program):
    jobs.passes(2, program("mpi_sizes.c"), *jobs.transport.sizes)


def test_matching(jobs, program):
    jobs.passes(4, program("mpi_matching.c"))


def test_sequence_numbers_wrap(jobs, program):
    jobs.passes(2, program("mpi_wrap.c"))


@pytest.mark.parametrize("name, strain", STRAINS)
def test_strained_transport(hangar, world, program, name, strain):
    jobs = Jobs(hangar, world, TRANSPORTS[name])
    options = jobs.transport.strained[strain]
    jobs.passes(2, *options, program("mpi_sizes.c"), *jobs.transport.sizes[-4:])
    jobs.passes(3, *options, program("mpi_matching.c"))


def operations(**counts):
    return [word for name in counts for ints in counts[name] for word in (name, ints)]


SMALL = operations(barrier=[0], bcast=[0, 1, 511, 512, 513, 20001], ibcast=[3, 5001],
                   gathers=[0, 3, 300], scatters=[0, 3, 300], alltoalls=[0, 7, 100, 800],
                   allreduce=[0, 5, 2501], reductions=[0, 5, 3001])

# docs/mpi.md has the rules that take these counts of ints to each algorithm.
LARGE = {
    1: [],
    2: operations(bcast=[100001], allreduce=[600001], alltoalls=[20000]),
    3: operations(allreduce=[800003], gathers=[40000], scatters=[40000], reductions=[40000]),
    4: operations(bcast=[100001]),
    6: [],
    13: operations(bcast=[100001, 400001, 1300001]),
}


@pytest.mark.parametrize("ranks", count(LARGE, range(1, 18)))
def test_collectives(jobs, program, ranks):
    jobs.passes(ranks, program("mpi_collectives.c"), *SMALL, *LARGE.get(ranks, []))


def test_allreduce_of_fewer_elements_than_ranks(hangar, transport, program):
    run = hangar("run", "-np", 313, *transport.options, program("mpi_collectives.c"),
                 "wide_allreduce", 313)
    assert "passed" in run.expect(0).stdout


def test_datatypes_and_operations(jobs, program):
    jobs.passes(3, program("mpi_datatypes.c"))


def test_communicators(jobs, program):
    jobs.passes(5, program("mpi_communicators.c"))


def test_context_ids_run_out_and_come_back(hangar, program):
    assert "passed" in hangar("run", "-np", 1, program("mpi_contexts.c")).expect(0).stdout


def test_threads(jobs, program):
    for seed in range(count(2, 30)):
        jobs.passes(3, "--seed", seed, program("mpi_threads.c"))


def test_environment(jobs, program):
    run = jobs.passes(2, "--host", "left,right", program("mpi_environment.c"))
    assert {"0 on left", "1 on right"} <= set(run.stdout.splitlines())


def test_errors_are_returned(jobs, program):
    jobs.passes(2, program("mpi_errors.c"))


FATAL = {
    "dest": (6, "dest is 2, but must be a rank from 0 to 1, or MPI_PROC_NULL"),
    "datatype": (3, "datatype is MPI_DATATYPE_NULL"),
    "status": (12, "status is a null pointer"),
    "truncation": (14, "has 32 bytes, but the receive buffer holds only 8"),
    "stale": (19, "a request that has not been completed"),
    "op": (9, "op is MPI_BAND, which is not defined for MPI_FLOAT"),
    "counts": (2, "recvcounts[1] is -2, but must be 0 or more"),
    "uncommitted": (3, "datatype has not been committed with MPI_Type_commit"),
    "kind": (30, "mpi_memory_alloc_kinds is 'tape', but must be device"),
    "window": (44, "MPI_Win_create_dynamic is not implemented"),
    "early": (15, "MPI_Comm_rank was called before MPI_Init"),
    "late": (15, "MPI_Barrier was called after MPI_Finalize"),
}


@pytest.mark.parametrize("mistake", FATAL)
def test_fatal_error_names_its_cause_and_replays(jobs, program, mistake):
    status, cause = FATAL[mistake]
    run = jobs.run(2, program("mpi_errors.c"), mistake)
    for result in (run, jobs.replay(jobs.world)):
        assert cause in " ".join(result.expect(status).stderr.split())
        assert result.json["outcome"] == "error"
    if mistake == "dest":
        line = line_of("mpi_errors.c", '("dest"')
        assert f"mpi_errors.c:{line}" in run.stderr


def test_cxx(jobs, program):
    jobs.passes(2, program("mpi_cxx.cpp"))


def test_program_built_for_mpich(jobs, tmp_path):
    built = tmp_path / "for_mpich"
    subprocess.run(["mpicc.mpich", PROGRAMS / "mpi_matching.c", "-o", built], check=True)
    jobs.passes(2, built)


def test_netpipe_integrity(jobs):
    run = jobs.run(2, "NPmpich2", "-i", *count(["-u", 300000, "-n", 5], [])).expect(0)
    output = run.stdout + run.stderr
    assert output.count("Integrity check passed") >= 30 and "failed" not in output
    assert jobs.replay(jobs.world).expect(0).json["digest"] == run.json["digest"]


DUP_FUNCTIONS = ["MPI_COMM_DUP_FN", "MPI_DUP_FN"]  # Addresses, not constants.


def test_header_has_the_values_of_the_mpich_abi(tmp_path):
    include = BUILD / "include" / "hangar"
    header = (include / "mpi.h").read_text()
    names = set(re.findall(r"^#define (MPI_\w+) ", header, re.MULTILINE))
    types = re.findall(r"^(?:typedef \w+|\}) (MPI_\w+);", header, re.MULTILINE)
    values = (sorted(names - {"MPI_VERSION", "MPI_SUBVERSION", *DUP_FUNCTIONS})
              + [f"sizeof({name})" for name in types]
              + [f"offsetof(MPI_Status, MPI_{field})" for field in ("SOURCE", "TAG", "ERROR")])
    assert len(values) > 100 and "sizeof(MPI_Status)" in values
    source = tmp_path / "constants.c"
    source.write_text(
        "#include <mpi.h>\n#include <stddef.h>\n#include <stdio.h>\nint main(void) {\n"
        + "".join(f'printf("{value} %ld\\n", (long)({value}));\n' for value in values) + "}\n")

    def printed(*compiler):
        subprocess.run([*compiler, source, "-o", tmp_path / "constants"], check=True)
        return subprocess.check_output([tmp_path / "constants"], text=True).splitlines()

    assert printed("cc", "-I", include) == printed("mpicc.mpich")
