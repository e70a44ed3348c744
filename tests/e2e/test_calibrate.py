"""`calibrate`: reading pasted OSU output, and fitting a platform that predicts what it left out."""
import json
import statistics
import sys

import pytest
from harness import BUILD, ROOT, count, only_in_a_soak

sys.path.insert(0, str(ROOT / "analysis"))
from hangar_analysis import osu  # noqa: E402

MLX4 = (ROOT / "tests/data/osu_bw-mlx4.txt").read_text().splitlines()
PAIR = BUILD / "lib/hangar/hangar-pair"
ROWS = "1 2.50\n2 5.00\n4 10.00\n8 20.00\n"
BANDWIDTH = "# OSU MPI Bandwidth Test v5.2\n# Size      Bandwidth (MB/s)\n" + ROWS
LATENCY = "# OSU MPI Latency Test v7.4\n# Datatype: MPI_CHAR.\n# Size   Avg Latency(us)\n" + ROWS


def figures(text, pattern=osu.Pattern.BANDWIDTH):
    return {row.bytes: row.figure for row in osu.select(osu.parse(text), pattern)}


def prefixed(prefix):
    return "".join(prefix + line for line in BANDWIDTH.splitlines(keepends=True))


@pytest.mark.parametrize("first", count([0], [0, 1]))
def test_every_other_row_predicts_the_rest(hangar, first):
    heading, rows = MLX4[:2], MLX4[2:]
    (hangar.folder / "half.txt").write_text("\n".join(heading + rows[first::2]))
    run = hangar("calibrate", "--bandwidth", "half.txt", "--mca", "btl", "self,openib",
                 "-o", "mlx4.yaml").expect(0)
    assert "cannot fix latency" in run.stderr and "bandwidth" not in run.json["uncertain"]
    assert f"median {run.json['left_out']['median_error']:.1%}" in run.stdout

    rest = figures("\n".join(rows[1 - first::2]))
    steps = [f"bandwidth:{size}:1:{3 if size < 1 << 18 else 1}:64" for size in rest]
    predicted = figures(hangar("run", "--platform", "mlx4.yaml", "-np", 2, PAIR, *steps).stdout)
    errors = [abs(predicted[size] / rest[size] - 1) for size in rest]
    assert len(errors) >= 11 and statistics.median(errors) <= 0.05 and max(errors) <= 0.15


@only_in_a_soak
def test_it_measures_soft_roce(hangar):
    run = hangar("calibrate", "--on", "roce", "-o", "roce.yaml", timeout=900).expect(0)
    assert run.json["platform"]["mca"] == {"btl": "self,openib"}
    assert run.json["calibration"].startswith("Fitted for openib")


def test_a_known_platform_is_found_again(hangar):
    truth = ("{bandwidth: 5Gbps, latency: 20us, send_overhead: 3us, receive_overhead: 3us, "
             "copy_bandwidth: 2GB/s}")
    steps = [f"{pattern}:{4**power}:2:3:16" for pattern in ("bandwidth", "latency")
             for power in range(10)]
    tables = hangar("run", "--platform", truth, "-np", 2, PAIR, *steps).expect(0).stdout
    (hangar.folder / "both.txt").write_text(tables, encoding="utf-16")
    run = hangar("calibrate", "--bandwidth", "both.txt", "--latency", "both.txt", "--window", 16,
                 "--set", "cores=4", "-o", "found.yaml").expect(0)
    found = run.json["platform"]
    for key, value, unit in [("bandwidth", 5, "Gbps"), ("latency", 20, "us"),
                             ("send_overhead", 3, "us"), ("copy_bandwidth", 2, "GB/s")]:
        assert float(found[key].removesuffix(unit)) == pytest.approx(value, rel=0.1), key
    assert found["cores"] == "4" and found.keys().isdisjoint({"mca", "burst", "wakeup"})


def test_slow_hosts_are_not_taken_for_a_slow_link(hangar):
    """Each message takes about 0.7 ms there, and a long one goes at 15 MB/s."""
    noisy = ROOT / "tests/data/pair-soft-roce.txt"
    run = hangar("calibrate", "--bandwidth", noisy, "--latency", noisy, "--mca", "btl",
                 "self,openib", "--set=copy_bandwidth=9GB/s", "-o", "out")
    found = run.expect(0).json["platform"]
    assert float(found["send_overhead"].removesuffix("us")) == pytest.approx(700, rel=0.25)
    assert float(found["bandwidth"].removesuffix("Mbps")) == pytest.approx(120, rel=0.25)
    assert {row["pattern"] for row in run.json["rows"]} == {"bandwidth", "latency"}
    assert "fit poorly" in run.stderr


def test_it_measures_a_real_world_and_the_platform_says_so(hangar):
    given = [f"--set={key}=1us" for key in ("send_overhead", "receive_overhead", "wakeup")]
    given += count(["--set=latency=10us", "--set=burst=0"], [])
    run = hangar("calibrate", "--on", "host", "--window", 2, *given, "--set=copy_bandwidth=9GB/s",
                 "--mca", "btl_tcp_if_include", "lo", "--mca", "btl_tcp_eager_limit", "32k",
                 "-o", "here.yaml").expect(0)
    assert {row["pattern"] for row in run.json["rows"]} == {"bandwidth", "latency", "idle"}
    assert run.json["platform"]["mca"] == {"btl_tcp_eager_limit": "32768"}
    predicted = hangar("predict", "--platform", "here.yaml", "-np", 2, PAIR, "latency:1:1:1:1")
    assert "measured on host" in " ".join(predicted.expect(0).stdout.split())


@pytest.mark.parametrize("text", [
    f"user@node1:~$ mpirun -np 2 osu_bw\n2 total processes\n{BANDWIDTH}user@node1:~$ ",
    BANDWIDTH.replace("4 10", "[node1:4242] 1 more process has sent help message\n4 10"),
    BANDWIDTH.replace("MPI ", "MPI-CUDA ").replace("0\n", "0   Pass\r\n"),
    prefixed("[1,0]<stdout>:"), prefixed(" 0: "), prefixed("> "),
    f"```\n{LATENCY.replace('.', '')}\n{BANDWIDTH}```",
    f"{BANDWIDTH}# OSU MPI Bi-Directional Bandwidth Test v5.2\n# Size Bandwidth (MB/s)\n1 9.00\n",
    ROWS,
])
def test_the_table_is_found_among_noise(text):
    assert figures(text) == {1: 2.5, 2: 5, 4: 10, 8: 20}


@pytest.mark.parametrize("text, options, cause", [
    ("", [], "no table of point-to-point bandwidth"),
    (LATENCY, [], "only latency"),
    (BANDWIDTH.replace("MPI ", "MPI Bi-Directional "), [], "only MPI Bi-Directional Bandwidth"),
    (BANDWIDTH * 2, [], "in.txt:7: a second bandwidth table"),
    (BANDWIDTH.replace("5.00", "5,00"), [], "in.txt:4: '2 5,00'"),
    (BANDWIDTH.replace("MB/s", "Gb/s"), [], "in.txt:2: the figures are in Gb/s"),
    (BANDWIDTH.replace("5.00", "0.00"), [], "3 usable rows"),
    (BANDWIDTH, ["--mca", "btl", "self,vader"], "has none"),
    (BANDWIDTH, ["--set", "latency=soon"], "latency needs a time"),
    (BANDWIDTH, ["--on", "host"], "cannot go with a file"),
])
def test_bad_input_is_named_and_the_output_is_kept(hangar, text, options, cause):
    (hangar.folder / "in.txt").write_text(text)
    (hangar.folder / "out.yaml").write_text("cores: 2\n")
    run = hangar("calibrate", "--bandwidth", "in.txt", "-o", "out.yaml", *options).expect(2)
    assert cause in run.stderr
    assert (hangar.folder / "out.yaml").read_text() == "cores: 2\n"


def test_a_bucket_and_a_sleeping_host_change_a_message_after_a_pause(hangar):
    def microseconds(keys, step):
        platform = f"{{bandwidth: 100Mbps, latency: 20us, {keys}}}"
        run = hangar("run", "--platform", platform, "-np", 2, PAIR, step).expect(0)
        return float(run.stdout.split()[-1])

    assert microseconds("burst: 2kB", "idle:900:20:3:1") == pytest.approx(20, rel=0.03)
    assert microseconds("burst: 0", "idle:900:20:3:1") == pytest.approx(99, rel=0.03)
    assert microseconds("wakeup: 200us", "idle:0:100:3:1") == pytest.approx(226, rel=0.05)
    assert microseconds("wakeup: 30us", "latency:0:20:3:1") == pytest.approx(26.5, rel=0.05)


def test_a_calibration_travels_in_a_trace_and_holds_only_text(hangar):
    sentence = "Ann's #2: {a, b} & \"c\""
    job = ["-np", 2, PAIR, "latency:1:1:1:1"]
    hangar("run", "--platform", json.dumps({"calibration": sentence}), "--record", "t.trace",
           *job).expect(0)
    assert sentence in hangar("predict", "t.trace").expect(0).stdout
    refused = hangar("run", "--platform", '{calibration: "\\e[2J"}', *job).expect(2)
    assert "calibration needs one line" in refused.stderr
