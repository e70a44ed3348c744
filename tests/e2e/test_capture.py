"""`hangar capture` on jobs that run under Debian's Open MPI and MPICH."""
import os
import signal
import subprocess

import pytest
from capturing import LAUNCHERS, build_for_each_mpi, environment
from harness import PROGRAMS, count, finish, line_of

HANG = 110
UNSUPPORTED_OPERATION = 44
SOURCE = "capture_cases.c"
IMPATIENT = ("--stop-on-hang", "--patience", 1.5)
TOOL = PROGRAMS / "capture_tool.c"
both = pytest.mark.parametrize("mpi", LAUNCHERS)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return build_for_each_mpi(SOURCE, tmp_path_factory.mktemp("capture"))


@pytest.fixture
def env(built, tmp_path):
    return environment(built, tmp_path)


@pytest.fixture
def capture(hangar, built, env):
    def run(mpi, ranks, *arguments, options=("--stop-on-hang", "--patience", 20), program=None):
        return hangar("capture", "-o", "job.trace", *options, "--", *LAUNCHERS[mpi], "-np", ranks,
                      program or built / mpi, *arguments, env=env)

    return run


def compile_for_mpich(output, *words):
    subprocess.run(["mpicc.mpich", "-w", "-pthread", *words, "-o", output], check=True)
    return output


def await_said(job, word, times):
    said = ""
    while said.count(word) < times and (line := job.stdout.readline()):
        said += line


def listeners(result):
    return [(wait["rank"], wait["peer"], wait["tag"]) for wait in result.json["waits"]
            if "peer" in wait]


def places(result):
    return {wait["rank"]: (wait["call"], wait["line"]) for wait in result.json["waits"]
            if wait["call"] != "MPI_Finalize"}


@both
@pytest.mark.parametrize("ranks, case, stuck", [
    (2, ["exchange", 1 << 20], {0: ("MPI_Send", "head to head"), 1: ("MPI_Send", "head to head")}),
    (3, ["race", 2], {0: ("MPI_Recv", "robbed")}),
    (3, ["mismatch"], {1: ("MPI_Barrier", "one collective"),
                       2: ("MPI_Bcast", "another collective")}),
], ids=["eager-limit", "wildcard", "mismatch"])
def test_a_hang_is_explained_and_replayed(hangar, capture, mpi, ranks, case, stuck):
    expected = {rank: (call, line_of(SOURCE, marker)) for rank, (call, marker) in stuck.items()}
    captured = capture(mpi, ranks, *case).expect(HANG)
    assert captured.json["kind"] == "deadlock"
    assert captured.json["world"] == mpi
    assert captured.json["capture"]["limits_known"] == (mpi == "openmpi")
    assert not (hangar.folder / "job.trace.ranks").exists()

    explained = " ".join(hangar("explain", "job.trace").expect(0).stdout.split())
    assert "internals were not captured" in explained
    for call, line in expected.values():
        assert f"{call} at {SOURCE}:{line}" in explained

    replayed = hangar("replay", "job.trace").expect(HANG)
    assert "were not captured" in replayed.stderr
    assert places(replayed) == places(captured) == expected
    if (mpi, case[0]) == ("openmpi", "exchange"):
        assert "more than the 4040 that btl_vader_eager_limit" in explained
    if (mpi, case[0]) == ("mpich", "exchange"):
        assert places(hangar("replay", "job.trace", "--on", "host").expect(HANG)) == expected
        assert hangar("shrink", "job.trace", "-o", "small.trace").expect(0).json["ranks"] <= ranks
        hangar("replay", "small.trace").expect(HANG)


def test_a_persistent_send_that_had_not_completed_is_synchronous(hangar, capture):
    expected = dict.fromkeys([0, 1], ("MPI_Wait", line_of(SOURCE, "started */")))
    assert capture("mpich", 2, "persistent").expect(HANG).json["kind"] == "deadlock"
    assert places(hangar("replay", "job.trace").expect(HANG)) == expected
    hangar("shrink", "job.trace", "-o", "small.trace").expect(0)


def test_the_match_of_an_open_wildcard_is_worked_out(hangar, capture):
    expected = {0: ("MPI_Recv", line_of(SOURCE, "too late")),
                1: ("MPI_Ssend", line_of(SOURCE, "unwanted"))}
    captured = capture("mpich", 3, "steal", options=IMPATIENT).expect(HANG)
    [guess] = captured.json["capture"]["guesses"]
    assert (guess["rank"], guess["source"], guess["line"]) == (0, 2, line_of(SOURCE, "thief"))
    replayed = hangar("replay", "job.trace").expect(HANG)
    assert places(replayed) == places(captured) == expected
    assert f"any source at {SOURCE}:{guess['line']} took a message from rank 2" in replayed.stderr


def test_a_deadlock_that_the_job_got_past_is_not_its_hang(hangar, capture):
    captured = capture("mpich", 4, "lucky", options=IMPATIENT).expect(HANG)
    line = line_of(SOURCE, "after the luck")
    assert places(captured) == dict.fromkeys(range(4), ("MPI_Recv", line))
    assert captured.json["hints"][0].endswith("in a circle: 0 -> 1 -> 0.")
    assert "stop earlier" in captured.json["hints"][1]
    assert places(hangar("replay", "job.trace").expect(HANG))[3][0] == "MPI_Gather"


@pytest.mark.parametrize("level", ["SERIALIZED", "MULTIPLE"])
def test_a_thread_outside_mpi_does_not_hide_a_deadlock(hangar, capture, env, level):
    env[level] = "1"
    captured = capture("mpich", 2, "join", options=IMPATIENT).expect(HANG)
    assert captured.json["kind"] == "deadlock"
    assert any("threads that were outside MPI" in hint for hint in captured.json["hints"])
    assert listeners(hangar("replay", "job.trace").expect(HANG)) == [(0, 1, 5), (1, 0, 5)]


def test_the_library_is_not_blamed_for_calls_that_cannot_complete(hangar, built, env):
    job = hangar.start("capture", "-o", "job.trace", "--", *LAUNCHERS["mpich"], "-np", 2,
                       built / "mpich", "join", env={**env, "MULTIPLE": "1"})
    try:
        await_said(job, "listening", 2)
        # A look during which a thread enters its call sees a job that still moves.
        assert any(len(listeners(hangar("explain", "job.trace").expect(0))) == 2 for _ in range(10))
        explained = hangar("explain", "job.trace").expect(0)
    finally:
        job.terminate()
        finish(job)
    assert "None of these calls completes" in explained.json["hints"][0]
    assert listeners(explained) == [(0, 1, 5), (1, 0, 5)]


def test_peeking_at_a_request_is_polling(capture):
    stuck = capture("mpich", 2, "peek", options=IMPATIENT).expect(HANG)
    assert stuck.json["kind"] == "livelock"
    assert places(stuck)[0] == ("MPI_Request_get_status", line_of(SOURCE, "peeks"))


@pytest.mark.parametrize("level", ["SERIALIZED", "MULTIPLE"])
def test_threads_keep_their_order(hangar, capture, env, level):
    env[level] = "1"
    calls = capture("mpich", 2, "pool").expect(0).json["calls"]
    for world in ["sim", "host"]:
        replayed = hangar("replay", "job.trace", "--on", world).expect(0).json
        assert (replayed["kind"], replayed["calls"]) == ("finished", calls)
    hangar("explore", "job.trace", "--runs", count(10, 500), "--jobs", 1).expect(0)


def test_a_stand_in_is_broadcast_like_the_datatype_of_the_other_ranks(hangar, capture):
    capture("mpich", 3, "stand-ins").expect(0)
    assert hangar("replay", "job.trace").expect(0).json["kind"] == "finished"


def test_calls_that_can_complete_point_at_the_library(hangar, capture):
    stuck = capture("mpich", 2, "stall", options=IMPATIENT).expect(HANG)
    assert stuck.json["kind"] == "stuck"
    assert places(stuck) == dict.fromkeys([0, 1], ("MPI_Allreduce", line_of(SOURCE, "stalls")))
    assert "the MPI library or the network" in stuck.json["hints"][0]
    assert hangar("replay", "job.trace").expect(0).json["kind"] == "ran-out"


@both
def test_every_family_of_calls_replays(hangar, capture, mpi):
    captured = capture(mpi, 2, "tour").expect(0)
    assert captured.stdout.count("done") == 2
    assert captured.json["capture"]["gaps"] == []
    replayed = hangar("replay", "job.trace").expect(0).json
    assert (replayed["kind"], replayed["calls"]) == ("finished", captured.json["calls"])


def test_hpcc_replays_to_the_end(hangar, capture):
    values = ["hpcc", "input", "out", 8, 1, 32, 1, 8, 0, 1, 1, 2, 16.0, 1, 2, 1, 4, 1, 2, 1, 1, 1,
              1, 1, 1, 2, 64, 0, 0, 1, 8, "#", 0, 0, 0, 0]
    (hangar.folder / "hpccinf.txt").write_text("".join(f"{value}\n" for value in values))
    captured = capture("openmpi", 2, program="hpcc", options=()).expect(0)
    assert "End of HPC Challenge tests" in (hangar.folder / "hpccoutf.txt").read_text()
    assert captured.json["capture"]["gaps"] == []
    replayed = hangar("replay", "job.trace").expect(0).json
    assert (replayed["kind"], replayed["calls"]) == ("finished", captured.json["calls"])


def test_explore_finds_the_deadlock_that_buffering_hid(hangar, capture):
    capture("mpich", 2, "exchange", 8).expect(0)
    hangar("replay", "job.trace").expect(0)
    found = hangar("explore", "job.trace", "--runs", 40, "--jobs", 1).expect(HANG)
    assert f"{SOURCE}:{line_of(SOURCE, 'head to head')}" in found.stderr
    assert not found.json.get("possible")


def test_a_correct_master_has_only_possible_failures(hangar, capture):
    capture("mpich", 3, "workers").expect(0)
    runs = count(20, 500)
    found = hangar("explore", "job.trace", "--runs", runs, "--jobs", 1, "--keep-going").json
    assert found["runs"] == runs
    assert all(failure["possible"] for failure in found.get("failures", []))


def test_other_calls_are_recorded_by_name(hangar, capture):
    captured = capture("mpich", 2, "by-name").expect(0)
    first = captured.json["capture"]["incomplete"][0]
    assert (first["call"], first["line"]) == ("MPI_Intercomm_create", line_of(SOURCE, "by name"))
    replayed = hangar("replay", "job.trace").expect(UNSUPPORTED_OPERATION)
    assert "incomplete from MPI_Intercomm_create" in replayed.stderr


def test_an_incomplete_trace_still_says_who_waits_for_whom(capture):
    stuck = capture("mpich", 3, "backwards", options=IMPATIENT).expect(HANG)
    assert stuck.json["capture"]["incomplete"][0]["call"] == "MPI_Comm_set_info"
    assert listeners(stuck) == [(0, 2, 4), (1, 0, 4), (2, 1, 4)]
    assert "waits on a message from rank 2, tag 4" in stuck.stderr
    assert stuck.json["hints"][0].endswith("in a circle: 0 -> 2 -> 1 -> 0.")


def test_fortran_is_refused_by_name_and_still_runs(hangar, capture):
    program = compile_for_mpich(hangar.folder / "solver", PROGRAMS / SOURCE,
                                "-Wl,--no-as-needed", "-lmpichfort")
    result = capture("mpich", 2, "exchange", 8, program=program).expect(0)
    assert result.stdout.count("done") == 2
    assert "solver was not captured: it uses MPI's Fortran interface" in result.stderr
    assert list(hangar.folder.glob("job.trace*")) == []


def test_a_preloaded_tool_still_sees_its_calls(hangar, built, env):
    tool = compile_for_mpich(hangar.folder / "tool.so", "-shared", "-fPIC", TOOL)
    result = hangar("capture", "-o", "job.trace", "--", *LAUNCHERS["mpich"], "-np", 2, "sh", "-c",
                    f'LD_PRELOAD=$LD_PRELOAD:{tool} exec "$@"', "sh", built / "mpich",
                    "exchange", 8, env=env).expect(0)
    assert result.stdout.count("the tool saw a send") == 2
    assert hangar("replay", "job.trace").expect(0).json["calls"] == 8


def test_a_program_with_its_own_wrappers_is_refused(hangar, capture):
    program = compile_for_mpich(hangar.folder / "wrapped", PROGRAMS / SOURCE, TOOL)
    result = capture("mpich", 2, "exchange", 8, program=program).expect(0)
    assert result.stdout.count("the tool saw a send") == 2
    assert "wrapped was not captured: it has its own MPI_Send" in result.stderr


def test_a_program_started_by_the_loader_still_runs(capture, built):
    result = capture("mpich", 1, built / "mpich", "nothing",
                     program="/lib64/ld-linux-x86-64.so.2").expect(0)
    assert "done" in result.stdout
    assert "naming the dynamic loader" in result.stderr


def test_a_program_with_address_sanitizer_is_captured(hangar, capture, env):
    program = compile_for_mpich(hangar.folder / "checked", PROGRAMS / SOURCE,
                                "-Wl,--no-as-needed", "-lasan")
    del env["LD_PRELOAD"]
    env["ASAN_OPTIONS"] = "detect_leaks=0"
    assert capture("mpich", 1, "nothing", program=program).expect(0).json["calls"] == 2


def test_a_trace_needs_no_log_from_rank_0(hangar, built, env):
    result = hangar("capture", "-o", "job.trace", "--", *LAUNCHERS["mpich"],
                    "-np", 1, "env", "-u", "HANGAR_CAPTURE", built / "mpich", "exchange", 8, ":",
                    "-np", 1, built / "mpich", "exchange", 8, env=env).expect(0)
    assert result.json["capture"]["gaps"] == ["Only 1 of the 2 ranks left a log."]
    assert hangar("explain", "job.trace").expect(0).json["calls"] == 4


def test_a_log_that_cannot_grow_leaves_the_job_alone(hangar, capture):
    result = capture("mpich", 1, "full").expect(0)
    assert "done" in result.stdout
    assert result.json["capture"]["gaps"] == [
        "The log of rank 0 keeps only its start and its latest calls: File too large."]
    assert 1000 < hangar("replay", "job.trace").expect(0).json["calls"] < result.json["calls"]
    [latest] = hangar("explain", "job.trace").expect(0).json["latest"]
    assert latest["calls"][-1]["call"] == "MPI_Finalize()"


def test_a_killed_rank_loses_nothing(hangar, capture):
    result = capture("mpich", 1, "killed")
    assert result.status == result.json["exit_status"] != 0
    assert "rank 0: outside MPI" in result.stderr
    assert hangar("replay", "job.trace").expect(0).json["calls"] == 30001
    assert (hangar.folder / "job.trace").stat().st_size < 8 * 30001


def test_a_running_job_is_explained_and_its_logs_outlive_everything(hangar, built, env):
    expected = {rank: ("MPI_Iprobe", line_of(SOURCE, "in vain */")) for rank in range(2)}
    job = hangar.start("capture", "-o", "job.trace", "--", *LAUNCHERS["mpich"], "-np", 2,
                       built / "mpich", "poll", env=env)
    try:
        await_said(job, "polling", 2)
        explained = hangar("explain", "job.trace").expect(0)
        assert job.poll() is None
    finally:
        os.killpg(job.pid, signal.SIGKILL)
        finish(job)
    assert places(explained) == expected
    assert "another capture's logs" in hangar("capture", "-o", "job.trace", "true").expect(2).stderr
    assert places(hangar("capture", "-o", "job.trace").expect(0)) == expected
    assert (hangar.folder / "job.trace").is_file()


REMOTE_SHELL = """#!/bin/sh
# Stands in for ssh: runs the command here, with none of the caller's environment.
while [ "${{1#-}}" != "$1" ]; do shift; done
echo "$1" >> {folder}/visited
mkdir -p {folder}/$1
scratch={folder}/$1
shift
exec env -i PATH=/usr/bin:/bin HOME={folder} TMPDIR=$scratch HWLOC_COMPONENTS={hwloc} sh -c "$*"
"""
REMOTE_LINES = {
    "openmpi": "mpirun.openmpi --allow-run-as-root --mca plm_rsh_agent {shell} --mca pml ob1"
               " --mca btl self,tcp --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo"
               " --mca rtc ^hwloc -x UCX_TLS --host {hosts}",
    "mpich": "mpirun.mpich -iface lo -launcher ssh -launcher-exec {shell} -hosts {hosts}",
}


@pytest.mark.parametrize("mpi, files", [("openmpi", "none"), ("openmpi", os.devnull),
                                        ("mpich", "none")])
@pytest.mark.unsanitized("the remote shell drops the options that let ASan load late")
def test_ranks_on_other_hosts_need_no_flags(hangar, built, env, mpi, files):
    env["OMPI_MCA_mca_base_param_files"] = files
    hosts = ["127.0.0.2", "127.0.0.3"]
    shell = hangar.folder / "remote-shell"
    shell.write_text(REMOTE_SHELL.format(folder=hangar.folder, hwloc=env["HWLOC_COMPONENTS"]))
    shell.chmod(0o755)
    launcher = REMOTE_LINES[mpi].format(shell=shell, hosts=",".join(hosts)).split()
    captured = hangar("capture", "-o", "job.trace", "--", *launcher, "-np", 2, built / mpi,
                      "exchange", 8, env=env).expect(0)
    assert sorted((hangar.folder / "visited").read_text().split()) == hosts
    assert (captured.json["ranks"], captured.json["capture"]["gaps"]) == (2, [])
    assert hangar("replay", "job.trace").expect(0).json["calls"] == captured.json["calls"] == 8


def test_bad_input_and_jobs_without_mpi(hangar):
    assert "needs -o" in hangar("capture", "true").expect(2).stderr
    assert "no command" in hangar("capture", "-o", "t").expect(2).stderr
    assert "cannot run" in hangar("capture", "-o", "t", "./absent").expect(2).stderr
    assert "absent/t" in hangar("capture", "-o", "absent/t", "true").expect(2).stderr
    assert "no trace" in hangar("capture", "-o", "t", "sh", "-c", "exit 7").expect(7).stderr
    hangar("capture", "-o", "t", "--timeout", 0.1, "sleep", 60).expect(HANG)
    assert list(hangar.folder.iterdir()) == []
