"""Emulated device memory over openib, with each way of moving it."""
import pytest
from harness import count
from test_openib import STATISTICS, cache_counts, openib, passes

QUEUES = "P,256,256:P,131072,32:S,131072,32"
BOUNDARIES = [12232, 29944, 65504]  # Eager, GPUDirect RDMA, and one fragment.
MODES = [(direct, asynchronous) for direct in (0, 1) for asynchronous in (0, 1)]


def moves(hangar, world, program, direct, send, receive, every_size_to, powers_to=4 << 20):
    options = openib(QUEUES, "rdmacm", want_cuda_gdr=direct, cuda_async_send=send,
                     cuda_async_recv=receive)
    return passes(hangar, world, "--host", "a,b", *options, *STATISTICS, program("device_sizes.c"),
                  every_size_to, powers_to, *BOUNDARIES)


def test_each_mode_in_sim(hangar, program):
    runs = {(direct, send, receive): moves(hangar, "sim", program, direct, send, receive,
                                           count(300, 70000))
            for direct, send in MODES for receive in count([send], [0, 1])}
    assert len({run.json["digest"] for run in runs.values()}) == len(runs)
    staged, direct = (sum(cache_counts(runs[mode, 0, 0])) for mode in (0, 1))
    assert direct > staged + 300  # Only GPUDirect registers device memory.


@pytest.mark.parametrize("direct, asynchronous", count([(1, 1), (0, 0)], MODES))
def test_on_roce(hangar, program, direct, asynchronous):
    moves(hangar, "roce", program, direct, asynchronous, asynchronous, count(10, 2000),
          count(256 << 10, 4 << 20))


def test_a_hang_names_the_limit_for_device_memory(hangar, program):
    result = hangar("run", "--host", "a,b", *openib(QUEUES, "rdmacm", want_cuda_gdr=1),
                    program("device_sizes.c"), "unmatched", 8)
    assert "the 0 that btl_openib_cuda_eager_limit lets" in result.expect(110).json["cause"]
