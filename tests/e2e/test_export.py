"""`hangar export`: each format, as its own reader sees it."""
import collections
import json
import re
import subprocess
from decimal import Decimal

import pytest
from harness import BIN, PROGRAMS, ROOT, Hangar, count, line_of
from refusals import refused

SOURCE = "export_cases.c"
FORMATS = ["json", "perfetto", "otf2", "simgrid"]
SCENARIOS = sorted(path.parent.name for path in ROOT.glob("scenarios/*/recorded.trace"))
STAR = """<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <cluster id="c" prefix="n" suffix="" radical="0-63" speed="1Gf" bw="10Gbps" lat="5us"/>
</platform>
"""


@pytest.fixture(scope="module")
def traces(tmp_path_factory, program):
    hangar = Hangar(tmp_path_factory.mktemp("traces"))
    for case, status in [("mixed", 0), ("ring", 110)]:
        hangar("run", "--record", case, "-np", 6, "-N", 1, program(SOURCE), case).expect(status)
    return hangar.folder


def export(hangar, trace, to, *options):
    return hangar("export", trace, "--to", to, "-o", to, *options).expect(0)


def records(hangar, trace, *options):
    export(hangar, trace, "json", *options)
    found = collections.defaultdict(list)
    for record in map(json.loads, (hangar.folder / "json").read_text().splitlines()):
        found[record["type"]].append(record)
    return found


def received(found):
    return sorted((message["sender"]["rank"], message["receiver"]["rank"], message["bytes"])
                  for message in found["message"] if "done_ns" in message["receiver"])


def smpi_seconds(hangar, ranks):
    """None for a deadlock, after which smpirun exits with 0 too."""
    (hangar.folder / "star.xml").write_text(STAR)
    done = subprocess.run(
        ["smpirun", "-np", str(ranks), "-platform", "star.xml", "-replay", "simgrid",
         "--cfg=smpi/bw-factor:0:1", "--cfg=smpi/lat-factor:0:1", "--cfg=network/crosstraffic:0"],
        cwd=hangar.folder, capture_output=True, text=True, timeout=120, check=True)
    time = re.search(r"Simulation time ([\d.]+)", done.stderr)
    assert (time is None) == ("Deadlock detected" in done.stderr), done.stderr
    return time and float(time[1])


def otf2_print(anchor, *options):
    done = subprocess.run(["otf2-print", "-Werror", *options, anchor], capture_output=True,
                          text=True, timeout=120, check=True)
    assert done.stderr == "" and "INVALID" not in done.stdout
    return done.stdout


def check_otf2(hangar, trace, found):
    export(hangar, trace, "otf2")
    anchor = hangar.folder / "otf2" / "traces.otf2"
    assert "Times are simulated" in otf2_print(anchor, "-A", "--silent")
    text = otf2_print(anchor)
    kinds = collections.Counter(re.findall(r"(?m)^[A-Z_]+", text))
    assert kinds["ENTER"] == kinds["LEAVE"] == len(found["call"])
    assert kinds["MPI_SEND"] + kinds["MPI_ISEND"] == len(found["message"])
    return text


def check_perfetto(hangar, trace, found):
    """Perfetto binds each end of a flow to the slice that is open on its track."""
    export(hangar, trace, "perfetto")
    text = (hangar.folder / "perfetto").read_text()
    events = json.loads(text, parse_float=Decimal)["traceEvents"]
    tracks, flows = collections.defaultdict(list), collections.defaultdict(dict)
    for event in events:
        slices = tracks[event["pid"], event["tid"]]
        if event["ph"] == "X":
            assert not slices or slices[-1]["ts"] + slices[-1]["dur"] <= event["ts"]
            slices.append(event)
        elif event["ph"] in "sf":
            owner = next(known for known in reversed(slices) if known["ts"] <= event["ts"])
            assert event["ts"] < owner["ts"] + owner["dur"]
            assert event["ph"] not in flows[event["id"]]
            flows[event["id"]][event["ph"]] = (event, owner)
    arrows = [(*flow["s"], *flow["f"]) for flow in flows.values()]
    assert all(start["ts"] < finish["ts"] for start, _, finish, _ in arrows)
    assert received(found) == sorted((start["pid"] - 1, finish["pid"] - 1, arrival["args"]["bytes"])
                                     for start, _, finish, arrival in arrows)
    return events, arrows


def test_json_has_the_calls_the_matches_and_the_loads(hangar, traces):
    found = records(hangar, traces / "mixed")
    [run] = found["run"]
    assert run["export"]["times"].startswith("Times are simulated, on the default platform")
    assert run["replayed"]["digest"] == run["result"]["digest"]
    assert run["result"]["calls"] == sum(call.get("count", 1) for call in found["call"]
                                         if call["name"].startswith("MPI"))
    lines = {site["site"]: site["line"] for site in found["site"]}
    assert [(call["rank"], call["arguments"]["count"], lines[call["site"]])
            for call in found["call"] if call["name"] == "MPI_Send"] == [
        (rank, 100 * rank, line_of(SOURCE, "the wild send")) for rank in range(1, 6)]
    wild = sorted((message["receiver"]["ordinal"], message["sender"]["rank"], message["bytes"])
                  for message in found["message"] if message["receiver"]["call"] == "MPI_Recv")
    assert [match[1:] for match in wild] == [(rank, 100 * rank) for rank in range(5, 0, -1)]
    [uplink] = [link for link in found["link"] if link["name"] == "node5 up"]
    carried = sum(uplink["values"]) * uplink["step_ns"] / 1e9 * uplink["bytes_per_second"]
    sent = sum(size for source, _, size in received(found) if source == 5)
    assert carried == pytest.approx(sent, rel=0.05)


def test_another_platform_gives_the_times_that_predict_does(hangar, program, traces):
    hangar("run", "--record", "trace", "-np", 3, program(SOURCE), "halo", 2).expect(0)
    found = records(hangar, "trace", "--platform", "roce-25g")
    [run] = found["run"]
    predicted = hangar("predict", "--platform", "roce-25g", "trace").expect(0).json
    assert run["end_ns"] / 1e9 == pytest.approx(predicted["seconds"])
    assert run["job"]["hosts"] == ["node0", "node1", "node2"] and "btl" in run["job"]["parameters"]
    assert any("openib" in pool["name"] for pool in found["pool"])
    assert run["export"]["times"].endswith("platform roce-25g.")

    [hung] = records(hangar, traces / "ring", "--platform", "roce-25g")["run"]
    assert "the hosts and parameters of the recorded hang" in hung["export"]["times"]


def test_perfetto_has_a_flow_from_each_sending_call(hangar, traces):
    events, arrows = check_perfetto(hangar, traces / "mixed", records(hangar, traces / "mixed"))
    assert {call["name"] for _, call, _, arrival in arrows
            if arrival["args"]["tag"] == 7} == {"MPI_Isend"}
    assert {"ob1 send requests", "node5 up"} <= {event["name"] for event in events
                                                 if event["ph"] == "C"}
    assert [(event["pid"], event["args"]["sort_index"]) for event in events
            if event["name"] == "process_sort_index"] == [(rank + 1, rank - 6) for rank in range(6)]
    assert "Times are simulated" in events[0]["args"]["times"]


def test_otf2_print_reads_every_message(hangar, traces):
    found = records(hangar, traces / "mixed")
    text = check_otf2(hangar, traces / "mixed", found)
    arrivals = re.findall(r"(?m)^MPI_I?RECV +(\d+) .*Sender: (\d+).*Length: (\d+)", text)
    assert sorted((int(b), int(a), int(size)) for a, b, size in arrivals) == received(found)
    assert '"node5 up"' in text

    # Each half has its ranks in reverse, so its root is the last of them in the world.
    ends = re.findall(r'(?m)^MPI_COLLECTIVE_END +(\d+) .*Operation: (\w+), Communicator: "(.*?)".*'
                      r"Root: 0 .*<(\d+)>\), Sent: (\d+), Received: (\d+)", text)
    assert text.count("MPI_COLLECTIVE_BEGIN") == text.count("MPI_COLLECTIVE_END") == len(ends) == 24
    assert {(int(rank), operation, comm, int(root), int(taken))
            for rank, operation, comm, root, _, taken in ends} == {
        (rank, "BCAST", f"3 ranks, from {4 + rank % 2}", 4 + rank % 2, (rank < 4) << 20)
        for rank in range(6)}
    assert sum(int(end[4]) for end in ends) == 16 << 20
    for _ in range(2):
        hangar("export", traces / "ring", "--to", "otf2", "-o", "ring.otf2").expect(0)
    assert "MPI_Recv" in otf2_print(hangar.folder / "ring.otf2")


def test_simgrid_replays_sub_communicators_and_wildcards_in_their_time(hangar, traces):
    [run] = records(hangar, traces / "mixed")["run"]
    result = export(hangar, traces / "mixed", "simgrid")
    assert result.json["export"]["lowered"]["wildcards"] == 5
    assert "calls on other communicators" in result.stderr
    assert smpi_seconds(hangar, 6) == pytest.approx(run["end_ns"] / 1e9, rel=0.15)


@pytest.mark.parametrize("send, size, options, seconds", [
    ("plain", 8, [], 0.1),
    ("synchronous", 8, [], 0.2),
    ("plain", 200000, [], 0.2),
    ("buffered", 200000, [], 0.1),
    ("plain", 100000, ["--mca", "btl_tcp_eager_limit", 120000], 0.1),
])
def test_simgrid_waits_for_a_receive_when_the_send_did(hangar, program, send, size, options,
                                                       seconds):
    hangar("run", "--record", "trace", "-np", 2, "-N", 1, *options, program(SOURCE), send,
           size).expect(0)
    export(hangar, "trace", "simgrid")
    assert smpi_seconds(hangar, 2) == pytest.approx(seconds, rel=0.02)


def test_simgrid_refuses_threads_by_name(hangar, program):
    hangar("run", "--record", "trace", "-np", 2, program(SOURCE), "threads").expect(0)
    refused(hangar("export", "trace", "--to", "simgrid", "-o", "out"), "threads 0 and 1 of rank 0")
    assert [path.name for path in hangar.folder.iterdir()] == ["trace"]
    found = records(hangar, "trace")
    check_otf2(hangar, "trace", found)
    check_perfetto(hangar, "trace", found)


def test_a_hang_is_one_in_every_format(hangar, traces):
    found = records(hangar, traces / "ring")
    assert [(call["rank"], call["name"]) for call in found["call"] if "unfinished" in call] == [
        (rank, "MPI_Recv") for rank in range(6)]
    assert [message["receiver"] for message in found["message"] if message["tag"] == 99] == [
        {"rank": 0}]
    [step_ns] = {series["step_ns"] for series in found["pool"] + found["link"]}
    assert 100 < found["run"][0]["end_ns"] / step_ns <= 256
    check_otf2(hangar, traces / "ring", found)
    events, _ = check_perfetto(hangar, traces / "ring", found)
    assert [event["args"]["tag"] for event in events if event["name"] == "never received"] == [99]
    assert export(hangar, traces / "ring", "simgrid").json["outcome"] == "hang"
    assert smpi_seconds(hangar, 6) is None


def test_a_captured_hang_exports(hangar):
    subprocess.run(["mpicc.mpich", "-g", "-w", "-pthread", PROGRAMS / SOURCE, "-o", "app"],
                   cwd=hangar.folder, check=True)
    hangar("capture", "-o", "trace", "--stop-on-hang", "--", "mpirun.mpich", "-iface", "lo",
           "-np", 3, "./app", "ring", env={"UCX_TLS": "self,sm"}).expect(110)
    found = records(hangar, "trace")
    assert received(found) == sorted([(0, 1, 64), (1, 2, 64), (2, 0, 64)] * 3)
    check_otf2(hangar, "trace", found)
    check_perfetto(hangar, "trace", found)
    export(hangar, "trace", "simgrid")
    assert smpi_seconds(hangar, 3) is None
    assert "0 compute" in (hangar.folder / "simgrid.actions").read_text()
    hangar("report", "trace", "-o", "page.html").expect(0)


@pytest.mark.parametrize("name", count(["mr-cache-race", "any-tag-probe"], SCENARIOS))
def test_a_scenario_exports(hangar, name):
    trace = ROOT / "scenarios" / name / "recorded.trace"
    found = records(hangar, trace)
    [run] = found["run"]
    assert run["replayed"]["kind"] == run["result"]["kind"]
    check_otf2(hangar, trace, found)
    check_perfetto(hangar, trace, found)
    result = hangar("export", trace, "--to", "simgrid", "-o", "simgrid")
    if len({(message["sender"]["rank"], message["sender"]["thread"]) for message in found["message"]
            }) > len({message["sender"]["rank"] for message in found["message"]}):
        refused(result, "no threads")
    else:
        hung = run["result"]["outcome"] == "hang"
        assert (smpi_seconds(hangar, run["job"]["ranks"]) is None) == hung
    hangar("report", trace, "-o", "page.html").expect(0)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("to", FORMATS)
def test_a_full_disk_leaves_the_earlier_export(tmp_path, traces, to):
    script = """mount -t tmpfs -o size=1m none "$PWD" && cd "$PWD" || exit
        list() { find . | sort; find . -type f | sort | xargs cksum; echo; }
        "$0" export "$1/ring" --to "$2" -o out || exit
        head -c 2M /dev/zero >filler; truncate -s -8K filler; list
        "$0" export "$1/mixed" --to "$2" -o out; status=$?; list; exit $status"""
    done = subprocess.run(["unshare", "-rm", "sh", "-c", script, BIN / "hangar", traces, to],
                          cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.returncode == 2, done.stderr
    assert re.search("cannot write .*out.*: No space", done.stderr.splitlines()[-1])
    before, after, _ = done.stdout.split("\n\n")
    assert before == after and "./out" in before


def test_bad_requests_are_refused(hangar, traces):
    trace = traces / "ring"
    (hangar.folder / "mine").mkdir()
    (hangar.folder / "mine" / "notes").write_text("no trace")
    (hangar.folder / "copy.actions").write_bytes(trace.read_bytes())
    before = contents(hangar.folder)
    for words, phrase in [
        ([trace, "-o", "out"], "needs --to"),
        ([trace, "--to", "json"], "needs -o"),
        ([trace, "--to", "xml", "-o", "out"], "unknown format 'xml'"),
        (["mine/notes", "--to", "json", "-o", "out"], "mine/notes"),
        ([trace, "--to", "json", "-o", trace], "overwrite"),
        (["copy.actions", "--to", "simgrid", "-o", "copy"], "overwrite"),
        ([trace, "--to", "simgrid", "-o", "mine"], "plain file"),
        ([trace, "--to", "otf2", "-o", "mine.otf2"], "mine is in the way"),
        ([trace, "--to", "otf2", "-o", "no/such"], "No such file"),
        ([trace, "--to", "json", "-o", "/dev/full"], "No space"),
    ]:
        refused(hangar("export", *words), phrase)
    assert contents(hangar.folder) == before
