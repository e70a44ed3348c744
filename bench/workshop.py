"""Builds one source for Hangar and for each peer, and composes their command lines."""
import os
from pathlib import Path

from bench.process import Command, Cost, measure

PROGRAMS = Path(__file__).resolve().parent / "programs"

# One network, as each simulator spells it. A route crosses two of SimGrid's links.
STAR = "{topology: star, cores: 1, bandwidth: 10Gbps, latency: 10us}"
STAR_XML = """<?xml version='1.0'?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <cluster id="star" prefix="node" suffix="" radical="0-{last}" speed="1Gf" bw="10Gbps" lat="5us"
           sharing_policy="SPLITDUPLEX"/>
</platform>
"""

# Hangar's computation is free, so SMPI need not time any either.
SMPI_USUAL = ["--cfg=smpi/simulate-computation:no", "--log=root.thres:error"]
# Stacks with no guard are zeroed, so small ones are quicker. The default barrier is linear.
SMPI_BEST = [*SMPI_USUAL, "--cfg=smpi/privatization:no", "--cfg=contexts/guard-size:0",
             "--cfg=contexts/stack-size:16", "--cfg=smpi/barrier:ompi_tree"]

LOOPBACK = ["--mca", "btl_tcp_if_include", "lo", "--mca", "oob_tcp_if_include", "lo"]


class Workshop:
    def __init__(self, build: Path, folder: Path) -> None:
        self.hangar = build / "bin" / "hangar"
        self.folder = folder

    def measure(self, command: Command, weighs: bool = False) -> Cost:
        return measure(command, self.folder, weighs)

    def _built(self, name: str, compiler: str | Path) -> Path:
        program = self.folder / f"{name}.{Path(compiler).name}"
        if not program.exists():
            self.measure([compiler, "-O2", PROGRAMS / f"{name}.c", "-o", program])
        return program

    def ours(self, name: str) -> Path:
        return self._built(name, self.hangar.with_name("hangar-mpicc"))

    def simulated(self, btl: str, ranks: int, name: str, *arguments: str) -> Command:
        return [self.hangar, "run", "--platform", STAR, "--mca", "btl", f"self,{btl}",
                "-np", str(ranks), self.ours(name), *arguments]

    def smpi(self, settings: list[str], ranks: int, name: str, *arguments: str) -> Command:
        platform, hosts = self.folder / f"star{ranks}.xml", self.folder / f"hosts{ranks}"
        platform.write_text(STAR_XML.format(last=ranks - 1))
        hosts.write_text("".join(f"node{rank}\n" for rank in range(ranks)))
        return ["smpirun", "-np", str(ranks), "-platform", platform, "-hostfile", hosts,
                *settings, self._built(name, "smpicc"), *arguments]

    def real(self, btl: str, options: list[str], name: str, *arguments: str) -> Command:
        return [self.hangar, "run", "--on", "host", "--mca", "btl", f"self,{btl}", *options,
                "-np", "2", self.ours(name), *arguments]

    def open_mpi(self, btl: str, name: str, *arguments: str) -> Command:
        as_root = ["--allow-run-as-root"] if os.geteuid() == 0 else []
        return ["mpirun.openmpi", *as_root, *LOOPBACK, "--use-hwthread-cpus", "--mca", "pml", "ob1",
                "--mca", "btl", f"self,{btl}", "-np", "2", self._built(name, "mpicc.openmpi"),
                *arguments]
