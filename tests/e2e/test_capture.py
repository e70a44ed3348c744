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


def test_calls_that_can_complete_point_at_the_library(hangar, capture):
    stuck = capture("mpich", 2, "stall", options=("--stop-on-hang", "--patience", 1.5)).expect(HANG)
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


def test_fortran_is_refused_by_name_and_still_runs(hangar, capture):
    program = hangar.folder / "solver"
    subprocess.run(["mpicc.mpich", "-w", "-pthread", PROGRAMS / SOURCE, "-o", program,
                    "-Wl,--no-as-needed", "-lmpichfort"], check=True)
    result = capture("mpich", 2, "exchange", 8, program=program).expect(0)
    assert result.stdout.count("done") == 2
    assert "solver was not captured: it uses MPI's Fortran interface" in result.stderr
    assert list(hangar.folder.glob("job.trace*")) == []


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
    assert hangar("replay", "job.trace").expect(0).json["calls"] == 30001
    assert (hangar.folder / "job.trace").stat().st_size < 8 * 30001


def test_a_running_job_is_explained_and_its_logs_outlive_everything(hangar, built, env):
    expected = {rank: ("MPI_Iprobe", line_of(SOURCE, "in vain */")) for rank in range(2)}
    job = hangar.start("capture", "-o", "job.trace", "--", *LAUNCHERS["mpich"], "-np", 2,
                       built / "mpich", "poll", env=env)
    try:
        said = ""
        while said.count("polling") < 2 and (line := job.stdout.readline()):
            said += line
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
