"""`hangar predict --sweep`."""
import csv
from xml.etree import ElementTree

import pytest
from pytest import approx


@pytest.fixture
def cases(program):
    return program("predict_cases.c")


def read_csv(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_a_sweep_gives_every_output_and_a_hang_is_a_row(hangar, cases, tmp_path):
    result = hangar("predict", "--sweep", "btl_tcp_eager_limit=65536,131072", "--csv=out.csv",
                    "--platform", "ethernet-10g", "--mca", "btl_tcp_eager_limit", 4096,
                    "--sweep=bandwidth=1Gbps,2Gbps", "--plot", "out.svg", "-np", 2, cases,
                    "head-to-head").expect(0)
    rows = result.json["rows"]
    assert [(*row["settings"].values(), row["outcome"]) for row in rows] == [
        ("65536", "1Gbps", "hang"), ("65536", "2Gbps", "hang"),
        ("131072", "1Gbps", "ok"), ("131072", "2Gbps", "ok")]
    assert "seconds" not in rows[0] and "MPI_Send" in rows[0]["cause"]
    assert rows[2]["seconds"] - rows[3]["seconds"] == approx(400e-6, rel=0.1)
    assert result.stdout.count("hang (deadlock)") == 2 and "Assumptions" in result.stdout

    assert [row["seconds"] for row in read_csv(tmp_path / "out.csv")] == [
        "", "", str(rows[2]["seconds"]), str(rows[3]["seconds"])]
    drawn = set(ElementTree.parse(tmp_path / "out.svg").getroot().itertext())
    assert {"btl_tcp_eager_limit", "131072", "bandwidth 2Gbps", "× hang"} <= drawn


def test_a_row_is_the_prediction_that_it_names(hangar, cases, tmp_path):
    (tmp_path / "site.yaml").write_text(
        "networks:\n  fabric: {latency: 1us}\nmca: {btl: 'self,tcp', btl_tcp_links: 2}\n"
        "interfaces:\n  ib0: {addresses: 10.1.0.0/16, network: fabric}\n")
    rows = hangar("predict", "--platform", "site.yaml", "--set", "networks.fabric.latency=9us",
                  "--sweep", "np=4,8", "--sweep", "btl=self,tcp;self,openib", "-np", 2, cases,
                  "mixed").expect(0).json["rows"]
    assert [row["queue_pairs"] > 0 for row in rows] == [False, True, False, True]
    site = tmp_path / "site.yaml"
    site.write_text(site.read_text().replace("1us", "9us"))
    alone = hangar("predict", "--platform", site, "-np", 8, cases, "mixed").expect(0).json
    assert rows[2]["seconds"] == alone["seconds"] != rows[0]["seconds"]


def test_a_refused_value_loses_no_other_row(hangar, cases):
    result = hangar("predict", "--sweep", "platform=roce-100g,roce-101g", "-np", 2, cases, "late")
    good, bad = result.expect(2).json["rows"]
    assert (good["outcome"], bad["outcome"]) == ("ok", "refused")
    assert "did you mean" in bad["cause"]


def test_text_from_a_trace_stays_text(hangar, cases, tmp_path):
    hangar("run", "--record", "job.trace", "--host", "-1-A1,b", cases, "late").expect(0)
    result = hangar("predict", "job.trace", "--sweep", "calibration==1+1;@x\u202ey", "--csv",
                    "out.csv").expect(2)
    rows = read_csv(tmp_path / "out.csv")
    assert [row["calibration"] for row in rows] == ["'=1+1", "'@x?y"]
    assert rows[0]["busiest_link"] == "'-1-A1 up"
    assert "\u202e" not in result.stdout
