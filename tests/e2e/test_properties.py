"""Random MPI programs get the right bytes in the right order on every transport, under faults
that a job survives, and each of their traces replays to the same digest. A case is its seed."""
import random

import pytest
from harness import count
from replaying import REPLAY_SEED

FAULTS = ["empty-pool:p=0.05,for=100us", "registration:p=0.3", "modex", "delay:p=0.02,for=1ms",
          "delay-connect:p=0.5,for=2ms", "delay-modex:p=0.5,for=1ms", "stall:p=0.01,for=1ms",
          "stall-runtime:p=0.3,for=1ms", "eagain:p=0.2", "short-write:p=0.3", "stray:p=0.5"]

# The real world of each set of transports, and the runs in sim and there.
SET_UPS = {
    "tcp": ("host", count(4, 400), count(1, 40)),
    "vader": ("host", count(4, 400), count(1, 40)),
    "vader,tcp": ("host", count(2, 400), count(1, 40)),
    "ofi": ("host", count(1, 100), count(1, 20)),
    "openib": ("roce", count(4, 400), count(1, 10)),
}
CASES = [(btl, world, seed) for btl, (real, in_sim, in_real) in SET_UPS.items()
         for world, runs in [("sim", in_sim), (real, in_real)] for seed in range(runs)]


def draw_job(btl, world, seed):
    draws = random.Random(f"{btl} {world} {seed}")
    slow = world == "roce"
    ranks = draws.randint(2, 3 if slow else 6)
    placement = ["--map-by", "ppr:2:node"] if "," in btl else []
    faults = [word for fault in draws.sample(FAULTS, draws.randint(0, 4))
              for word in ("--fault", fault)]
    options = ["--seed", seed, "--mca", "btl", f"self,{btl}", "-np", ranks, *placement, *faults]
    rounds, most_bytes = (2, 70_000) if slow else (6, draws.choice([300, 20_000, 600_000]))
    return options, [draws.getrandbits(32), rounds, most_bytes, draws.choice([1, 1, 2, 3])]


@pytest.mark.parametrize("btl, world, seed", CASES)
def test_random_traffic_arrives_and_replays(hangar, program, btl, world, seed):
    options, arguments = draw_job(btl, world, seed)
    run = hangar("run", "--on", world, "--record", "first.trace", *options,
                 program("property_traffic.c"), *arguments).expect(0)
    assert run.stdout == "passed\n"
    again = hangar("replay", "first.trace", "--seed", REPLAY_SEED, "--record", "second.trace")
    once_more = hangar("replay", "second.trace", "--seed", REPLAY_SEED + 1)
    for replay in (again.expect(0), once_more.expect(0)):
        assert (replay.json["digest"], replay.json["calls"]) == (run.json["digest"],
                                                                 run.json["calls"])
