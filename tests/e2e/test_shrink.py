"""`hangar shrink`: what is left, that it replays, and the program that it writes."""
import os
import pty
import re
import shlex
import signal
import subprocess

import pytest
from harness import BIN, PROGRAMS, TCP, finish, line_of

CASES = "shrink_cases.c"
HANG = 110
FINDING = 111
STRICT = ["-std=c11", "-O2", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-pthread"]


def record(hangar, *job, status=HANG):
    return hangar("run", "--record", "big.trace", *job).expect(status)


def shrink(hangar, status=HANG):
    """Also checks that the smaller trace replays exactly."""
    result = hangar("shrink", "big.trace", "-o", "small.trace", "--emit-c", "small.c",
                    timeout=300).expect(0)
    replay = hangar("replay", "--patience", 0.1, "small.trace").expect(status)
    assert "exactly" in replay.stderr
    assert replay.json["digest"] == result.json["digest"]
    return result.json


def source(hangar):
    return (hangar.folder / "small.c").read_text()


def comment(hangar):
    return " ".join(source(hangar).split("*/")[0].replace(" * ", " ").split())


def run_emitted(hangar, status=HANG, extra=()):
    """Builds the program, and runs the command in its comment."""
    subprocess.run([BIN / "hangar-mpicc", *STRICT, "small.c", "-o", "repro"], cwd=hangar.folder,
                   check=True)
    command, *arguments = shlex.split(re.search("&& hangar (.*)", source(hangar))[1])
    return hangar(command, *extra, *arguments).expect(status).json


def cycle(result, *keys):
    waits = {(wait["rank"], wait["thread"]): wait for wait in result["waits"]}
    return [tuple(waits[member["rank"], member["thread"]][key] for key in keys)
            for member in result["cycle"]]


def findings(result, *keys):
    return [tuple(finding[key] for key in keys) for finding in result["findings"]]


def hangs_under_open_mpi(folder, ranks):
    """Whether the job is still there three seconds after every rank has got past MPI_Init."""
    (folder / "started.c").write_text("""
        #include <mpi.h>
        #include <stdio.h>
        int MPI_Comm_size(MPI_Comm comm, int *size) {
            fputs("started\\n", stderr);
            return PMPI_Comm_size(comm, size);
        }""")
    subprocess.run(["mpicc.openmpi", *STRICT, "small.c", "started.c", "-o", "theirs"], cwd=folder,
                   check=True)
    job = subprocess.Popen(
        ["timeout", "-k", "5", "90", "mpirun.openmpi", "--allow-run-as-root", "--oversubscribe",
         "--mca", "pml", "ob1", "--mca", "btl", "self,tcp", "--mca", "btl_tcp_if_include", "lo",
         "--mca", "oob_tcp_if_include", "lo", "--mca", "mpi_yield_when_idle", "1",
         "-np", str(ranks), "./theirs"],
        cwd=folder, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    with job:
        for _ in range(ranks):
            assert "started\n" in job.stderr
        try:
            job.wait(3)
        except subprocess.TimeoutExpired:
            job.terminate()
            job.communicate()
            return True
    return False


def test_a_large_job_comes_down_to_its_cycle(hangar, program):
    big = record(hangar, "-np", 64, program(CASES), "triangle", 330).json
    assert big["calls"] > 100_000
    small = shrink(hangar)
    assert (small["ranks"], small["calls"], small["kept_ranks"]) == (3, 7, [5, 23, 47])
    assert small["original"] == {"ranks": 64, "calls": big["calls"]}
    assert small["runs"] < 20
    assert cycle(small, "call", "line", "stack") == cycle(big, "call", "line", "stack")
    assert cycle(small, "line") == [(line_of(CASES, f"{nth} corner"),)
                                    for nth in ("first", "second", "third")]
    assert "needs" not in comment(hangar)
    assert cycle(run_emitted(hangar), "call", "peer") == cycle(small, "call", "peer")
    assert hangs_under_open_mpi(hangar.folder, 3)


def test_a_ring_recorded_on_the_host_closes_at_three(hangar, program):
    record(hangar, "--on", "host", *TCP, "--host", "a:3,b:3", program(CASES), "ring", 1)
    small = shrink(hangar)
    assert small["world"] == "sim"
    assert cycle(small, "peer", "line") == [(peer, line_of(CASES, "round the ring"))
                                            for peer in (1, 2, 0)]
    assert "--mca btl self,tcp" in comment(hangar)


def test_a_hang_that_buffering_hides_is_written_with_synchronous_sends(hangar, program):
    record(hangar, "--mca", "mpi_synchronous_sends", 1, "-np", 2, program("explore_buffered.c"))
    shrink(hangar)
    assert cycle(run_emitted(hangar), "call") == [("MPI_Ssend",)] * 2
    assert cycle(hangar("run", "-np", 2, "./repro").expect(HANG).json, "peer") == [(1,), (0,)]


def test_a_finding_stays(hangar, program):
    big = record(hangar, "-np", 3, program("detect_messages.c"), "late-skip", status=FINDING).json
    small = shrink(hangar, FINDING)
    assert (small["ranks"], small["calls"], small["kept_ranks"]) == (2, 5, [0, 2])
    assert findings(small, "kind", "line") == findings(big, "kind", "line")
    assert findings(run_emitted(hangar, FINDING), "kind") == [("collective-mismatch",),
                                                              ("unreceived-message",)]


def test_the_near_miss_stays_and_a_shrunk_trace_shrinks_to_itself(hangar, program):
    record(hangar, "--defect", "gpu-bcast-hang", "-np", 8, program(CASES), "wrong-tag", 3)
    small = shrink(hangar)
    assert small["kept_defects"] == []
    [miss] = small["near_misses"]
    assert (small["kept_ranks"], miss["asked"]["tag"], miss["waiting"]["tag"]) == ([2, 6], 7, 8)
    (hangar.folder / "small.trace").rename(hangar.folder / "big.trace")
    assert shrink(hangar)["cause"] == small["cause"]


def test_groups_roots_and_vectors_are_renumbered(hangar, program):
    record(hangar, "-np", 8, program(CASES), "skipped-gather", 3)
    assert shrink(hangar)["kept_ranks"] == [3, 7]
    assert "(int[]){2, 3}, (int[]){10, 20}, MPI_INT, 0, comm[1])" in source(hangar)
    assert [wait["call"] for wait in run_emitted(hangar)["waits"]] == ["MPI_Gatherv",
                                                                       "MPI_Finalize"]


def test_the_wildcard_that_took_the_message_stays(hangar, program):
    record(hangar, "-np", 8, program(CASES), "stolen", 3)
    small = shrink(hangar)
    assert (small["kept_ranks"], small["pinned_wildcards"]) == ([0, 3, 4], 0)
    assert source(hangar).count("MPI_ANY_SOURCE") == 1
    assert "also needs a schedule" in comment(hangar)
    assert run_emitted(hangar)["kind"] == "deadlock"


def test_threads_and_locks(hangar, program):
    record(hangar, "-np", 4, program(CASES), "inversion", 1)
    small = shrink(hangar)
    assert small["ranks"] == 1
    assert cycle(small, "thread", "line") == [(thread, line_of(CASES, "the other lock"))
                                              for thread in (1, 2)]
    assert source(hangar).count("pthread_mutex_lock(") == 4
    assert cycle(run_emitted(hangar), "call") == [("pthread_mutex_lock",)] * 2


def test_a_livelock_keeps_its_loop(hangar, program):
    record(hangar, "--patience", 1, "-np", 6, program(CASES), "polling", 1)
    small = shrink(hangar)
    assert (small["kind"], small["kept_ranks"]) == ("livelock", [1, 4])
    assert run_emitted(hangar, extra=["--patience", 0.1])["kind"] == "livelock"


def test_loops_are_folded_and_only_needed_parameters_stay(hangar, program):
    record(hangar, "--mca", "pml_ob1_free_list_max", 8, "--mca", "btl_vader_eager_limit", 2048,
           "-np", 4, program(CASES), "flood", 0)
    assert shrink(hangar)["ranks"] == 2
    assert "for (int i = 0; i < 9; i++)" in source(hangar)
    assert source(hangar).count("MPI_Issend(") == 1
    assert "eager_limit" not in comment(hangar)
    assert "at its ceiling of 8" in run_emitted(hangar)["cause"]


def test_an_error_keeps_its_class_and_place(hangar, program):
    truncated = 14
    record(hangar, "-np", 8, program(CASES), "too-long", 1, status=truncated)
    small = shrink(hangar, truncated)
    assert (small["kept_ranks"], small["line"]) == ([3, 7], line_of(CASES, "/* too long"))
    run_emitted(hangar, truncated)


def test_faults_are_removed_renumbered_and_brought_forward(hangar, program):
    killed = 128 + signal.SIGKILL
    record(hangar, "--fault", "kill:rank=3,nth=150", "--fault", "delay:p=0.1", "-np", 4,
           program(CASES), "none", 50, status=killed)
    small = shrink(hangar, killed)
    assert (small["kept_ranks"], small["kept_faults"]) == ([3], ["kill:rank=0"])
    assert "also needs a fault" in comment(hangar)
    run_emitted(hangar, killed)


def test_a_shrunk_defect_passes_when_fixed(hangar):
    defect = "ompi-92-stranded-ack"
    big = record(hangar, "--defect", "gpu-bcast-hang", defect).json
    small = shrink(hangar)
    assert small["kept_defects"] == [defect]
    assert small["calls"] < big["calls"] / 4
    hangar("replay", "--fixed", "--loose", "small.trace").expect(0)
    assert "also needs a defect" in comment(hangar)
    assert "nanosleep(&(struct timespec){0, 300000000}, NULL)" in source(hangar)
    assert "pckt_pending" in run_emitted(hangar)["cause"]


def test_grids_datatypes_and_persistent_requests(hangar, program):
    record(hangar, "-np", 8, program("shrink_wide.c"))
    small = shrink(hangar)
    assert small["kept_ranks"] == [3, 5]
    assert cycle(small, "line") == [(line_of("shrink_wide.c", "head to head"),)] * 2
    assert cycle(run_emitted(hangar), "peer", "bytes") == [(1, 16), (0, 16)]


@pytest.mark.parametrize("case, kept, call", [
    ("inter", [0, 1, 4, 7], "MPI_Intercomm_create"),
    ("merged", [0, 1, 2, 5], "MPI_Intercomm_merge"),
    ("graph", [3, 4], "MPI_Neighbor_alltoallv"),
    ("generalised", [2, 6, 7], "MPI_COMM_SELF"),
])
def test_two_groups_graphs_and_generalised_requests(hangar, program, case, kept, call):
    big = record(hangar, "-np", 8, program("shrink_objects.c"), case).json
    small = shrink(hangar)
    assert small["kept_ranks"] == kept
    assert small["calls"] < big["calls"] / 10
    places = [{wait["rank"]: (wait["call"], wait.get("line")) for wait in result["waits"]}
              for result in (big, small)]
    stuck = {kept.index(rank): place for rank, place in places[0].items()
             if rank in kept and place[0] != "MPI_Finalize"}
    assert len(stuck) == 2 and stuck.items() <= places[1].items()
    assert call in source(hangar)
    assert run_emitted(hangar)["kind"] == "deadlock"


def test_calls_that_it_cannot_follow_are_kept(hangar, program):
    big = record(hangar, "-np", 8, program("shrink_wide.c"), "contents").json
    result = hangar("shrink", "big.trace", "-o", "small.trace", "--emit-c", "small.c").expect(2)
    assert "cannot follow MPI_Type_get_contents" in result.stderr
    assert "--emit-c cannot write MPI_" in result.stderr
    assert not (hangar.folder / "small.c").exists()
    assert result.json["ranks"] == 8 and result.json["calls"] < big["calls"] / 2
    assert hangar("replay", "small.trace").expect(HANG).json["cause"] == big["cause"]


def test_text_from_a_trace_stays_in_comments(hangar):
    text = (PROGRAMS / CASES).read_text()
    (hangar.folder / "odd.c").write_text('#line 1 "a*\\\\\\n#error ?\\?) @ *"\n' + text)
    subprocess.run([BIN / "hangar-mpicc", "-pthread", "odd.c", "-o", "odd"], cwd=hangar.folder,
                   check=True)
    record(hangar, "-np", 3, "./odd", "ring", 0)
    shrink(hangar)
    assert "error" in source(hangar)
    run_emitted(hangar)


def test_progress_on_a_terminal_and_an_interrupt_keeps_the_best(hangar, program, tmp_path):
    record(hangar, "--mca", "pml_ob1_free_list_max", 32, "-np", 8, program(CASES), "flood", 3)
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    terminal, stderr = pty.openpty()
    process = hangar.start("shrink", "big.trace", "-o", "small.trace", stderr=stderr,
                           env={"TMPDIR": str(scratch)})
    os.close(stderr)
    shown = b""
    while not re.search(rb"\rhangar: run \d+, at [2-7] ranks", shown):
        shown += os.read(terminal, 4096)
    process.send_signal(signal.SIGINT)
    finish(process).expect(128 + signal.SIGINT)
    os.close(terminal)
    assert hangar("replay", "small.trace").expect(HANG).json["ranks"] < 8
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("job, ending, status, message", [
    (["none", 1], 0, 2, "big.trace holds a run that did not fail"),
    (["crash", 1], 128 + signal.SIGABRT, 1, "a crash in the program's own code"),
])
def test_a_trace_that_cannot_be_shrunk(hangar, program, job, ending, status, message):
    record(hangar, "-np", 4, program(CASES), *job, status=ending)
    (hangar.folder / "small.trace").write_text("precious")
    assert message in hangar("shrink", "big.trace", "-o", "small.trace").expect(status).stderr
    assert (hangar.folder / "small.trace").read_text() == "precious"


def test_bad_usage(hangar, program):
    record(hangar, "-np", 3, program(CASES), "ring", 0)
    for arguments, message in [
            (["big.trace"], "needs -o FILE"),
            (["missing.trace", "-o", "x"], "missing.trace"),
            (["big.trace", "-o", "big.trace"], "would overwrite an input"),
            (["big.trace", "-o", "x", "--emit-c", "./x"], "-o and --emit-c both name x"),
            (["big.trace", "-o", "nowhere/x"], "nowhere/x")]:
        assert message in hangar("shrink", *arguments).expect(2).stderr
