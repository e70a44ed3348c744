"""The network model's short cuts give what SimGrid's flows give, on the validation workloads."""
import pytest
from harness import ROOT, count

PATTERNS = ["incast", "all-to-all", "broadcast", "allreduce", "halo"]
CASES = [f"{pattern}:{size}" for pattern in PATTERNS for size in (32 << 10, 128 << 10)]
SMALL = [f"{pattern}:{size}" for pattern in PATTERNS for size in (8, 512)]
# On tcp a race between rendezvous requests makes repeats of these differ by half.
RACES = ["all-to-all:131072", "halo:131072"]
CALM = [case for case in CASES if case not in RACES]
SLOW = "bandwidth: 10Mbps, latency: 10us"
FAST = "bandwidth: 10Gbps, latency: 10us"
TREE = "topology: fat-tree, hosts_per_switch: 4, oversubscription: 2"


@pytest.mark.parametrize("btl, ranks, keys, repeats, cases", [
    ("tcp", 8, SLOW, 4, CALM), ("tcp", 8, SLOW, 40, RACES),
    ("tcp", 4, FAST, 4, CALM), ("tcp", 4, FAST, 800, RACES),
    ("openib", 8, "bandwidth: 100Gbps, latency: 1us", 6, CASES), ("openib", 8, TREE, 6, CASES),
    ("tcp", 8, "bandwidth: 1Gbps, latency: 50us", 20, SMALL),
    ("openib", 16, "bandwidth: 25Gbps, latency: 1us", 20, SMALL),
    ("openib", 16, "bandwidth: 50Gbps, latency: 1us", 20, SMALL),  # Just within the short cut.
])
def test_short_cuts_stay_within_five_percent(hangar, program, btl, ranks, keys, repeats, cases):
    def seconds(short_cuts):
        run = hangar("run", "--platform", f"{{{keys}, short_cuts: {short_cuts}}}", "-np", ranks,
                     "--mca", "btl", f"self,{btl}", program(ROOT / "bench/programs/patterns.c"),
                     repeats * count(1, 10), *cases).expect(0)
        return {case: float(time) for case, time in map(str.split, run.stdout.splitlines())}

    quick, flows = seconds("true"), seconds("false")
    assert list(flows) == cases
    assert quick != flows, "the switch changed nothing"
    assert quick == pytest.approx(flows, rel=0.05)
