"""What a long recording or capture costs, and what is left of it after a kill, a full disk or a
size cap."""
import os
import signal
import subprocess
import time

import pytest
from capturing import LAUNCHERS, build_for_each_mpi, environment
from harness import BIN, TCP, count, finish, line_of

HANG = 110
SOURCE = "long_run.c"
CALLS_PER_ROUND = 10  # On two ranks.
ENDLESS = 10**12
CAP = 96 << 10


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return build_for_each_mpi(SOURCE, tmp_path_factory.mktemp("long"))


@pytest.fixture(params=["run", "capture"])
def job(request, program, built, tmp_path):
    """The words that record or capture two ranks into job.trace, and their environment."""

    def words(*arguments, options=(), output="job.trace"):
        if request.param == "run":
            return ["run", "--on", "host", "-np", 2, "--mca", "btl", "self,vader",
                    "--record", output, *options, program(SOURCE, "-g"), *arguments]
        return ["capture", "-o", output, "--stop-on-hang", "--patience", 1, *options, "--",
                *LAUNCHERS["openmpi"], "-np", 2, built / "openmpi", *arguments]

    words.captures = request.param == "capture"
    words.env = environment(built, tmp_path) if words.captures else {}
    words.env.pop("LD_PRELOAD", None)
    return words


def last_lines(result):
    return {thread["rank"]: thread["calls"][-1].get("line") for thread in result.json["latest"]}


def await_true(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def peak_bytes(hangar, *arguments):
    """The most memory that any one process of a command took."""
    process = hangar.start(*arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0
    return usage.ru_maxrss * 1024


@pytest.mark.parametrize("manner", ["plain", "wildcards"])
@pytest.mark.unsanitized("bounds resident memory, which red zones and shadow add to")
def test_a_regular_run_is_small_and_is_streamed(hangar, job, manner):
    calls = count(20_000, 10_000_000)
    result = hangar(*job(calls // CALLS_PER_ROUND, "finish", manner), env=job.env, timeout=1800)
    assert result.expect(0).json["calls"] >= calls
    size = (hangar.folder / "job.trace").stat().st_size
    peaks = [peak_bytes(hangar, command, "job.trace") for command in ["explain", "replay"]]
    print(f"{size / calls:.3f} bytes a call; explain and replay take {peaks} bytes")
    assert size <= 8 * calls
    assert max(peaks) < 300e6
    assert list(hangar.folder.glob("job.trace.*")) == []


def test_a_capped_trace_explains_its_hang(hangar, job):
    hung = hangar(*job(6000, "hang", "irregular", options=["--max-size", CAP]), env=job.env)
    assert "--max-size" in hung.expect(HANG).stderr
    assert (hangar.folder / "job.trace").stat().st_size <= CAP

    explained = hangar("explain", "job.trace").expect(0)
    line = line_of(SOURCE, "hangs */")
    assert [(wait["call"], wait["line"]) for wait in explained.json["waits"]] == [
        ("MPI_Recv", line)] * 2
    assert last_lines(explained) == {0: line, 1: line}
    assert "source=1, tag=99" in explained.stdout
    assert "cannot reach the latest calls" in " ".join(explained.stdout.split())
    assert [(wait["peer"], wait["tag"]) for wait in explained.json["waits"]] == [(1, 99), (0, 99)]
    assert explained.json["calls"] > 6000 * CALLS_PER_ROUND

    replayed = hangar("replay", "job.trace").expect(0)
    assert "plays only its start" in replayed.stderr
    assert replayed.json["kind"] == "ran-out"
    assert 500 < replayed.json["calls"] < explained.json["calls"]


def test_a_cap_that_is_not_reached_costs_nothing(hangar, job):
    hangar(*job(50, "hang", options=["--max-size", CAP]), env=job.env).expect(HANG)
    assert "partial" not in hangar("explain", "job.trace").expect(0).json
    assert hangar("replay", "job.trace").expect(HANG).json["kind"] == "deadlock"


def test_a_killed_rank_loses_nothing(hangar, job):
    died = hangar(*job(3000, "die"), env=job.env)
    assert died.status != 0
    assert hangar("replay", "job.trace").json["calls"] >= 3000 * CALLS_PER_ROUND


def test_a_full_disk_keeps_the_old_trace_and_the_new_report(hangar, job):
    disk, kept = hangar.folder / "disk", hangar.folder / "kept"
    disk.mkdir()
    script = ('mount -t tmpfs -o size=448k none disk && echo old > disk/job.trace && "$@";'
              ' status=$?; cp -r disk kept; exit $status')
    words = job(30000, "hang", "irregular", output="disk/job.trace")
    ran = subprocess.run(
        ["unshare", "-rm", "sh", "-c", script, "sh", BIN / "hangar", *map(str, words)], text=True,
        cwd=hangar.folder, env={**os.environ, **job.env}, capture_output=True, timeout=120)
    assert ran.returncode == (HANG if job.captures else 2), ran.stderr
    assert "No space left on device" in ran.stderr
    assert (kept / "job.trace").read_text() == "old\n"
    if job.captures:
        assert "job.trace.ranks" in ran.stderr
        hangar("capture", "-o", "kept/job.trace").expect(0)
    else:
        assert "is in " in ran.stderr and "job.trace.unfinished" in ran.stderr
    trace = "kept/job.trace" if job.captures else "kept/job.trace.unfinished"
    explained = hangar("explain", trace).expect(0)
    assert [wait["line"] for wait in explained.json["waits"]] == [line_of(SOURCE, "hangs */")] * 2
    assert hangar("replay", trace).expect(0).json["calls"] > 1000


@pytest.mark.parametrize("rounds, options", [(2000, []), (ENDLESS, ["--max-size", CAP])],
                         ids=["idle", "moving-and-capped"])
def test_a_recording_outlives_hangar(hangar, program, rounds, options):
    old = hangar.folder / "job.trace"
    old.write_text("old")
    words = ["-np", 2, *TCP, "--record", "job.trace", *options, program(SOURCE, "-g")]
    process = hangar.start("run", "--on", "host", *words, rounds, "idle", "irregular")

    def has_lines():
        result = hangar("explain", "job.trace.unfinished")
        return (result.status == 0 and len(last_lines(result)) == 2
                and all(last_lines(result).values())
                and (options or result.json["calls"] > rounds * CALLS_PER_ROUND))

    try:
        await_true(has_lines)
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        finish(process)
    assert old.read_text() == "old"
    assert "job.trace.unfinished" in hangar("explain", "job.trace").expect(2).stderr
    old.unlink()
    explained = hangar("explain", "job.trace").expect(0)
    assert explained.json["kind"] == "unfinished"
    replayed = hangar("replay", "job.trace").expect(0).json
    assert replayed["kind"] == "ran-out"
    left = (hangar.folder / "job.trace.unfinished").read_bytes()
    if options:
        assert len(left) <= CAP
    else:
        assert last_lines(explained) == dict.fromkeys([0, 1], line_of(SOURCE, "ends a round"))
        assert replayed["calls"] == explained.json["calls"]
        for length in range(len(left) // 2, len(left), len(left) // 7):
            (hangar.folder / "shorter").write_bytes(left[:length])
            assert hangar("replay", "shorter").expect(0).json["kind"] == "ran-out"

    assert "another recording" in hangar("run", *words, 1, "finish").expect(0).stderr
    assert (hangar.folder / "job.trace.unfinished").read_bytes() == left
    hangar("replay", "job.trace").expect(0)


def test_the_logs_of_a_running_capture_stay_under_the_cap(hangar, built):
    process = hangar.start("capture", "-o", "job.trace", "--max-size", CAP, "--",
                           *LAUNCHERS["mpich"], "-np", 1, built / "mpich", ENDLESS, "finish",
                           "irregular", env=environment(built, hangar.folder))
    try:
        await_true(lambda: (hangar("explain", "job.trace").json or {}).get("calls", 0) > 100_000)
        logs = (hangar.folder / "job.trace.ranks").iterdir()
        assert 0 < sum(log.stat().st_size for log in logs) <= CAP
    finally:
        process.terminate()
        finish(process)
    assert last_lines(hangar("explain", "job.trace").expect(0))[0] > 0


@pytest.mark.parametrize("options", [[], ["--max-size", "16K"]], ids=["whole", "capped"])
def test_a_call_larger_than_a_window_is_captured(hangar, built, options):
    captured = hangar("capture", "-o", "job.trace", *options, "--", *LAUNCHERS["mpich"], "-np", 1,
                      built / "mpich", 1, "many", env=environment(built, hangar.folder)).expect(0)
    replayed = hangar("replay", "job.trace").expect(0).json
    assert replayed["kind"] == ("ran-out" if options else "finished")
    assert captured.json["calls"] - replayed["calls"] == (3 if options else 0)
