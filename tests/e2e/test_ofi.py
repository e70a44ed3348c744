"""The transport over libfabric, which is the real one in both worlds."""
import re
import subprocess

import pytest
import test_btl_contract
from harness import PROGRAMS, WORLDS, count
from replaying import assert_replays, record
from test_mpi import Transport
from transport_suite import EAGER_BYTES, HANG, TransportSuite

OFI = ["--mca", "btl", "self,ofi"]


def mca(**values):
    return [word for name in values for word in ("--mca", f"btl_ofi_{name}", values[name])]


@pytest.fixture(params=count(["sockets"], ["sockets", "tcp"]))
def transport(request):
    return Transport([*OFI, *mca(provider_include=request.param)], [1, EAGER_BYTES, 300000], {
        "scarce": mca(free_list_max=2, rd_num=1, num_cq_read=1, progress_threshold=0, flags=11,
                      serialize_polling=1),
        **count({}, {"two-sided": mca(mode=1),
                     "no-pinning": ["--mca", "rcache_grdma_size_limit", 1]})})


class TestOfi(TransportSuite):
    name = "ofi"
    sample = ["mpi_threads.c"]  # On the host, libfabric costs each rank 0.15 CPU-seconds to start.


@pytest.mark.parametrize("suite, parameters", [
    ("Threads", "provider_include=sockets progress_threshold=0"),
    ("Shortage", "provider_include=tcp free_list_max=8")], ids=["sockets", "tcp"])
def test_contract(hangar, world, suite, parameters):
    suites = {"InPlace", "Put", "Get", suite}
    test_btl_contract.test_contract(hangar, "ofi", world, 0, suites, parameters)


@pytest.mark.parametrize("provider, stuck_at", [("sockets", 256), ("tcp", 0)])
def test_flooding_a_deaf_rank_is_a_deadlock(hangar, program, provider, stuck_at):
    """The sockets provider's thread takes in one window; the tcp provider cannot even connect."""
    result = hangar("run", "-np", 2, *OFI, *mca(provider_include=provider),
                    program("vader_flood.c"), 1000, 4000, "deaf").expect(HANG)
    assert [(wait["call"], wait.get("tag")) for wait in result.json["waits"]] == [
        ("pthread_mutex_lock", None), ("MPI_Wait", stuck_at)]


def test_a_flood_of_many_windows_arrives(hangar, world, program):
    trace, recorded = record(hangar, world, 0, "-np", 2, *OFI, program("vader_flood.c"), 1000, 4000,
                             "late")
    assert recorded.expect(0).stdout == "passed\n"
    assert_replays(hangar, trace, recorded, count(["sim"], WORLDS))


def test_a_rank_that_skips_finalize_replays(hangar, world, program):
    """libfabric's destructors then run while its threads do."""
    trace, recorded = record(hangar, world, 0, "-np", 2, *OFI, program("hang_mistakes.c"), "exit-3")
    assert_replays(hangar, trace, recorded.expect(3), [one for one in WORLDS if one != world])


def test_the_tcp_provider_works_beside_vader(hangar, world, program):
    trace, recorded = record(hangar, world, 0, "--host", "a:2,b", "--mca", "btl", "self,vader,ofi",
                             *mca(provider_include="tcp"), program("replay_racy.c"))
    assert_replays(hangar, trace, recorded.expect(0), [one for one in WORLDS if one != world])


@pytest.fixture(scope="module")
def unreliable(tmp_path_factory):
    """The environment in which libfabric makes the mischief that is named."""
    folder = tmp_path_factory.mktemp("libfabric")
    subprocess.run(["cc", "-shared", "-fPIC", "-Wall", "-Werror", PROGRAMS / "ofi_unreliable.c",
                    "-o", folder / "libfabric.so.1"], check=True)
    real = subprocess.check_output(["cc", "-print-file-name=libfabric.so.1"], text=True).strip()
    return lambda mischief: {"LD_LIBRARY_PATH": str(folder), "REAL_LIBFABRIC": real,
                             "MISCHIEF": mischief}


@pytest.mark.parametrize("world", count(["sim"], WORLDS))
@pytest.mark.parametrize("mischief, flags", [("busy", 15), ("bad-key", 15), ("bad-key", 11)],
                         ids=["eagain", "failed-get", "failed-put"])
def test_refusals_and_failed_transfers_lose_nothing(hangar, world, program, unreliable, mischief,
                                                    flags):
    """The trace then replays on a libfabric that behaves."""
    run = hangar("run", "--on", world, "--record", "job.trace", "-np", 2, *OFI, *mca(flags=flags),
                 program("mpi_sizes.c"), 20000, env=unreliable(mischief))
    assert "passed" in run.expect(0).stdout
    assert ("spoiled a key" in run.stderr) == (mischief == "bad-key")
    assert hangar("replay", "job.trace").expect(0).json["digest"] == run.json["digest"]


def test_a_failed_send_is_named_in_the_hang(hangar, program, unreliable):
    result = hangar("run", "-np", 2, *OFI, program("mpi_sizes.c"), 100, env=unreliable("cut"))
    assert "libfabric failed a send: No route to host" in " ".join(
        result.expect(HANG).stderr.split())


@pytest.mark.parametrize("selection", [[], ["--mca", "btl", "^vader"], ["--mca", "btl", ""]],
                         ids=["default", "negated", "empty"])
def test_other_jobs_never_load_libfabric(hangar, program, selection):
    job = hangar("run", "-np", 2, *selection, program("vader_flood.c"), 1, 1, "maps").expect(0)
    assert "libevent" in job.stdout and "libfabric" not in job.stdout


@pytest.mark.parametrize("options, env, status, words", [
    (mca(provider_include="gni"), {}, 0, "no libfabric provider gni here (from --mca); sockets"),
    (mca(provider_exclude="sockets,tcp"), {}, 2, "leave no provider; there are sockets and tcp"),
    ([], {"FI_PROVIDER": "udp"}, 1, "offers no sockets provider"),
    (mca(mode=0), {}, 1, "btl_ofi_mode 0 allows no sends"),
], ids=["unknown", "excluded", "filtered", "one-sided"])
def test_an_unusable_choice_is_explained(hangar, program, options, env, status, words):
    result = hangar("run", "-np", 2, *OFI, *options, program("mpi_sizes.c"), 1, env=env)
    assert words in " ".join(result.expect(status).stderr.split())


SITE = ("{networks: {fabric: {}}, interfaces: {"
        "docker0: {addresses: 172.17.0.0/16, network: none}, "
        "virbr0: {addresses: 192.168.122.1/24, network: none}, "
        "eth0: {addresses: 10.0.0.0/8}, "
        "ib0: {addresses: 192.168.0.0/24, network: fabric, blocked_ports: 1-65535}}}")


def test_the_endpoint_is_where_the_hosts_name_leads(hangar, program):
    result = hangar("run", "--platform", SITE, "-np", 2, *OFI, "-x", "FI_SOCKETS_IFACE=ib7",
                    "--mca", "btl_base_verbose", 1, program("mpi_sizes.c"), 1).expect(0)
    assert "ofi uses provider sockets on eth0 (10.0.0.2)" in result.stderr
    assert result.stderr.count("ignoring ib7 in btl_ofi_interface") == 1


@pytest.mark.parametrize("provider, interface, words", [
    ("tcp", "ib0", r"\(192.168.0.1\) to 192.168.0.2 port \d+: Connection timed out"),
    ("sockets", "ib0", r"\(192.168.0.1\) to 192.168.0.2 port \d+: .*btl_ofi_interface"),
    ("sockets", "virbr0", "both hosts have that address"),
    *count([], [("sockets", "docker0", "172.17.0.2 .*libfabric failed a send"),
                ("tcp", "docker0", "172.17.0.2 .*No route to host")])])
def test_a_hang_names_the_interface(hangar, program, provider, interface, words):
    result = hangar("run", "--record", "job.trace", "--platform", SITE, "-np", 2, *OFI,
                    *mca(provider_include=provider), "-x",
                    f"FI_{provider.upper()}_IFACE={interface}", program("mpi_sizes.c"), 1)
    assert re.search(f"cannot connect from {interface} .*{words}",
                     result.expect(HANG).json["cause"])
    assert hangar("replay", "job.trace").expect(HANG).json["digest"] == result.json["digest"]


def test_a_busy_rank_is_not_taken_for_a_dead_address(hangar, program):
    result = hangar("run", "--host", "a,b", *OFI, *mca(provider_include="tcp"),
                    program("ofi_late_receiver.c"))
    assert result.expect(0).json["seconds"] > 600


def test_fi_pingpong_runs_unmodified_in_sim(hangar):
    """-c has it check the bytes."""
    pingpong = ["fi_pingpong", "-p", "sockets", "-c", "-I", 20, "-S", 4096]
    job = ["--host", "server,client", "-np", 1, *pingpong, ":", "-np", 1, *pingpong, "server"]
    first, again = (hangar("run", *job).expect(0) for _ in range(2))
    assert len(re.findall(r"^4k +20 +=20 ", first.stdout, re.MULTILINE)) == 2
    assert (first.stdout, first.json["seconds"]) == (again.stdout, again.json["seconds"])
