"""Inputs from which each fuzz target starts."""
import socket
import struct

import tracefile
from harness import ROOT

SECRET = bytes(16)


def hello(sender, verdict):
    return b"HANGAR-TCP-BTL\0\0" + SECRET + struct.pack("<6I", sender, 0, 0, 1, 1, verdict)


def frame(header_type):
    return struct.pack("<BBHI", header_type, 1, 0, 96) + bytes([header_type]) + bytes(95)


def runtime_session(rank):
    def message(kind, about=0, payload=b""):
        return struct.pack("<4I", kind, 1, about, len(payload)) + payload

    key = b"tcp".ljust(32, b"\0")
    return (message(0, rank, SECRET) + message(1, 0, key + b"value") + message(2)
            + message(3, 1 - rank, key) + message(4) + message(6))


def ofi_message(sequence, is_receipt=False):
    message = struct.pack("<QQIIBB6x", 0, 1, 1, sequence, 0x41, is_receipt) + b"\x41" + bytes(15)
    return bytes([len(message)]) + message


def openib_message(immediate, payload=b""):
    return struct.pack("<IBB", immediate, 0, len(payload)) + payload


def rdmacm_request(rank, queue):
    request = SECRET + struct.pack("<2IH14x", rank, queue, socket.AF_INET)
    return bytes([len(request)]) + request


def udcm_message(stage, heard):
    return SECRET + bytes(28) + struct.pack("<9I4B", 1, *range(8), stage, heard, 1, 3)


def tie_message(kind, subject, payload):
    return struct.pack("<3Q", kind, subject, len(payload)) + payload


def abridged(path):
    """A fuzzer gains nothing from the hundreds of parameters, or from a long stream."""
    trace = tracefile.Trace(path)
    parameters = trace.header["parameters"]
    trace.header["parameters"] = {name: parameters[name] for name in ("btl", "btl_tcp_eager_limit")}
    trace.blocks = [block for block in trace.blocks if block.stream != tracefile.SCHEDULE]
    for block in trace.blocks:
        block.raw = block.raw[:300]
    return tracefile.seal(trace.sections())


def files(*patterns):
    return [path.read_bytes() for pattern in patterns for path in sorted(ROOT.glob(pattern))]


PLATFORM = b"""cores: 4
bandwidth: 1Gbps
send_overhead: 2us
hosts: [head, {name: gpu, count: 4, cores: 8}]
networks:
  fabric: &fast {topology: fat-tree, oversubscription: 2, bandwidth: 12.5 GB/s, latency: 2us}
  ring: {topology: torus, dimensions: 4x2}
interfaces:
  eth0: {addresses: [10.0.0.0/16, 2001:db8::/64], blocked_ports: 1-1023}
  ib0: {addresses: 192.168.0.0/16, network: fabric}
  ib1: {addresses: 192.169.0.0/16, network: ring}
mca: {btl_tcp_if_exclude: lo}
"""

SEEDS = {
    "faults": [b"kill:rank=1,at=2s", b"delay:rank=0,peer=3,for=50ms,p=0.01,seed=7,nth=2,times=all"],
    "queues": [b"P,128,256,192,128:S,2048,1024,1008,64:S,65536,1024,1008,64", b"S,12288,128"],
    "hostfile": [b"# site\nme@a slots=4 max_slots=8\nb:2\r\nc\nc\n", b"a:2,b,b",
                 "a slots=2\n".encode("utf-16")],
    "parameters": [b"btl = self,openib\nbtl_openib_receive_queues = P,65536,256\n"
                   b"btl_tcp_eager_limit=64k\n--mca btl_base_verbose 10 -x A='b c'\n"
                   b"btl_tcp_if_include = lo,10.0.0.0/8\ncoll_tuned_allreduce_algorithm = ring\n"],
    "platform": [PLATFORM, b"{topology: dragonfly, hosts: 64, global_links: 2}"],
    "scenario": files("scenarios/*/scenario.yaml"),
    "handshake": [b"\0" + hello(1, 0) + frame(0x41), b"\1" + hello(1, 1), b"\1" + hello(2, 3)],
    "frames": [b"\7" + b"".join(frame(0x41 + kind) for kind in range(9)),
               b"\0" + struct.pack("<BBHIQQ", 0, 2, 0, 8, 0, 1) + bytes(8)],
    "ofi": [b"".join(map(ofi_message, [1, 0, 2])) + ofi_message(9, True),
            b"".join(map(ofi_message, range(130)))],
    "openib": [b"".join(openib_message(0x41 + kind, bytes([0x41 + kind]) + bytes(95))
                        for kind in range(9)), openib_message(1 << 31 | 8 << 8 | 1)],
    "udcm": [b"\1" + udcm_message(1, 0) + udcm_message(2, 1), b"\2" + udcm_message(2, 2)],
    "rdmacm": [rdmacm_request(0, 0) + rdmacm_request(0, 1) + rdmacm_request(2, 8) * 2],
    "runtime": [runtime_session(0) + runtime_session(1)],
    "cluster": [SECRET + struct.pack("<I", 1) + tie_message(0, 1 << 20, b"bytes")
                + tie_message(1, 0, struct.pack("<3Q", 1 << 20, 5, 7))
                + tie_message(11, 0, bytes(8))],
    "osu": [b"# OSU MPI Bandwidth Test v5.2\n# Size Bandwidth (MB/s)\n1 2.50\n2 5.00 Pass\n",
            b"[1,0]<stdout>:# OSU MPI-CUDA Latency Test\n> # Size Avg Latency(us)\n0: 0 1.5\n",
            b"# OSU MPI Barrier Latency Test\n# Size Idle Latency (us)\n| 1 | nan | Fail\n"],
    "trace": [abridged(path) for pattern in ("scenarios/*/recorded.trace", "tests/old_traces/*")
              for path in sorted(ROOT.glob(pattern)) if path.stat().st_size < 8000],
}
