"""How the tests start jobs under Debian's Open MPI and MPICH."""
import subprocess

from harness import PROGRAMS

LAUNCHERS = {
    "openmpi": ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--mca", "pml", "ob1",
                "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo",
                "--mca", "mpi_yield_when_idle", "1", "--mca", "odls_base_sigkill_timeout", "0"],
    "mpich": ["mpirun.mpich", "-iface", "lo"],
}


def build_for_each_mpi(source, folder):
    """Leaves a program named after each MPI in `folder`, and what `environment` needs."""
    subprocess.run(["cc", "-shared", "-fPIC", PROGRAMS / "capture_yield.c", "-o",
                    folder / "yield.so"], check=True)
    for mpi in LAUNCHERS:
        subprocess.run([f"mpicc.{mpi}", "-g", "-w", "-pthread", PROGRAMS / source,
                        "-o", folder / mpi], check=True)
    return folder


def environment(built, scratch):
    return {"LD_PRELOAD": str(built / "yield.so"), "UCX_TLS": "self,sm", "TMPDIR": str(scratch),
            "HWLOC_COMPONENTS": "-linuxio,-pci,-opencl,-gl", "OPENBLAS_NUM_THREADS": "1"}
