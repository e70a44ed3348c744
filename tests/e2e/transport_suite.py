"""What every further transport must pass: the MPI programs, replays and hangs. A test file inherits
the class, and supplies a `transport` fixture."""
import pytest
from harness import WORLDS, count
from replaying import assert_replays, record
from test_mpi import SMALL, Jobs

HANG = 110
EAGER_BYTES = 4040

PROGRAMS = {
    "mpi_matching.c": (4, []),
    "mpi_collectives.c": (3, SMALL),
    "mpi_datatypes.c": (3, []),
    "mpi_threads.c": (3, []),
    "mpi_communicators.c": (5, []),
    "mpi_errors.c": (2, []),
    "mpi_wrap.c": (2, []),
}


def record_hang(hangar, world, *job):
    """It must replay in both worlds to the same diagnosis."""
    trace, recorded = record(hangar, world, 0, *job)
    assert recorded.expect(HANG).json["kind"] == "deadlock"
    for other in WORLDS:
        replayed = hangar("replay", "--on", other, trace).expect(HANG)
        for key in ("kind", "digest", "waits", "cause"):
            assert replayed.json[key] == recorded.json[key], f"{key} on {other}"
    return recorded


class TransportSuite:
    sample = list(PROGRAMS)[:4]

    @pytest.fixture
    def jobs(self, hangar, world, transport):
        return Jobs(hangar, world, transport)

    def test_every_protocol_boundary(self, jobs, program):
        jobs.passes(2, program("mpi_sizes.c"), *jobs.transport.sizes)

    def test_mpi_programs(self, jobs, program):
        for source in count(self.sample, PROGRAMS):
            ranks, arguments = PROGRAMS[source]
            jobs.passes(ranks, program(source), *arguments)

    def test_rare_paths(self, jobs, program):
        for options in jobs.transport.strained.values():
            jobs.passes(2, *options, program("mpi_sizes.c"), *jobs.transport.sizes[-2:])
            for source in count([], ["mpi_matching.c", "mpi_threads.c"]):
                jobs.passes(3, *options, program(source))

    def test_timing_dependent_runs_replay_in_both_worlds(self, hangar, world, transport, program):
        racy = program("replay_racy.c")
        settings = [[], *transport.strained.values()]
        runs = count(2, 50)
        digests = set()
        for seed in range(runs):
            trace, recorded = record(hangar, world, seed, "-np", 3, *transport.options,
                                     *settings[seed % len(settings)], racy)
            assert recorded.expect(0).stdout.count("rank ") == 3
            digests.add(recorded.json["digest"])
            others = [other for other in WORLDS if other != world]
            assert_replays(hangar, trace, recorded, count(others, WORLDS), racy)
        assert len(digests) > runs / 2

    def test_one_seed_gives_one_simulated_run(self, hangar, transport, program):
        job = ["-np", 3, *transport.options, program("replay_racy.c")]
        first, again, other = (hangar("run", "--seed", seed, *job).expect(0) for seed in (7, 7, 8))
        assert (first.stdout, first.json["digest"], first.json["seconds"]) == (
            again.stdout, again.json["digest"], again.json["seconds"])
        assert first.json["digest"] != other.json["digest"]

    def test_head_to_head_hangs_above_the_eager_limit(self, hangar, world, transport, program):
        job = ["-np", 2, *transport.options, program("hang_head_to_head.c", "-g")]
        hangar("run", "--on", world, *job, EAGER_BYTES).expect(0)
        result = record_hang(hangar, world, *job, EAGER_BYTES + 1)
        assert [(wait["call"], wait["bytes"]) for wait in result.json["waits"]] == [
            ("MPI_Send", EAGER_BYTES + 1)] * 2
        assert f"btl_{self.name}_eager_limit" in result.json["cause"]
