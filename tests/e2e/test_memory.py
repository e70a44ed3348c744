"""Per-rank accounting, as the memprobe scenario prints it, and what a simulated rank takes."""
import pytest
from harness import count


def probe(hangar, *options):
    output = hangar("run", "memprobe", *options, timeout=3600).expect(0).stdout
    return {" ".join(line.split()[:-1]): float(line.split()[-1]) for line in output.splitlines()}


def test_memory_means_the_same_in_sim_and_on_a_real_kernel(hangar):
    """Two ranks, since among more a message may come unexpected, which starts another pool."""
    job = ["-np", 2, "--mca", "btl", "self,tcp", "--mca", "pml_ob1_free_list_num", 64]
    simulated, real = probe(hangar, *job), probe(hangar, *job, "--on", "host")
    assert simulated["heap after barrier"] == pytest.approx(real["heap after barrier"], rel=0.2)
    assert simulated["pools after barrier"] == real["pools after barrier"]
    assert real["pools after barrier"] > real["pools after init"]
    assert set(probe(hangar, "-np", 2, "--mca", "mpi_memory_accounting", 0).values()) >= {-1}


def test_a_rank_pays_only_for_the_peers_that_it_meets(hangar):
    ranks = count(64, 4096)
    small, large = probe(hangar, "-np", 4), probe(hangar, "-np", ranks)
    assert large["heap after init"] == pytest.approx(small["heap after init"], rel=0.05)
    partners = ranks.bit_length() - 1
    assert large["queue_pairs after barrier"] >= 1 + 4 * partners
    assert large["queue_pairs after barrier"] <= 1 + 4 * (partners + 2)
    assert large["launcher after init"] > small["launcher after init"] * ranks / 8


@pytest.mark.unsanitized("bounds resident memory, which red zones and shadow add to")
def test_a_simulated_rank_costs_the_same_in_a_larger_job(hangar, program):
    """This is the real process, so the simulator's own records and touched buffers count too."""
    def resident(ranks):
        return int(hangar("run", "-np", ranks, "-N", 1, "--mca", "btl", "self,openib",
                          program("memory_ring.c"), timeout=3600).expect(0).stdout)
    sizes = 16, 256, count(1024, 16384)
    few, some, many = map(resident, sizes)
    small, large = (some - few) / (sizes[1] - sizes[0]), (many - some) / (sizes[2] - sizes[1])
    assert large == pytest.approx(small, rel=0.1)
    assert 16 << 10 < large < 128 << 10
