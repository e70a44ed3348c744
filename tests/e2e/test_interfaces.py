"""The tcp BTL with several interfaces: choosing, pairing, striping, and what goes wrong."""
import re

import pytest
from harness import TCP, WORLDS, count
from replaying import assert_replays, record

HANG = 110
ETH0 = "eth0: {addresses: 10.0.0.0/16}"
DOCKER = f"{{interfaces: {{docker0: {{addresses: 172.17.0.0/16, network: none}}, {ETH0}}}}}"
VIRBR = f"{{interfaces: {{{ETH0}, virbr0: {{addresses: 192.168.122.1/24, network: none}}}}}}"
FIREWALL = "{interfaces: {eth0: {addresses: 10.0.0.0/16, blocked_ports: [1-4999, 5010-65535]}}}"
RAILS = """{bandwidth: 1Gbps, latency: 50us, networks: {fast: {bandwidth: 3Gbps, latency: 2us}},
            interfaces: {eth0: {addresses: [10.0.0.0/16, 2001:db8::/64]},
                         ib0: {addresses: 192.168.0.0/16, network: fast}}}"""


def mca(**values):
    return [word for name, value in values.items() for word in ("--mca", f"btl_tcp_{name}", value)]


@pytest.fixture
def job(program):
    def command(platform, *options, ranks=2, pattern=("ping", 1)):
        return ["--platform", platform, "-np", ranks, *TCP, *options, program("net_traffic.c"),
                *pattern]

    return command


def links_of(hangar, job):
    """What rank 0 pairs, once rank 1 is seen to have paired the same."""
    log = hangar("run", "--mca", "btl_base_verbose", 1, *job).expect(0).stderr
    own, other = [re.findall(rf"tcp link \d+ to rank {peer}: (\S+) to (\S+) \((\S+)\)", log)
                  for peer in (1, 0)]
    assert [link[:2] for link in own] == [link[1::-1] for link in other]
    return " ".join(f"{local}>{address}" for local, _, address in own)


@pytest.mark.parametrize("options, links", [
    ([], "eth0>10.0.0.2 ib0>192.168.0.2"),
    (mca(if_include="ib0"), "ib0>192.168.0.2"),
    (mca(if_include="192.168.77.5/16, lo"), "ib0>192.168.0.2"),
    (mca(if_include="2001:db8::9/64"), "eth0>2001:db8::2"),
    (mca(if_exclude="lo,ib0"), "eth0>10.0.0.2"),
    (mca(if_exclude="10.0.3.4/15"), "ib0>192.168.0.2"),
    (mca(disable_family=4, links=2), "eth0>2001:db8::2 eth0>2001:db8::2"),
])
def test_parameters_choose_the_links(hangar, job, options, links):
    assert links_of(hangar, job(RAILS, *options)) == links


def two_hosts(first, second):
    def host(name, subnets):
        interfaces = ", ".join(f"{name}{i}: {{addresses: {s}}}" for i, s in enumerate(subnets))
        return f"{{name: {name}, interfaces: {{{interfaces}}}}}"

    return f"{{hosts: [{host('a', first)}, {host('b', second)}]}}"


MANY = [f"10.{i}.0.0/16" for i in range(9)]


@pytest.mark.parametrize("first, second, links", [
    (MANY[:2], MANY[1::-1], "a0>10.0.0.2 a1>10.1.0.2"),
    (["10.0.0.0/16", "198.51.100.0/24"], ["203.0.113.0/24"], "a1>203.0.113.2"),
    (["[10.0.0.0/16, 2001:db8::/64]", "2001:db8:1::/64"], ["2001:db8::/64", "10.9.0.0/16"],
     "a0>10.9.0.2 a1>2001:db8::2"),
    (MANY, MANY[::-1], " ".join(f"a{i}>10.{i}.0.2" for i in range(9))),
], ids=["same-network", "public-first", "most-links", "more-than-eight"])
def test_pairing(hangar, job, first, second, links):
    assert links_of(hangar, job(two_hosts(first, second))) == links


def test_a_long_message_is_striped_by_speed(hangar, job):
    for options, gbps in [([], 4), (mca(if_include="eth0"), 1)]:
        # In a ring of three no connection carries data both ways, behind which a reply could wait.
        ring = job(RAILS, *options, ranks=3, pattern=("shift", 1, 4000000))
        run = hangar("run", *ring).expect(0)
        assert float(run.stdout) == pytest.approx(32000 / gbps * 1514 / 1448, rel=0.06)


def test_a_fast_link_cannot_lap_a_slow_one(hangar, job):
    lopsided = RAILS.replace("1Gbps", "10Mbps").replace("3Gbps", "100Gbps")
    hangar("run", *job(lopsided, pattern=("flood", 80000))).expect(0)


def test_messages_keep_their_order_and_contents(hangar, program, world):
    links = ["--platform", RAILS] if world == "sim" else mca(links=3)
    for options, source, arguments in [
        (["-np", 4], "mpi_matching.c", []),
        (["-np", 2, *mca(free_list_max=1, sndbuf=4096)], "mpi_sizes.c", [65481, 300001]),
        (["-np", 2, *mca(flags=1)], "mpi_sizes.c", [300001]),
    ] + count([], [(["-np", 3], "mpi_threads.c", [])]):
        run = hangar("run", "--on", world, *TCP, *links, *options, program(source), *arguments)
        assert "passed" in run.expect(0).stdout


def test_striped_runs_replay_in_both_worlds(hangar, program, world):
    links = ["--platform", RAILS] if world == "sim" else mca(links=2)
    for seed in range(count(1, 25)):
        for command in [[program("replay_racy.c")], [program("net_traffic.c"), "shift", 1, 300000]]:
            trace, recorded = record(hangar, world, seed, "-np", 3, *TCP, *links, *command)
            assert_replays(hangar, trace, recorded.expect(0), WORLDS)
    elsewhere = hangar("replay", "--platform", RAILS.replace("3Gbps", "7Mbps"), trace)
    assert elsewhere.expect(0).json["digest"] == recorded.json["digest"]


@pytest.mark.parametrize("platform, options, words, cure", [
    (DOCKER, [], r"from docker0 \(172.17.0.1\) to docker0 \(172.17.0.2 port \d+\): No route to "
     "host; try --mca btl_tcp_if_exclude lo,docker0", mca(if_exclude="lo,docker0")),
    (VIRBR, mca(port_min_v4=2000, port_range_v4=1),
     r"from virbr0 \(192.168.122.1\) to virbr0 \(192.168.122.1 port 2000\): rank \d answered "
     "there; both hosts have that address; try --mca btl_tcp_if_exclude lo,virbr0",
     mca(if_exclude="lo,virbr0")),
    (FIREWALL, [], r"from eth0 \(10.0.0.1\) to eth0 \(10.0.0.2 port \d+\): Connection timed out; "
     "if a firewall .* btl_tcp_port_min_v4", mca(port_min_v4=5000, port_range_v4=10)),
    (FIREWALL.replace("10.0.0.0/16", "fd00::/64"), [], r"\(fd00::2 port .* btl_tcp_port_min_v6",
     mca(port_min_v6=5000, port_range_v6=10)),
    ("{max_ports: 2}", mca(links=4), r"from eth0 \(10.0.0.\d\) .* no port left.* btl_tcp_links",
     mca(links=1)),
], ids=["docker0", "virbr0", "firewall", "firewall-v6", "cap"])
def test_a_hang_names_the_interface_and_its_cure_works(hangar, job, platform, options, words, cure):
    trace, hung = record(hangar, "sim", 0, *job(platform, *options))
    assert re.search(words, hung.expect(HANG).json["cause"])
    assert hangar("replay", trace).expect(HANG).json["cause"] == hung.json["cause"]
    trace, cured = record(hangar, "sim", 0, *job(platform, *cure))
    assert_replays(hangar, trace, cured.expect(0), WORLDS)


def test_host_says_when_a_hang_needs_the_simulated_network(hangar, job):
    trace, _ = record(hangar, "sim", 0, *job(DOCKER))
    assert "cannot honour the trace" in hangar("replay", "--on", "host", trace).expect(112).stderr


@pytest.mark.parametrize("platform, options, status, words", [
    (two_hosts(["10.0.0.0/16"], ["fd00::/64"]), [], 1, "a0 10.0.0.1|b0 fd00::2|one family"),
    (two_hosts(MANY[:1], MANY[:1]), mca(if_include="a0"), 1, "matches an interface of only one"),
    ("{}", mca(if_include="lo"), 1, "lo 127.0.0.1|loopback does not leave a host"),
    ("{}", mca(disable_family=4), 1, "check btl_tcp_disable_family|eth0 10.0.0."),
    ("{cores: 2}", mca(port_min_v4=2000, port_range_v4=1), 1,
     "eth0 (10.0.0.1) at any port from 2000 to 2000|btl_tcp_port_range_v4"),
    ("{cores: 2, max_ports: 1}", [], 1, "eth0 (10.0.0.1): this host has no port left"),
    ("{}", mca(if_include="10.0.0.0/33"), 2, "not '10.0.0.0/33'"),
    ("{}", mca(if_exclude="10.0.0.1"), 2, "not '10.0.0.1'"),
    ("{}", mca(disable_family=5), 2, "must be 0, 4 or 6"),
])
def test_a_failure_names_its_cause(hangar, job, platform, options, status, words):
    message = " ".join(hangar("run", *job(platform, *options)).expect(status).stderr.split())
    assert all(part in message for part in words.split("|")), message


def test_a_name_from_another_machine_gets_one_notice(hangar, program, world):
    for options in [mca(if_include="nosuch0"), mca(if_exclude="lo,nosuch0")]:
        run = hangar("run", "--on", world, "-np", 3, "-N", 1, *TCP, "--mca", "btl_base_verbose", 1,
                     *options, program("net_traffic.c"), "ping", 2).expect(0)
        assert run.stderr.count("hangar: ignoring") == 1
        used = set(re.findall(r"tcp link \d+ to rank \d+: (\S+)", run.stderr))
        assert used == {"eth0" if world == "sim" else "lo"}
