"""Jobs that Open MPI's mpirun starts on several nodes, which share no memory."""
import contextlib
import json
import os
import signal
import subprocess
import sys
import time

import pytest
from cluster import ADDRESSES, NODES, Cluster, wait_for
from harness import BIN, BUILD, count, finish, line_of

RUN = [BIN / "hangar", "run", "--on", "host"]


@pytest.fixture(scope="module")
def namespaces(tmp_path_factory):
    with contextlib.ExitStack() as closing:
        yield Cluster(tmp_path_factory.mktemp("cluster"), closing)


@pytest.fixture
def cluster(namespaces):
    for old in namespaces.results.iterdir():
        old.unlink()
    yield namespaces
    try:
        wait_for(lambda: not namespaces.leftovers(), 15)
        assert [namespaces.nodes[name].output("ls", "/dev/shm") for name in NODES] == [""] * 3
    finally:
        for name in NODES:
            for pid, _, _ in namespaces.nodes[name].processes():
                os.kill(pid, signal.SIGKILL)


def start(cluster, *words, ranks=5, launcher=(), **placement):
    return cluster.start("-np", ranks, *launcher, *RUN, "--json", cluster.results / "result.json",
                         "--record", cluster.results / "job.trace", *words, **placement)


def start_until_ready(cluster, *words, **options):
    job = start(cluster, *words, **options)
    assert job.stdout.readline() == "ready\n"
    return job


def result_of(cluster, job):
    result = finish(job, 60)
    report = cluster.results / "result.json"
    result.json = json.loads(report.read_text()) if report.exists() else None
    return result


def run(cluster, *words, **options):
    return result_of(cluster, start(cluster, *words, **options))


def replays(hangar, cluster, recorded, *words):
    replayed = hangar("replay", cluster.results / "job.trace", *words)
    replayed.expect(recorded.json["exit_status"])
    assert replayed.json["digest"] == recorded.json["digest"]
    return replayed


def places(result):
    return [(wait["rank"], wait["call"], os.path.basename(wait["file"]), wait["line"])
            for wait in result.json["waits"]]


def test_a_job_spans_nodes_and_replays_with_its_output(cluster, hangar, program):
    job = program("cli_job.c")
    result = run(cluster, job, "race", 20, launcher=["--map-by", "node"]).expect(0)
    assert result.stderr == ""
    assert result.json["ranks"] == 5
    assert len(result.stdout.splitlines()) == 160
    assert replays(hangar, cluster, result, "--program", job).stdout == result.stdout


def test_streams_longer_than_their_rings_arrive_whole(cluster, hangar, program):
    result = run(cluster, program("cluster_job.c"), "chatter", 60000, ranks=3,
                 hosts="ant:1,bee:2").expect(0)
    assert result.json["calls"] > 240000
    replays(hangar, cluster, result)


def test_each_rank_has_its_own_place_arguments_and_variables(cluster, program):
    job = program("cluster_job.c")
    last_core = max(os.sched_getaffinity(0))
    ours = [*RUN, "-x", "FROM_HANGAR=yes", job, "describe"]
    result = finish(cluster.start(
        "-np", 3, "-x", "OWN=first", *ours, "a", ":",
        "-np", 2, "-x", "OWN=second", "--wdir", "/usr", "taskset", "-c", last_core, *ours, "b"
    )).expect(0)
    usual = f"a first yes {cluster.folder} {len(os.sched_getaffinity(0))}"
    assert sorted(result.stdout.splitlines()) == [
        f"0/5 ant 2 {usual}", f"1/5 ant 2 {usual}", f"2/5 bee 2 {usual}",
        "3/5 bee 2 b second yes /usr 1", "4/5 cow 1 b second yes /usr 1"]


def test_a_deadlock_across_nodes_is_reported_and_replays(cluster, hangar, program):
    result = run(cluster, program("cluster_job.c"), "send-first").expect(110)
    line = line_of("cluster_job.c", "the send")
    assert result.json["kind"] == "deadlock"
    assert places(result) == [(rank, "MPI_Send", "cluster_job.c", line) for rank in range(5)]
    assert [wait["transport"] for wait in result.json["waits"]] == [
        "vader", "tcp", "vader", "tcp", "tcp"]
    assert [wait["stack"][-1]["function"] for wait in result.json["waits"]] == ["main"] * 5
    assert result.stderr.count("hangar: deadlock") == 1
    assert places(replays(hangar, cluster, result)) == places(result)


@pytest.mark.parametrize("hosts", ["ant:1,bee:2", "ant:3"])
def test_a_program_started_directly_is_one_job(cluster, program, hosts):
    result = finish(cluster.start("-np", 3, program("cli_job.c"), "deadlock", hosts=hosts))
    assert result.expect(110).stdout.count("ready") == 1
    assert f"cli_job.c:{line_of('cli_job.c', 'receives')}" in result.stderr


def test_a_program_that_loads_mpi_late_is_told_what_to_do(cluster):
    script = (f"import ctypes; print('once', flush=True); "
              f"ctypes.CDLL('{BUILD}/lib/hangar/host/libmpich.so.12', ctypes.RTLD_GLOBAL)"
              f".MPI_Init(None, None)")
    python = [sys.executable, "-c", script]
    result = finish(cluster.start("-np", 1, *python)).expect(1)
    assert result.stdout.count("once") == 1
    assert "put `hangar run --on host` before it" in result.stderr


@pytest.mark.parametrize("words, status, kind", [
    (["raise", 11], 139, "signal"), (["abort", 7], 7, "abort"), (["exit", 3], 3, "exit")])
def test_a_rank_that_fails_on_another_node_ends_the_job(cluster, hangar, program, words, status,
                                                        kind):
    result = run(cluster, program("cli_job.c"), *words).expect(status)
    assert (result.json["kind"], result.json["rank"]) == (kind, 4)
    replays(hangar, cluster, result)


def test_findings_gather_what_several_nodes_know(cluster, program):
    result = run(cluster, program("cluster_job.c"), "leftovers").expect(111)
    assert {(finding["kind"], finding["rank"]) for finding in result.json["findings"]} == {
        ("unreceived-message", 2)}


@pytest.mark.parametrize("source, mode, kind", [
    ("hang_mistakes.c", "polling", "livelock"),
    ("detect_messages.c", "mismatches", "collective-mismatch")])
def test_the_diagnosis_is_that_of_one_machine(cluster, hangar, program, source, mode, kind):
    job = ["--patience", 1, program(source), mode]
    spread = run(cluster, *job, ranks=3, hosts=",".join(NODES)).json
    together = hangar(*RUN[1:], "--host", ",".join(NODES), *job).json
    assert (spread["kind"], spread["cause"]) == (kind, together["cause"])


def test_a_killed_rank_is_reported_and_replays(cluster, hangar, program):
    job = start_until_ready(cluster, program("cli_job.c"), "busy")
    [victim] = cluster.nodes["bee"].find("cli_job", "HANGAR_RANK=3")
    os.kill(victim, signal.SIGKILL)
    result = result_of(cluster, job).expect(137)
    assert (result.json["outcome"], result.json["rank"]) == ("crash", 3)
    replays(hangar, cluster, result)


def test_a_timeout_shows_every_node(cluster, program):
    result = run(cluster, "--timeout", 2, program("cli_job.c"), "sleep", 100).expect(110)
    assert result.json["kind"] == "timeout"
    assert {wait["rank"] for wait in result.json["waits"]} == set(range(5))


def test_old_news_from_a_node_is_not_taken_for_a_deadlock(cluster, program):
    """The relay stops while its rank waits for rank 0, which then sends and waits in turn.
    The head's copy says that the message lies unread, for longer than the watcher's patience."""
    go = cluster.folder / "go"
    job = start_until_ready(cluster, "--patience", 0.5, program("cluster_job.c"), "hand-over", go,
                            ranks=2, hosts="ant:1,bee:1")
    time.sleep(0.3)
    [relay] = cluster.nodes["bee"].find("hangar")
    os.kill(relay, signal.SIGSTOP)
    go.touch()
    time.sleep(2)
    os.kill(relay, signal.SIGCONT)
    go.unlink()
    result_of(cluster, job).expect(0)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_ending_mpirun_leaves_a_trace_and_no_process(cluster, hangar, program, number):
    job = start_until_ready(cluster, program("cli_job.c"), "sleep", 100,
                            launcher=["--mca", "odls_base_sigkill_timeout", 3])
    job.send_signal(number)
    finish(job, 60)
    wait_for(lambda: not cluster.leftovers())
    result = result_of(cluster, job)
    assert result.json["kind"] == "interrupted"
    assert hangar("replay", cluster.results / "job.trace").json["digest"] == result.json["digest"]


def test_a_signal_to_every_process_shows_where_all_ranks_were(cluster, program):
    """As Slurm ends a job that has reached its time limit."""
    job = start_until_ready(cluster, program("cli_job.c"), "sleep", 100)
    for name in ["hangar", "cli_job"]:
        for pid in [pid for node in NODES for pid in cluster.nodes[node].find(name)]:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)
    result = result_of(cluster, job).expect(143)
    assert result.json["kind"] == "interrupted"
    assert [wait["rank"] for wait in result.json["waits"]] == list(range(5))


def test_a_killed_head_leaves_its_recording_and_no_process(cluster, hangar, program):
    job = start_until_ready(cluster, program("cli_job.c"), "sleep", 100)
    unfinished = cluster.results / "job.trace.unfinished"
    wait_for(lambda: (hangar("replay", unfinished).json or {}).get("calls", 0) >= 20)
    [head] = cluster.nodes["ant"].find("hangar", "PMIX_RANK=0")
    os.kill(head, signal.SIGKILL)
    result_of(cluster, job).expect(137)
    assert hangar("replay", unfinished).json["calls"] >= 20


@pytest.mark.parametrize("how", count(["killed"], ["killed", "unplugged"]))
def test_a_lost_node_is_named(cluster, program, how):
    job = start_until_ready(cluster, program("cli_job.c"), "sleep", 100)
    try:
        if how == "killed":
            os.kill(*cluster.nodes["cow"].find("hangar"), signal.SIGKILL)
        else:
            cluster.login.ip("link set cow down")
            wait_for(lambda: not cluster.nodes["cow"].find("cli_job"), 40)
        wait_for((cluster.results / "result.json").exists, 40)
    finally:
        cluster.login.ip("link set cow up")
    result = result_of(cluster, job).expect(137)
    assert "lost node cow" in result.stderr
    assert (result.json["outcome"], result.json["rank"]) == ("crash", 4)


STRANGER = """
import os, socket, sys
address = (sys.argv[1], int(sys.argv[2]))
silent = socket.create_connection(address)
socket.create_connection(address).close()
for garbage in [os.urandom(4096), bytes(16) + (1).to_bytes(4, "little") + bytes(100000)]:
    with socket.create_connection(address, timeout=20) as stranger:
        try:
            stranger.sendall(garbage)
            while stranger.recv(100):
                pass
        except ConnectionError:
            pass
print("dropped", flush=True)
sys.stdin.read()
"""


def test_strangers_are_dropped_by_both_listeners(cluster, program):
    """The first listener is open only until the relay is in, so a route holds the relay up."""
    ant, bee = cluster.nodes["ant"], cluster.nodes["bee"]

    def call_on_the_head(closing):
        def listeners():
            return [line.split()[3] for line in ant.output("ss", "-Htlnp").splitlines()
                    if '"hangar"' in line]
        [(address, port)] = {tuple(each.split(":")) for each in wait_for(listeners)}
        assert address == ADDRESSES["ant"]
        stranger = closing.enter_context(subprocess.Popen(
            [*cluster.nodes["cow"].enter, sys.executable, "-c", STRANGER, address, port],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
        assert stranger.stdout.readline() == "dropped\n"

    go = cluster.folder / "go"
    with contextlib.ExitStack() as closing:
        bee.ip(f"neighbour replace {ADDRESSES['ant']} dev eth0 lladdr 02:00:00:00:00:01")
        try:
            job = start(cluster, program("cluster_job.c"), "hand-over", go, ranks=2,
                        hosts="ant:1,bee:1", launcher=["--mca", "routed", "direct"])
            call_on_the_head(closing)
        finally:
            bee.ip(f"neighbour del {ADDRESSES['ant']} dev eth0")
        assert job.stdout.readline() == "ready\n"
        call_on_the_head(closing)
        go.touch()
        assert job.stdout.readline() == "handed over\n"
        go.unlink()
        result_of(cluster, job).expect(0)


@pytest.mark.parametrize("name, value", [("btl_tcp_links", "many"), ("oob_tcp_if_include", "ib9")])
def test_a_refusal_is_given_once_and_ends_every_process(cluster, program, name, value):
    result = run(cluster, program("cli_job.c"), launcher=["env", f"OMPI_MCA_{name}={value}"])
    [refusal] = [line for line in result.expect(2).stderr.splitlines() if "hangar:" in line]
    assert name in refusal and value in refusal


def test_a_program_that_one_node_lacks_is_refused(cluster, program):
    copy = cluster.results / "only-on-ant"
    copy.symlink_to(program("cli_job.c"))
    result = run(cluster, copy, ranks=3, hosts="ant:2,bee:1").expect(2)
    assert f"on bee: cannot run {copy}: No such file" in result.stderr


def test_a_command_that_places_its_own_ranks_stays_a_job_of_its_own(cluster, program):
    result = finish(cluster.start("-np", 2, *RUN, "-np", 1, program("cli_job.c"))).expect(0)
    assert result.stdout.splitlines() == ["0/1 ant 0/1"] * 2
    assert result.stderr.count("as a job of its own") == 1
