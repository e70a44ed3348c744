"""Platforms in YAML: every key takes effect, and every mistake is named with its line."""
import pytest
from harness import TCP

PAYLOAD_SHARE = 1448 / 1514
MEGABYTE = 1000000
# Slow enough, and with buffers large enough, that only the links set a transfer's time.
BULK = "bandwidth: 1Gbps, latency: 1us"
LINK_MICROSECONDS = 8000 / PAYLOAD_SHARE

CLEAN = """\
version: 1
hosts: 8
cores: 2
topology: fat-tree
hosts_per_switch: 2
bandwidth: 100Gbps
latency: 200us
interfaces:
  ens3:
    addresses: [10.5.0.0/16, 2001:db8::/64]
"""


@pytest.fixture
def traffic(program):
    return program("net_traffic.c")


@pytest.fixture
def time_on(hangar, traffic):
    def measure(platform, ranks, *pattern, options=TCP):
        job = ["--platform", platform, "-np", ranks, *options, traffic, *pattern]
        return float(hangar("run", *job).expect(0).stdout)

    return measure


@pytest.mark.parametrize("keys, ranks, microseconds_to", [
    ("topology: star", 3, {2: 100}),
    ("topology: fat-tree, hosts_per_switch: 2", 4, {1: 100, 2: 200}),
    ("topology: fat-tree, hosts_per_switch: 2, hop_latency: 10us", 3, {2: 120}),
    ("topology: torus, dimensions: 4x3", 12, {3: 100, 2: 200, 6: 300}),
    ("topology: torus", 8, {1: 100, 7: 300}),
    ("topology: dragonfly, hosts_per_switch: 2, switches_per_group: 3", 12,
     {1: 100, 2: 150, 6: 200, 8: 250}),
    ("send_overhead: 30us, receive_overhead: 20us", 2, {1: 150}),
])
def test_latency_follows_the_route(time_on, keys, ranks, microseconds_to):
    for peer, microseconds in microseconds_to.items():
        measured = time_on(f"{{latency: 100us, {keys}}}", ranks, "ping", peer)
        assert measured == pytest.approx(microseconds, rel=0.04), f"to rank {peer}"


@pytest.mark.parametrize("keys, step, sharers", [
    ("topology: fat-tree, hosts_per_switch: 4", 4, 1),
    ("topology: fat-tree, hosts_per_switch: 4, oversubscription: '2:1'", 4, 2),
    ("topology: fat-tree, hosts_per_switch: 4, oversubscription: 4", 4, 4),
    ("topology: torus, dimensions: [8]", 2, 2),
    ("topology: dragonfly, hosts_per_switch: 2, switches_per_group: 2", 4, 4),
    ("topology: dragonfly, hosts_per_switch: 2, switches_per_group: 2, global_links: 2", 4, 2),
])
def test_flows_share_the_narrowest_link(time_on, keys, step, sharers):
    measured = time_on(f"{{{BULK}, {keys}}}", 8, "shift", step, MEGABYTE)
    assert measured == pytest.approx(sharers * LINK_MICROSECONDS, rel=0.05)


def test_a_host_pays_for_copying_in_and_out(time_on):
    measured = time_on("{bandwidth: 1Tbps, latency: 0, copy_bandwidth: 100 MB/s}", 2, "shift", 1,
                       MEGABYTE)
    assert measured == pytest.approx(20000, rel=0.03)


def test_verbs_take_the_fastest_network(time_on):
    platform = ("{bandwidth: 1Gbps, latency: 500us, networks: {fabric: {latency: 100us}}, "
                "interfaces: {eth0: {addresses: 10.0.0.0/8}, "
                "ib0: {addresses: 192.168.0.0/16, network: fabric}}}")
    measured = time_on(platform, 2, "ping", 1, options=["--mca", "btl", "self,openib"])
    assert measured == pytest.approx(100, rel=0.04)


def test_verbs_pay_the_hosts_costs(time_on):
    def extra(keys, *pattern):
        options = ["--mca", "btl", "self,openib", "--mca", "mpi_leave_pinned", 0]
        plain, costly = (time_on(text, 2, *pattern, options=options)
                         for text in ("{}", f"{{{keys}}}"))
        return costly - plain

    assert extra("send_overhead: 300us", "ping", 1) == pytest.approx(300, rel=0.02)
    assert extra("receive_overhead: 200us", "ping", 1) == pytest.approx(200, rel=0.02)
    assert extra("registration_overhead: 50ms", "shift", 1, MEGABYTE) > 45000
    assert extra("registration_bandwidth: 10 MB/s", "shift", 1, MEGABYTE) > 90000


def test_units_as_people_write_them(time_on):
    spellings = [("1Gbps", "2us"), ("125 MB/s", "2 µs"), ("1000 Mbit/s", "0.002ms"),
                 ("0.125GBps", "2000 ns"), ("1 gbps", "2e-6 s"), ("122070.3125 KiB/s", "2usec")]
    times = {time_on(f"{{bandwidth: {rate}, latency: {time}}}", 2, "shift", 1, 20000)
             for rate, time in spellings}
    assert len(times) == 1 and times.pop() == pytest.approx(LINK_MICROSECONDS / 50, rel=0.1)


def test_presets_load_and_say_where_their_figures_come_from(hangar, time_on, traffic):
    presets = hangar("info").expect(0).json["platforms"]
    assert {preset["name"].split("-")[0] for preset in presets} == {"ethernet", "roce",
                                                                    "infiniband"}
    for preset in presets:
        assert "not a measurement" in preset["source"]
        shown = hangar("info", "--platform", preset["name"], "btl").expect(0).json["parameters"]
        [btl] = [entry["value"] for entry in shown if entry["name"] == "btl"]
        assert ("openib" in btl) == (not preset["name"].startswith("ethernet"))
    assert time_on("ethernet-1g", 2, "ping", 1, options=[]) == pytest.approx(50, rel=0.05)
    assert 1 < time_on("infiniband-edr", 2, "ping", 1, options=[]) < 5


@pytest.mark.parametrize("platform, options, hosts", [
    ("{cores: 2}", ["-np", 5], "node0 node0 node1 node1 node2"),
    ("{cores: 2}", ["-np", 4, "--map-by", "node"], "node0 node1 node0 node1"),
    ("{cores: 8}", ["-np", 3, "--map-by", "node"], "node0 node1 node0"),
    ("{cores: 8}", ["-np", 2, "-N", 1], "node0 node1"),
    ("{}", ["--host", "b:2,a"], "b b a"),
    ("{hosts: 2, cores: 2}", [], "node0 node0 node1 node1"),
    ("{hosts: [head, {name: n, count: 2, cores: 2}]}", [], "head n0 n0 n1 n1"),
])
def test_ranks_fill_the_cores(hangar, platform, options, hosts):
    shown = hangar("run", "--platform", platform, *options, "--tag-output", "hostname").expect(0)
    assert " ".join(line.split(":")[-1] for line in sorted(shown.stdout.splitlines())) == hosts


def test_files_as_people_save_them(time_on, tmp_path):
    files = [
        CLEAN.encode(),
        b"\xef\xbb\xbf" + CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.encode("utf-16"),
        ("# Our cluster\n\n---\n" + CLEAN.replace("\n", "  # note\n\n") + "---\n").encode(),
        CLEAN.replace(": ", ":\t").replace("\n", " \t\n").rstrip().encode(),
        ("x-usual: &slow 200us\n" + CLEAN.replace("200us", "*slow")).encode(),
        CLEAN.replace("version: 1", "version: 7").encode(),
    ]
    times = set()
    for content in files:
        (tmp_path / "site.yaml").write_bytes(content)
        times.add(time_on("site.yaml", 6, "ping", 5))
    assert len(times) == 1 and times.pop() == pytest.approx(400, rel=0.04)


ETH = "interfaces:\n  eth0:\n    addresses: "

MISTAKES = [
    ("", "1: the file describes nothing"),
    ("just words", "1: a platform needs lines of the form 'key: value'"),
    ("cores: 2\nbandwith: 1Gbps", "2: unknown key 'bandwith'; did you mean bandwidth?"),
    ("version: 2\nmtu: 9000", "2: unknown key 'mtu': the file is of version 2"),
    ("cores: 2\ncores: 4", "2: cores is given twice"),
    ("cores:", "1: cores needs a whole number from 1 to 65536, but has no value"),
    ("cores: 2\n---\ncores: 4", "3: a second document"),
    ("interfaces:\n\teth0: {}", "YAML is indented with spaces, and there is a tab"),
    ("cores:\u00a02\nhosts: 4", "there is a no-break space"),
    ("```yaml\ncores: 2\n```", "1: found character that cannot start any token; remove the"),
    ("cores: 2\nlatency: 2\udcb5s", "2: invalid leading UTF-8 octet; save the file as UTF-8"),
    ("bandwidth: 100", "1: bandwidth needs a rate above 0 with its unit"),
    ("bandwidth: 100GBPS", "not '100GBPS'"),
    ("bandwidth: 12,5 GB/s", "not '12,5 GB/s'"),
    ("latency: 2", "1: latency needs a time"),
    ("topology: fattree", "unknown topology 'fattree'; did you mean fat-tree?"),
    ("oversubscription: 2", "oversubscription means nothing to a star; add topology: fat-tree"),
    ("topology: fat-tree\noversubscription: 3", "2: an oversubscription of 3 leaves a switch"),
    ("topology: torus\ndimensions: 2x2", "too small for 5 hosts; raise its dimensions"),
    ("hosts: [a, b, a]", "the host a is listed twice"),
    ("networks:\n  fast: {}", "2: no interface is on the network fast"),
    (ETH + "10.0.0.0", "3: addresses needs a subnet"),
    (ETH + "10.0.0.1/24", "3: 10.0.0.1/24 would be the same address on every host"),
    (ETH + "10.0.0.0/30", "2: the /30 subnet of eth0 is too small for 5 hosts"),
    (ETH + "10.0.0.0/8\n    network: none", "a host needs an interface on a network"),
    (ETH + "10.0.0.0/8\n    blocked_ports: 90-80", "4: blocked_ports needs a port"),
    ("mca:\n  btl_tcp_link: 2", "2: 'btl_tcp_link' is not a btl, pml or coll parameter; did you "
                                "mean btl_tcp_links?"),
    ("mca:\n  mca_base_env_list: A=1", "is not a btl, pml or coll parameter"),
    ("mca:\n  btl_tcp_links: many", "not 'many' (from site.yaml:2)"),
]


def test_each_mistake_is_named_with_its_line(hangar, tmp_path):
    for text, message in MISTAKES:
        (tmp_path / "site.yaml").write_bytes(text.encode(errors="surrogateescape"))
        refusal = hangar("run", "--platform", "site.yaml", "-np", 5, "true").expect(2).stderr
        assert "site.yaml:" in refusal and message in refusal and refusal.count("\n") == 1
    refusal = hangar("run", "--platform", "roce100g", "true").expect(2).stderr
    assert "did you mean the preset roce-100g?" in refusal


def test_a_trace_holds_its_platform(hangar, traffic, tmp_path):
    (tmp_path / "site.yaml").write_text(CLEAN)
    job = ["--platform", "site.yaml", "-np", 6, *TCP, traffic, "ping", 5]
    recorded = hangar("run", "--record", "t", *job).expect(0).json
    (tmp_path / "site.yaml").unlink()
    assert hangar("replay", "t").expect(0).json["seconds"] > 6 * 400e-6
    faster = hangar("replay", "--platform", "{cores: 2}", "t").expect(0).json
    assert faster["digest"] == recorded["digest"] and faster["seconds"] < recorded["seconds"] / 2
