"""Runs the contract suite of tests/btl as a job, on every BTL in every world that has it."""
import re

import pytest
from harness import BUILD, count

SUITE = BUILD / "tests" / "btl" / "btl_contract"
RANKS = 3

# The BTL, its worlds, the suites that it must run besides Sends, and its parameters without their
# btl_<name>_ prefix. Where Threads is not listed, the job runs with MPI_THREAD_SINGLE.
CONFIGURATIONS = [
    ("self", "sim host", "InPlace Put Get Threads", ""),
    ("tcp", "sim host", "InPlace Put Threads", ""),
    ("tcp", "sim host", "InPlace Put Shortage", "free_list_max=8 sndbuf=32768 rcvbuf=65536"),
    ("vader", "sim host", "InPlace Put Get Shortage Threads", ""),
    ("vader", "sim host", "InPlace Shortage", "single_copy_mechanism=none fifo_size=8"),
]


def cases():
    for btl, worlds, suites, parameters in CONFIGURATIONS:
        for world in worlds.split():
            for seed in range(count(1, 20) if world == "sim" else 1):
                name = "-".join([btl, world, *parameters.split(), str(seed)])
                yield pytest.param(btl, world, seed, set(suites.split()), parameters, id=name)


def mca_options(btl, parameters):
    options = ["--mca", "btl", btl]
    for name, value in (parameter.split("=") for parameter in parameters.split()):
        options += ["--mca", f"btl_{btl}_{name}", value]
    return options


@pytest.mark.parametrize("btl, where, seed, suites, parameters", list(cases()))
def test_contract(hangar, btl, where, seed, suites, parameters):
    threads = [] if "Threads" in suites else ["--single-threaded"]
    run = hangar("run", "--on", where, "--seed", seed, "-np", RANKS, *mca_options(btl, parameters),
                 SUITE, "--gtest_color=no", *threads, timeout=300).expect(0)
    assert run.stdout.count("[  PASSED  ]") == RANKS
    always = {"Sends"} if btl == "self" else {"Sends", "FirstContact"}
    assert set(re.findall(rf"\[ +OK \] (\w+)\.\w+/{btl} ", run.stdout)) == always | suites
