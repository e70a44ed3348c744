"""Command lines as they stand in public bug reports, with only the hosts' names replaced."""
import re
import shlex

import pytest

RDMACM = ("-np 2 --mca btl_openib_cpc_include rdmacm  -mca btl_openib_warn_default_gid_prefix 0 "
          " -mca pml ob1 -mca btl self,openib -mca btl_if_include mlx4_0:2")
GPUDIRECT = ("--machinefile m2.txt --map-by ppr:1:node --mca btl openib,self,vader "
             "--mca btl_openib_cpc_include rdmacm --mca btl_openib_rroce_enable 1 "
             "--mca btl_openib_receive_queues P,256,256:P,131072,32:S,131072,32 "
             "--mca btl_openib_want_cuda_gdr 1")
SMALL_FIFO = "-np 4 --mca pml ob1 --mca btl self,sm --mca btl_sm_fifo_size 512"
FQDN = "--mca orte_keep_fqdn_hostnames 1 -n 4 --host h1:2,h2:2 --use-hwthread-cpus"
LAUNCHER = ("mpirun --allow-run-as-root --prefix /opt/ompi -H h1,h2 --bind-to core --display-map "
            "--report-bindings --debug-daemons --prtemca plm_rsh_args '-p 2222' "
            "--pmixmca gds hash -mca btl ^uct -mca pml ucx -x UCX_TLS=rc,sm")


@pytest.fixture
def paste(hangar, program, tmp_path):
    """Runs a line with a program whose ranks all talk to rank 0, and logs their routes."""
    (tmp_path / "m2.txt").write_text("h1\nh2\n")

    def run(line, *flags):
        return hangar("run", *flags, *shlex.split(line), program("cli_job.c"), "race", 2,
                      env={"OMPI_MCA_bml_base_verbose": "1",
                           "OMPI_MCA_mpi_show_mca_params": "enviro"})

    return run


def check(result, ranks, last_host, transport, ignored):
    assert result.expect(0).json["ranks"] == ranks
    assert f"[{last_host}:{ranks - 1}] bml: using {transport} for all messages to rank 0" \
        in result.stderr
    notices = [line for line in result.stderr.splitlines() if "ignoring" in line]
    assert len(notices) == len(ignored)
    for name in ignored:
        assert sum(name in notice for notice in notices) == 1


def test_rdmacm_is_refused_without_a_per_peer_queue_and_the_cure_works(paste):
    refusal = paste(RDMACM).expect(1).json["cause"]
    assert "rdmacm needs a per-peer queue first" in refusal
    [cure] = re.findall(r"--mca btl_openib_receive_queues P[\w,:]+", refusal)
    cured = paste(f"{RDMACM} {cure}")
    check(cured, 2, "node0", "openib", ["warn_default_gid_prefix", "btl_if_include"])
    assert "did you mean btl_openib_if_include?" in cured.stderr


@pytest.mark.parametrize("where", ["sim", "roce"])
def test_gpudirect(paste, where):
    result = paste(GPUDIRECT, "--on", where)
    check(result, 2, "h2", "openib", ["btl_openib_rroce_enable"])
    assert "btl_openib_want_cuda_gdr = true (--mca)" in result.stderr


def test_roce_has_its_own_default_beneath_every_source(paste):
    check(paste("-np 2 -N 1", "--on", "roce"), 2, "node1", "openib", [])
    check(paste("-np 2 -N 1 --mca btl ^openib", "--on", "roce"), 2, "node1", "tcp", [])


def test_shared_memory_under_its_old_name(paste):
    result = paste(SMALL_FIFO)
    check(result, 4, "node0", "vader", [])
    assert "btl_vader_fifo_size = 512 (--mca)" in result.stderr


def test_the_reporters_interfaces_need_not_be_here(paste, world):
    result = paste("-H h1,h2 --mca btl_tcp_if_include ib0", "--on", world).expect(0)
    [notice] = [line for line in result.stderr.splitlines() if "ib0" in line and " = " not in line]
    assert "btl_tcp_if_include" in notice


def test_two_hosts(paste, world):
    check(paste(FQDN, "--on", world), 4, "h2", "tcp",
          ["orte_keep_fqdn_hostnames", "--use-hwthread-cpus"])


def test_flags_for_a_real_launcher(paste, world):
    result = paste(LAUNCHER, "--on", world)
    check(result, 2, "h2", "tcp", ["--debug-daemons", "plm_rsh_args", "gds", "^uct"])
    assert "ob1 takes its place" in result.stderr


def test_a_line_for_ucx_gets_its_transports_back(paste):
    check(paste("-H h1,h2 --mca pml ucx --mca btl ^vader,tcp,openib,uct"), 2, "h2", "tcp",
          ["^uct in btl", "as pml ucx does"])
    check(paste("-H h1,h2 --mca pml ucx --mca btl self,openib"), 2, "h2", "openib", [])
