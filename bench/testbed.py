"""A star of network namespaces, whose links have a known rate each way.

The namespaces have no names. Each is held by a process that reads a pipe of ours, so they go when
this process does, however it ends. They belong to a user namespace, so no privilege is needed.
"""
import contextlib
import itertools
import os
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bench.process import Command, Failure

MEGABITS = 10
# What a late timer may catch up on: one frame and a third.
BURST_BYTES = 2000
# The switch drops nothing.
QUEUE_BYTES = 16 << 20
SHAPER = f"root tbf rate {MEGABITS}mbit burst {BURST_BYTES} limit {QUEUE_BYTES}"
SWITCH_ADDRESS = "10.0.0.254"

HOLD = ["sh", "-c", "echo && exec cat"]
SWITCH = f"""
ip link set lo up
ip link add switch type bridge mcast_snooping 0
ip address add {SWITCH_ADDRESS}/24 dev switch
ip link set switch up
echo 1 > /proc/sys/net/ipv4/conf/switch/route_localnet
"""
PORT = f"""
ip link add port{{number}} type veth peer name eth0 netns {{pid}}
ip link set port{{number}} addrgenmode none master switch up
tc qdisc add dev port{{number}} {SHAPER}
"""
# The launcher listens on the switch's loopback, so a node has none of its own and routes there.
# Frames leave one at a time, as on a wire, and every kernel has Reno.
NODE = f"""
ip address add 10.0.0.{{number}}/24 dev eth0
ip link set eth0 addrgenmode none gso_max_segs 1 up
tc qdisc add dev eth0 {SHAPER}
echo 1 > /proc/sys/net/ipv4/conf/eth0/route_localnet
ip route add 127.0.0.1 via {SWITCH_ADDRESS}
echo reno > /proc/sys/net/ipv4/tcp_congestion_control
"""


def _inside(pid: int) -> Command:
    return ["nsenter", "--target", str(pid), "--user", "--net", "--preserve-credentials"]


def _configure(pid: int, script: str) -> None:
    done = subprocess.run([*_inside(pid), "sh", "-ec", f"PATH=$PATH:/usr/sbin:/sbin{script}"],
                          capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise Failure(f"cannot set up a network namespace: {done.stderr.strip()}")


def _hold(stack: contextlib.ExitStack, unshare: Command) -> int:
    holder = stack.enter_context(subprocess.Popen([*unshare, *HOLD], stdin=subprocess.PIPE,
                                                  stdout=subprocess.PIPE))
    if holder.stdout is None or not holder.stdout.readline():
        raise Failure("this kernel does not let this user make network namespaces")
    return holder.pid


@dataclass
class Testbed:
    switch: int
    nodes: list[int]

    def job(self, hangar: Path, ranks: int, program: Command) -> Command:
        """A command that runs one rank on each of the first nodes. Ranks are bound to the cores
        in turn, so that they wait by sleeping however few they are."""
        cores = itertools.cycle(sorted(os.sched_getaffinity(0)))
        parts = [word for pid, core in zip(self.nodes[:ranks], cores)
                 for word in [":", "-np", "1", "taskset", "--cpu-list", str(core),
                              "nsenter", f"--net=/proc/{pid}/ns/net", *program]]
        return [*_inside(self.switch), hangar, "run", "--on", "host", "--mca", "btl", "self,tcp",
                "--mca", "btl_tcp_if_include", "eth0", *parts[1:]]

    def unshaped_job(self, hangar: Path, program: Command) -> Command:
        """Two ranks on the switch's loopback."""
        return [*_inside(self.switch), hangar, "run", "--on", "host", "--mca", "btl", "self,tcp",
                "-np", "2", *program]


@contextlib.contextmanager
def star(node_count: int) -> Iterator[Testbed]:
    with contextlib.ExitStack() as stack:
        switch = _hold(stack, ["unshare", "--map-root-user", "--net"])
        _configure(switch, SWITCH)
        nodes = [_hold(stack, [*_inside(switch), "unshare", "--net"]) for _ in range(node_count)]
        for number, pid in enumerate(nodes, 1):
            _configure(switch, PORT.format(number=number, pid=pid))
            _configure(pid, NODE.format(number=number))
        yield Testbed(switch, nodes)
