"""The coll_tuned algorithms. A digest covers every header that is sent, so in one simulated
schedule two runs have the same digest just when they use the same algorithm."""
import re

import pytest
from harness import TCP, count

ALGORITHMS = {
    "barrier": ["linear", "double_ring", "recursive_doubling", "bruck", "tree"],
    "bcast": ["basic_linear", "chain", "pipeline", "split_binary_tree", "binary_tree", "binomial",
              "knomial", "scatter_allgather", "scatter_allgather_ring"],
    "allreduce": ["basic_linear", "nonoverlapping", "recursive_doubling", "ring", "segmented_ring",
                  "rabenseifner"],
    "alltoall": ["linear", "pairwise", "modified_bruck", "linear_sync"],
}
DYNAMIC = ["--mca", "coll_tuned_use_dynamic_rules", 1]
LOGGED = ["--mca", "coll_base_verbose", 20]


def forcing(operation, algorithm, **details):
    name = f"coll_tuned_{operation}_algorithm"
    return [*DYNAMIC, "--mca", name, algorithm,
            *(word for key in details for word in ("--mca", f"{name}_{key}", details[key]))]


@pytest.fixture
def run(hangar, program):
    def run(ranks, operation, counts, *options):
        name = "alltoalls" if operation == "alltoall" else operation
        return hangar("run", "-np", ranks, *TCP, *options, program("mpi_collectives.c"),
                      *(word for ints in counts for word in (name, ints)))
    return run


def digest(result):
    assert "passed" in result.expect(0).stdout
    return result.json["digest"]


@pytest.mark.parametrize("ranks", count([2, 6, 11], range(1, 20)))
@pytest.mark.parametrize("operation", ALGORITHMS)
def test_each_algorithm_is_right_and_is_its_own(run, operation, ranks):
    details = {"barrier": {}, "alltoall": {"max_requests": 3}}.get(
        operation, {"segmentsize": 0 if ranks == 6 else 250})
    counts = [0] if operation == "barrier" else [0, 1, ranks, ranks + 1, 97, 1501]
    digests = {digest(run(ranks, operation, counts, *forcing(operation, algorithm, **details)))
               for algorithm in ALGORITHMS[operation]}
    if ranks == 11:
        assert len(digests) == len(ALGORITHMS[operation])


@pytest.mark.parametrize("operation, ranks, ints, algorithm, segment", [
    ("barrier", 2, 0, "two_proc", None),
    ("barrier", 8, 0, "recursive_doubling", None),
    ("barrier", 7, 0, 4, None),
    ("bcast", 5, 511, "binomial", 0),
    ("bcast", 5, 512, "split_binary_tree", 1024),
    ("bcast", 2, 92682, "pipeline", 131072),
    ("bcast", 3, 92682, "split_binary_tree", 8192),
    ("bcast", 13, 92682, "pipeline", 8192),
    ("allreduce", 5, 2499, "recursive_doubling", 0),
    ("allreduce", 5, 2500, "ring", 0),
    ("allreduce", 2, 524289, "segmented_ring", 1 << 20),
    ("alltoall", 2, 10, "two_proc", 0),
    ("alltoall", 13, 49, "modified_bruck", 0),
    ("alltoall", 13, 50, "linear", 0),
    ("alltoall", 5, 749, "linear", 0),
    ("alltoall", 5, 750, "pairwise", 0),
])
def test_fixed_rules(run, operation, ranks, ints, algorithm, segment):
    details = {} if segment is None else {"segmentsize": segment}
    forced = run(ranks, operation, [ints], *forcing(operation, algorithm, **details))
    fixed = run(ranks, operation, [ints], *LOGGED)
    assert digest(fixed) == digest(forced)
    segments = f" in segments of {segment} bytes" if segment else ""
    named = rf"{algorithm} \(\d\)" if isinstance(algorithm, str) else rf"\w+ \({algorithm}\)"
    assert re.search(f"{operation} of {4 * ints} bytes on {ranks} ranks: {named}{segments}, by the",
                     fixed.stderr)


@pytest.mark.parametrize("operation, base, change", [
    ("bcast", forcing("bcast", "chain"), forcing("bcast", "chain", chain_fanout=2)),
    ("bcast", forcing("bcast", "knomial"), forcing("bcast", "knomial", knomial_radix=3)),
    ("alltoall", [], ["--mca", "coll_tuned_alltoall_small_msg", 0]),
    ("alltoall", ["--mca", "coll_tuned_alltoall_small_msg", 0],
     ["--mca", "coll_tuned_alltoall_small_msg", 0,
      "--mca", "coll_tuned_alltoall_intermediate_msg", 0]),
])
def test_parameters_shape_the_algorithm(run, operation, base, change):
    assert digest(run(13, operation, [9], *base)) != digest(run(13, operation, [9], *change))


def test_forcing_needs_dynamic_rules(run):
    ignored = run(5, "bcast", [9], "--mca", "coll_tuned_bcast_algorithm", "pipeline")
    assert digest(ignored) == digest(run(5, "bcast", [9]))
    assert "without --mca coll_tuned_use_dynamic_rules 1" in ignored.stderr


def test_the_log_says_when_a_forced_algorithm_does_not_apply(run):
    log = run(5, "allreduce", [1, 5], *forcing("allreduce", "ring"), *LOGGED).expect(0).stderr
    assert "of 4 bytes on 5 ranks: recursive_doubling (3), since the forced one does not" in log
    assert "of 20 bytes on 5 ranks: ring (4), as forced" in log


@pytest.mark.parametrize("operation", ["barrier", "alltoall"])
def test_two_proc_refuses_more_ranks(run, operation):
    refused = run(3, operation, [1], *forcing(operation, "two_proc")).expect(44)
    assert "forces the two_proc algorithm" in " ".join(refused.stderr.split())
