"""Runs the contract suite of tests/btl as a job, on every BTL in every world that has it."""
import re

import pytest
from harness import BUILD, count

SUITE = BUILD / "tests" / "btl" / "btl_contract"
RANKS = 3

P_ONLY = "receive_queues=P,128,16,8,4:P,12288,8,4,2"
S_ONLY = "receive_queues=S,256,16,8,4:S,12288,16,8,4 ib_min_rnr_timer=10"
MIXED = "receive_queues=P,128,32,16,8:S,2048,64,32,8:S,65536,32,16,4"
FEW = "free_list_max=32"
SOAK_ON_ROCE = count("sim", "sim roce")

# The BTL, its worlds, the suites that it must run besides Sends, and its parameters without their
# btl_<name>_ prefix. Where Threads is not listed, the job runs with MPI_THREAD_SINGLE.
CONFIGURATIONS = [
    ("self", "sim host", "InPlace Put Get Threads", ""),
    ("tcp", "sim host", "InPlace Put Threads", ""),
    ("tcp", "sim host", "InPlace Put Shortage", "free_list_max=8 sndbuf=32768 rcvbuf=65536"),
    ("vader", "sim host", "InPlace Put Get Shortage Threads", ""),
    ("vader", "sim host", "InPlace Shortage", "single_copy_mechanism=none fifo_size=8"),
    ("openib", SOAK_ON_ROCE, "Put Get Hold Threads", "cpc_include=udcm"),
    ("openib", "sim roce", "Put Get Hold Shortage", f"cpc_include=udcm {S_ONLY} {FEW}"),
    ("openib", SOAK_ON_ROCE, "Put Get Hold Threads", f"cpc_include=udcm {P_ONLY}"),
    ("openib", SOAK_ON_ROCE, "Put Get Hold", f"cpc_include=udcm {MIXED}"),
    ("openib", "sim roce", "Put Get Hold Shortage", f"cpc_include=rdmacm {P_ONLY} {FEW}"),
    ("openib", "sim roce", "Put Get Hold Threads", f"cpc_include=rdmacm {MIXED}"),
]

# Emulation is dear, so in CI each job on roce has the cases that its queues bear on most.
SAMPLE_ON_ROCE = {
    S_ONLY: "FirstContact.*:Sends.FloodIntoOneRank*:Hold.*:Shortage.*",
    P_ONLY: "FirstContact.*:Sends.FloodIntoOneRank*:Sends.EverySize*:Hold.*",
    MIXED: "FirstContact.*:Sends.OrderHolds*:Put.*:Get.*:Threads.*",
}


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
    flags = [] if "Threads" in suites else ["--single-threaded"]
    suites = suites | ({"Sends"} if btl == "self" else {"Sends", "FirstContact"})
    if where == "roce" and count(True, False):
        [sample] = [names for queues, names in SAMPLE_ON_ROCE.items() if queues in parameters]
        flags.append(f"--gtest_filter={sample}")
        suites = set(re.findall(r"(\w+)\.", sample))
    run = hangar("run", "--on", where, "--seed", seed, "-np", RANKS, *mca_options(btl, parameters),
                 SUITE, "--gtest_color=no", *flags, timeout=300).expect(0)
    assert run.stdout.count("[  PASSED  ]") == RANKS
    assert set(re.findall(rf"\[ +OK \] (\w+)\.\w+/{btl} ", run.stdout)) == suites
