"""Hangs are found and explained, slow jobs are left alone, and every ending is told truthfully."""
import os
import signal
import subprocess

import pytest
from harness import PROGRAMS, TCP, WORLDS, count, line_of

HANG = 110
EAGER_BYTES = 65480
HEAD_TO_HEAD = "hang_head_to_head.c"
MISTAKES = "hang_mistakes.c"


def prose(result):
    """The report, with its line breaks undone."""
    return " ".join(result.stderr.split())


def fields(result, *keys):
    return [tuple(wait.get(key) for key in keys) for wait in result.json["waits"]]


@pytest.fixture
def run(hangar, world, program):
    def run(source, *arguments, ranks=2, options=(), flags=("-g",)):
        return hangar("run", "--on", world, *TCP, "-np", ranks, *options,
                      program(source, *flags), *arguments)

    return run


@pytest.fixture
def hang(hangar, run):
    """Records a hang, and checks that it fits a screen and replays the same in both worlds."""

    def hang(source, *arguments, kind="deadlock", options=(), **settings):
        recorded = run(source, *arguments, options=("--record", "hang.hangar", *options),
                       **settings).expect(HANG)
        assert (recorded.json["outcome"], recorded.json["kind"]) == ("hang", kind)
        lines = recorded.stderr.splitlines()
        assert len(lines) <= 24 and max(map(len, lines)) <= 100, recorded.stderr
        assert prose(recorded).startswith(f"hangar: {kind}: {recorded.json['cause']}")
        assert hangar("explain", "hang.hangar").expect(0).stdout == recorded.stderr
        for other in WORLDS:
            replayed = hangar("replay", "hang.hangar", "--on", other, *options).expect(HANG)
            for key in ("kind", "digest", "waits", "cause"):
                assert replayed.json[key] == recorded.json[key], f"{key} on {other}"
        return recorded

    return hang


def test_the_largest_eager_message_finishes(run):
    result = run(HEAD_TO_HEAD, EAGER_BYTES).expect(0)
    assert (result.json["outcome"], result.json["kind"]) == ("ok", "finished")


def test_one_byte_more_hangs(hang):
    result = hang(HEAD_TO_HEAD, EAGER_BYTES + 1)
    line = line_of(HEAD_TO_HEAD, "the send")
    assert fields(result, "rank", "thread", "call", "line", "peer", "tag", "bytes") == [
        (rank, 0, "MPI_Send", line, 1 - rank, 7, EAGER_BYTES + 1) for rank in (0, 1)]
    for wait in result.json["waits"]:
        assert wait["file"].endswith(HEAD_TO_HEAD)
        assert (wait["communicator"], wait["step"]) == ("MPI_COMM_WORLD", "awaiting-match")
        assert [(frame["function"], frame["line"]) for frame in wait["stack"]] == [
            ("exchange", line), ("main", line_of(HEAD_TO_HEAD, "the caller"))]
    assert [member["rank"] for member in result.json["cycle"]] == [0, 1]
    assert "btl_tcp_eager_limit" in result.json["cause"]
    assert str(EAGER_BYTES) in result.json["cause"]


def test_open_mpi_has_the_same_limit(tmp_path):
    binary = tmp_path / "head_to_head"
    subprocess.run(["mpicc.openmpi", "-pthread", PROGRAMS / HEAD_TO_HEAD, "-o", binary], check=True)

    def status(size, timeout):
        return subprocess.run(
            ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--timeout", str(timeout),
             "--mca", "pml", "ob1", *TCP, "--mca", "btl_tcp_if_include", "lo",
             "--mca", "oob_tcp_if_include", "lo", "--mca", "mpi_yield_when_idle", "1",
             "-np", "2", binary, str(size)],
            env={**os.environ, "TMPDIR": str(tmp_path)}, stdin=subprocess.DEVNULL,
            capture_output=True, timeout=120).returncode

    assert status(EAGER_BYTES, 60) == 0
    assert status(EAGER_BYTES + 1, count(3, 10)) == HANG


def test_a_heartbeat_does_not_hide_the_hang(hang):
    result = hang(HEAD_TO_HEAD, EAGER_BYTES + 1, "heartbeat")
    assert fields(result, "rank", "thread", "call") == [(0, 0, "MPI_Send"), (1, 0, "MPI_Send")]
    assert result.json["heartbeats"] == [{"rank": 0, "thread": 1}, {"rank": 1, "thread": 1}]
    assert "--patience" in result.stderr


def test_a_joining_thread_is_stuck_too(hang):
    result = hang(HEAD_TO_HEAD, EAGER_BYTES + 1, "join")
    assert fields(result, "rank", "thread", "call", "line") == [
        (rank, thread, call, line_of(HEAD_TO_HEAD, marker)) for rank in (0, 1)
        for thread, call, marker in [(0, "pthread_join", "the join"), (1, "MPI_Send", "the send")]]
    assert result.json["cycle"] == [{"rank": 0, "thread": 1}, {"rank": 1, "thread": 1}]


def test_a_full_socket_is_not_data_in_flight(hang):
    result = hang(HEAD_TO_HEAD, EAGER_BYTES + 1, "full-socket", ranks=3)
    assert fields(result, "call") == [("MPI_Send",), ("MPI_Send",), ("pthread_mutex_lock",)]
    assert [(data["rank"], data["peer"]) for data in result.json["undeliverable"]] == [(0, 2)]
    assert "a full socket to a stuck rank" in prose(result)


@pytest.mark.parametrize("how", ["sleeps", "computes", "naps", "helper"])
def test_a_slow_rank_is_not_hung(run, how):
    seconds = count(3, 10)
    assert run("hang_slow.c", how, seconds).expect(0).json["seconds"] >= seconds


def test_a_timeout_says_where_each_rank_is(hangar, run):
    result = run("hang_slow.c", "sleeps", 1000,
                 options=("--timeout", 1, "--record", "slow.hangar")).expect(HANG)
    assert (result.json["kind"], result.json["awaited_rank"]) == ("timeout", 1)
    assert fields(result, "state") == [("operations",), ("sleeping",)]
    assert f"sleeping at hang_slow.c:{line_of('hang_slow.c', 'the sleep')}" in result.json["cause"]
    replayed = hangar("replay", "slow.hangar").expect(0)
    assert (replayed.json["outcome"], replayed.json["kind"]) == ("ok", "ran-out")


@pytest.mark.parametrize("mistake, words", [
    ("tag", "tag 1 from rank 0 is waiting, you asked for tag 0"),
    ("source", "tag 0 from rank 2 is waiting, you asked for it from rank 0"),
    ("communicator", "is waiting on the communicator from MPI_Comm_dup at "
     f"{MISTAKES}:{line_of(MISTAKES, 'the copy')}, you asked on MPI_COMM_WORLD"),
], ids=["tag", "source", "communicator"])
def test_near_misses(hang, mistake, words):
    result = hang(MISTAKES, mistake, ranks=3)
    assert [(miss["rank"], miss["differs"]) for miss in result.json["near_misses"]] == [
        (1, mistake)]
    assert words in result.json["cause"]
    assert result.json["awaited_rank"] == 0


def test_different_collectives(hang):
    result = hang(MISTAKES, "collective")
    assert "a message of MPI_Barrier from rank 1 is waiting, you called MPI_Allreduce" in prose(
        result)


def test_a_skipped_collective_blames_the_rank_that_skipped_it(hang):
    result = hang(MISTAKES, "skipped", ranks=6)
    assert result.json["cause"] == (
        f"Ranks 0-1, 3-5 wait in MPI_Barrier at {MISTAKES}:{line_of(MISTAKES, 'skipped by one')} "
        f"for rank 2, which is already in MPI_Finalize at {MISTAKES}:"
        f"{line_of(MISTAKES, 'the end')}.")


def test_wildcards_with_no_sender_left(hang):
    result = hang(MISTAKES, "wildcard", ranks=3)
    operations = result.json["waits"][0]["operations"]
    assert [(one["started_by"], one["any_source"]) for one in operations] == [
        ("MPI_Irecv", True)] * len(operations)
    assert "for any rank, and none is left that could send" in result.json["cause"]


def test_a_ring_of_64_is_folded(hang):
    result = hang(MISTAKES, "ring", ranks=64)
    assert fields(result, "rank", "peer") == [(rank, (rank + 1) % 64) for rank in range(64)]
    assert len(result.json["cycle"]) == 64
    assert "ranks 0-63: MPI_Ssend" in result.stderr
    assert result.stderr.count("to rank+1") == 1


def test_mutexes_taken_in_two_orders(hang):
    result = hang(MISTAKES, "lock-order")
    locks = [wait for wait in result.json["waits"] if wait["state"] == "lock"]
    assert [(wait["thread"], wait["holder"], wait["line"], wait["held_since"]["line"])
            for wait in locks] == [
        (thread, 1 - thread, line_of(MISTAKES, "the other mutex"),
         line_of(MISTAKES, "the first mutex")) for thread in (0, 1)]
    assert result.json["cycle"] == [{"rank": 1, "thread": 0}, {"rank": 1, "thread": 1}]
    assert "for a mutex that thread 1 holds" in result.json["cause"]
    assert "holds up rank 0" in result.json["cause"]


def test_a_condition_that_nobody_will_signal(hang):
    result = hang(MISTAKES, "lost-signal")
    assert fields(result, "call", "line")[1] == (
        "pthread_cond_wait", line_of(MISTAKES, "signalled too early"))
    assert "no thread is left that could wake it" in result.json["cause"]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_cxx_waits_point_at_the_programs_own_lines(hang, level):
    source = "hang_threads.cpp"
    result = hang(source, ranks=1, flags=("-g", level))
    assert fields(result, "state", "line") == [
        ("signal", line_of(source, "the main thread's wait")),
        ("lock", line_of(source, "the worker's lock"))]
    assert all(wait["file"].endswith(source) for wait in result.json["waits"])


@pytest.mark.parametrize("mistake", ["polling", "polling-with-sleeps"])
def test_polling_for_ever_is_a_livelock(hang, mistake):
    result = hang(MISTAKES, mistake, kind="livelock", options=count(("--patience", 0.5), ()))
    assert fields(result, "state", "peer", "tag") == [("polling", 1, 5), ("polling", 0, 5)]
    assert result.json["waits"][0]["started_at"]["line"] == line_of(MISTAKES, "polled for")


def test_without_debug_information_there_is_an_offset_and_a_hint(run):
    result = run(HEAD_TO_HEAD, EAGER_BYTES + 1, flags=("-g0",)).expect(HANG)
    assert "hang_head_to_head+0x" in result.json["cause"]
    assert "Build hang_head_to_head with -g" in result.stderr


def test_full_adds_hangars_own_frames(run):
    result = run(HEAD_TO_HEAD, EAGER_BYTES + 1, options=("--full",)).expect(HANG)
    functions = [frame.get("function", "") for frame in result.json["full_stacks"][0]["stack"]]
    assert any(function.endswith("MPI_Send") for function in functions)
    assert functions[0] in result.stderr.split("Whole stacks:")[1]


@pytest.mark.parametrize("mistake, status, outcome, kind, marker", [
    ("segfault", 128 + signal.SIGSEGV, "crash", "signal", "the crash"),
    ("killed", 128 + signal.SIGKILL, "crash", "signal", None),
    ("abort", 42, "error", "abort", "the abort"),
    ("bad-rank", 6, "error", "mpi-error", "no such rank"),
    ("exit-3", 3, "error", "exit", None),
    ("exit-0", 1, "error", "missing-finalize", None),
])
def test_other_endings(run, mistake, status, outcome, kind, marker):
    result = run(MISTAKES, mistake).expect(status).json
    assert (result["outcome"], result["kind"], result["rank"]) == (outcome, kind, 1)
    assert result["exit_status"] == status
    assert result.get("signal") == (status - 128 if outcome == "crash" else None)
    if marker is not None:
        assert f"{MISTAKES}:{line_of(MISTAKES, marker)}" in result["cause"]
        assert result["stack"][-1]["function"] == "main"
