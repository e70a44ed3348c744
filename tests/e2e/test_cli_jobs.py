"""How jobs end, what they print, what they leave behind, and the replay command."""
import os
import signal
import subprocess
import time

import pytest
from harness import BIN, TCP, WORLDS, count, line_of
from leftovers import Marked


@pytest.fixture
def job(program):
    return program("cli_job.c")


@pytest.fixture
def marked(tmp_path):
    marks = Marked(tmp_path)
    yield marks
    for pid in marks.survivors():
        os.kill(pid, signal.SIGKILL)


@pytest.mark.parametrize("mode, number, status, outcome, kind", [
    ("exit", 7, 7, "error", "exit"),
    ("exit", 0, 1, "error", "missing-finalize"),
    ("_exit", 7, 7, "error", "exit"),
    ("_exit", 0, 1, "error", "missing-finalize"),
    ("abort", 9, 9, "error", "abort"),
    ("raise", signal.SIGSEGV.value, 139, "crash", "signal"),
    ("raise", signal.SIGKILL.value, 137, "crash", "signal"),
    ("deadlock", 0, 110, "hang", "deadlock"),
])
def test_an_ending_is_reported_and_replays(hangar, job, world, marked, mode, number, status,
                                           outcome, kind):
    run = hangar("run", "--on", world, *TCP, "-np", 3, "--record", "trace", job, mode, number,
                 env=marked.env).expect(status)
    assert (run.json["outcome"], run.json["kind"]) == (outcome, kind)
    assert run.stdout == "ready\n"
    marked.expect_nothing_left()

    explained = hangar("explain", "trace").expect(0)
    assert (explained.stdout, explained.json) == (run.stderr, run.json)
    for flags in (["--on", "sim"], ["--on", "host"], ["--program", job]):
        replay = hangar("replay", "trace", *flags).expect(status)
        assert replay.json["kind"] == kind
        assert replay.json["digest"] == replay.json["recorded_digest"] == run.json["digest"]
        if number == signal.SIGKILL and mode == "raise" and "--on" in flags:
            assert "re-enacted" in replay.stderr
        if "exit" in mode:
            assert ("re-enacted" in replay.stderr) == (mode == "_exit" and "--on" in flags)


def test_one_seed_gives_one_digest_and_one_time(hangar, job):
    def run(seed, *flags):
        result = hangar("run", *TCP, "--host", "a:2,b:2", "--seed", seed, *flags, job, "race", 5)
        return result.expect(0).json["digest"], result.json["seconds"], result.stdout

    runs = {run(3, *(["--record", "trace"] if i % 2 else [])) for i in range(count(10, 100))}
    assert len(runs) == 1
    assert len({run(seed)[0] for seed in range(5)}) > 1


def test_idle_virtual_hours_pass(hangar, job):
    result = hangar("run", "-np", 2, job, "sleep", 72000).expect(0)
    assert 72000 < result.json["seconds"] < 72001


def test_a_timeout_shows_where_the_ranks_were(hangar, job, world):
    result = hangar("run", "--on", world, "--timeout", 1, "-np", 2, job, "sleep", 1000).expect(110)
    assert result.json["kind"] == "timeout"
    assert f"cli_job.c:{line_of('cli_job.c', 'receives')}" in result.stderr


def test_a_timeout_stops_a_simulated_rank_that_only_computes(hangar, job, marked):
    result = hangar("run", "--timeout", 0.2, "-np", 2, job, "compute", env=marked.env).expect(110)
    assert result.json["kind"] == "timeout"
    marked.expect_nothing_left()


@pytest.mark.parametrize("where, mode, stop", [
    ("host", "compute", signal.SIGINT), ("host", "busy", signal.SIGTERM),
    ("sim", "busy", signal.SIGINT), ("sim", "compute", signal.SIGHUP),
])
def test_an_interrupted_job_leaves_its_trace_and_nothing_else(hangar, job, marked, where, mode,
                                                              stop):
    process = hangar.start("run", "--on", where, *TCP, "-np", 2, "--record", "trace", job, mode,
                           env=marked.env)
    assert process.stdout.readline() == "ready\n"
    os.killpg(process.pid, stop)
    _, stderr = process.communicate(timeout=60)
    assert process.returncode == 128 + stop, stderr
    assert stop.name in stderr
    marked.expect_nothing_left()
    recorded = hangar("explain", "trace").expect(0).json
    assert recorded["kind"] == "interrupted"
    replay = hangar("replay", "trace")
    assert replay.json["digest"] == recorded["digest"], replay.stderr
    assert replay.json["outcome"] not in ("hang", "diverged")


DAEMONS = ["sh", "-c", "(setsid sleep 1000 &); sleep 1000 & echo ready; $0"]


@pytest.mark.parametrize("where", WORLDS)
def test_nothing_outlives_a_killed_launcher(hangar, job, marked, tmp_path, where):
    command = [*DAEMONS, "wait"] if where == "host" else [job, "busy"]
    process = hangar.start("run", "--on", where, "-np", 2, "--record", "trace", *command,
                           env=marked.env)
    assert process.stdout.readline() == "ready\n"
    assert len(marked.survivors()) > 2
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate(timeout=60)
    deadline = time.monotonic() + 30
    while marked.survivors() and time.monotonic() < deadline:
        time.sleep(0.01)
    marked.expect_nothing_left()
    assert not (tmp_path / "trace").exists()


def test_nothing_outlives_a_finished_job(hangar, marked):
    hangar("run", "--on", "host", "-np", 2, *DAEMONS, "true", env=marked.env).expect(0)
    marked.expect_nothing_left()


def test_a_rank_may_be_a_script(hangar, job):
    script = f"exec 3>/dev/null 4>&3 5>&3 6>&3 7>&3 8>&3 9>&3; {job} deadlock; true"
    result = hangar("run", "--on", "host", "-np", 2, "sh", "-c", script).expect(110)
    assert {wait["line"] for wait in result.json["waits"]} == {line_of("cli_job.c", "receives")}


def test_only_rank_0_reads_standard_input():
    result = subprocess.run([BIN / "hangar", "run", "--on", "host", "--tag-output", "-np", "3",
                             "cat"], input=b"a\nb\n", capture_output=True, timeout=60, check=True)
    assert result.stdout == b"[1,0]<stdout>:a\n[1,0]<stdout>:b\n"


def test_output_comes_in_whole_lines(hangar, job, world):
    result = hangar("run", "--on", world, "-np", 3, job, "pieces", 20).expect(0)
    lines = result.stdout.splitlines()
    assert len(lines) == 60
    for rank in range(3):
        own = [line for line in lines if line.startswith(f"rank {rank} ")]
        assert own == [f"rank {rank} line {number}" for number in range(20)]
        assert f"unfinished {rank}" in result.stderr


def test_a_prompt_is_not_held_back(hangar):
    process = hangar.start("run", "--on", "host", "-np", 1, "--timeout", 30, "sh", "-c",
                           "printf 'name? '; sleep 1000")
    assert process.stdout.read(6) == "name? "
    process.terminate()
    process.communicate(timeout=60)
    assert process.returncode == 128 + signal.SIGTERM


def test_a_closed_output_pipe_loses_no_trace(hangar, job, world):
    process = hangar.start("run", "--on", world, "-np", 2, "--record", "trace", job, "race", 500)
    process.stdout.close()
    process.stderr.close()
    assert process.wait(timeout=60) == 0
    hangar("replay", "trace").expect(0)


def test_a_stalled_reader_does_not_block_an_interruption(hangar):
    process = hangar.start("run", "--on", "host", "-np", 1, "yes")
    process.stdout.readline()
    time.sleep(0.2)
    process.terminate()
    assert process.wait(timeout=60) == 128 + signal.SIGTERM
    process.communicate()


def test_a_failed_write_is_reported(hangar, job):
    result = hangar("run", "-np", 1, "--record", "/dev/full", job).expect(2)
    assert "cannot write /dev/full: No space left" in result.stderr


def test_a_replay_prints_lines_in_their_recorded_order(hangar, job, world):
    run = hangar("run", "--on", world, *TCP, "-np", 4, "--record", "trace", job, "race", 30)
    assert len(run.expect(0).stdout.splitlines()) == 180
    for where in WORLDS:
        replay = hangar("replay", "trace", "--on", where, "--program", job).expect(0)
        assert replay.stdout == run.stdout
        [line] = replay.stderr.splitlines()
        assert f"digest {run.json['digest']} matches" in line


def test_the_manners_of_replay(hangar, job):
    run = hangar("run", *TCP, "-np", 4, "--record", "trace", job, "race", 30).expect(0)
    other_seed = ["--seed", 1, "--program", job]
    loose = hangar("replay", "trace", "--loose", *other_seed).expect(0)
    assert loose.stdout == run.stdout and "loosely" in loose.stderr
    unforced = hangar("replay", "trace", "--unforced", *other_seed).expect(112)
    assert unforced.json["kind"] == "digest"
    assert unforced.json["recorded_digest"] == run.json["digest"] != unforced.json["digest"]
    hangar("replay", "trace", "--program", job, "--", "race", 29).expect(112)

    hangar("replay", "trace", "--on", "host", "--record", "again").expect(0)
    assert hangar("replay", "again").expect(0).json["digest"] == run.json["digest"]


def test_a_replay_ignores_the_environments_parameters(hangar, job):
    hangar("run", *TCP, "-np", 2, "--record", "trace", job, "race", 2).expect(0)
    hangar("replay", "trace", env={"OMPI_MCA_btl_tcp_eager_limit": "56"}).expect(0)
    hangar("replay", "trace", "--mca", "btl_tcp_eager_limit", 56).expect(112)


def test_the_trace_of_a_program_without_mpi_keeps_its_seed(hangar):
    hangar("run", "--seed", 5, "-np", 2, "--record", "trace", "echo", "hello").expect(0)
    assert "--program" in hangar("replay", "trace").expect(2).stderr
    again = hangar("replay", "trace", "--program", "echo").expect(0)
    assert (again.stdout, again.json["seed"]) == ("hello\n" * 2, 5)
