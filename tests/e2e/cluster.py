"""A cluster of namespaces, with Open MPI's mpirun on a login node and a daemon on each other.

A node has its own network, name, processes, IPC and /dev/shm, and only a bridge joins them. Nothing
is made outside the namespaces, and each goes when the pipe to its first process closes, so nothing
outlives the tests however they end.
"""
import os
import subprocess
import time
from pathlib import Path

NODES = ["ant", "bee", "cow"]
ADDRESSES = {name: f"10.77.0.{number}" for number, name in enumerate(["login", *NODES], 1)}


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return value


class Node:
    def __init__(self, name, folder):
        """Only the first node has what is in `folder`/results."""
        hide = f"mount -t tmpfs none {folder}/results" if name in NODES[1:] else ":"
        script = (f"hostname {name}; ip link set lo up; mount -t tmpfs none /dev/shm; {hide}; "
                  f"mount --bind {folder}/hosts /etc/hosts; echo up; cat")
        self.holder = subprocess.Popen(
            ["unshare", "--net", "--uts", "--ipc", "--mount", "--pid", "--fork", "--kill-child",
             "--mount-proc", "sh", "-ec", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.holder.stdout.readline() == b"up\n", "making namespaces needs root"
        self.pid = int(Path(f"/proc/{self.holder.pid}/task/{self.holder.pid}/children").read_text())
        self.enter = ["nsenter", "-t", str(self.pid), "-n", "-u", "-i", "-m", "-p"]

    def ip(self, *commands):
        subprocess.run(["nsenter", "-t", str(self.pid), "-n", "ip", "-batch", "-"], text=True,
                       input="\n".join(commands) + "\n", check=True)

    def output(self, *command):
        return subprocess.check_output([*self.enter, *map(str, command)], text=True, timeout=60)

    def processes(self):
        """(our number for it, name, environment) of each live process but the node's own two."""
        namespace = os.readlink(f"/proc/{self.pid}/ns/pid")
        found = []
        for folder in Path("/proc").glob("[0-9]*"):
            try:
                if os.readlink(folder / "ns/pid") == namespace:
                    name = (folder / "comm").read_text().strip()
                    variables = (folder / "environ").read_bytes().decode(errors="replace")
                    if variables and int(folder.name) != self.pid and name != "cat":
                        found.append((int(folder.name), name, variables.split("\0")))
            except OSError:
                pass
        return found

    def find(self, name, variable=None):
        return [pid for pid, comm, variables in self.processes()
                if comm == name and (variable is None or variable in variables)]


class Cluster:
    def __init__(self, folder, closing):
        """`closing` is an ExitStack."""
        self.folder = folder
        self.results = folder / "results"
        self.results.mkdir()
        (folder / "hosts").write_text("127.0.0.1 localhost\n" + "".join(
            f"{address} {name}\n" for name, address in ADDRESSES.items()))
        self.nodes = {}
        for name in ADDRESSES:
            self.nodes[name] = Node(name, folder)
            closing.callback(self.nodes[name].holder.communicate)
        self.login = self.nodes["login"]
        self.wire_up()
        self.agent = folder / "agent"
        self.agent.write_text("#!/bin/sh\nnode=$1; shift\ncase $node in\n" + "".join(
            f'{name}) exec {" ".join(self.nodes[name].enter)} sh -c "$*";;\n' for name in NODES
        ) + "esac\n")
        self.agent.chmod(0o755)

    def wire_up(self):
        self.login.ip("link add switch type bridge", "link set switch up",
                      f"address add {ADDRESSES['login']}/24 dev switch")
        for name in NODES:
            node = self.nodes[name]
            self.login.ip(f"link add {name} type veth peer name eth0 netns {node.pid}",
                          f"link set {name} master switch up")
            node.ip(f"address add {ADDRESSES[name]}/24 dev eth0", "link set eth0 up")

    def start(self, *arguments, hosts="ant:2,bee:2,cow:1"):
        """mpirun stays among our processes, so that its agent can name the nodes by theirs."""
        return subprocess.Popen(
            [*self.login.enter[:3], "-n", "-u", "mpirun.openmpi", "--allow-run-as-root",
             "--mca", "plm_rsh_agent", self.agent, "--mca", "plm_rsh_no_tree_spawn", "1",
             "--mca", "orte_tmpdir_base", self.folder, "--mca", "rtc", "^hwloc",
             "--bind-to", "none", "--host", hosts, *map(str, arguments)],
            cwd=self.folder, text=True, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
            stderr=subprocess.PIPE, start_new_session=True)

    def leftovers(self):
        return [name for node in NODES for _, name, _ in self.nodes[node].processes()]
