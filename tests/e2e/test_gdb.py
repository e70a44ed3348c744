"""`--gdb`, with commands on gdb's standard input."""
import re
import subprocess

import pytest
from harness import finish, line_of


@pytest.fixture
def recorded(hangar, program):
    job = program("gdb_ranks.c", "-O0")
    run = hangar("run", "--on", "host", "--record", "hang.trace", "-np", 3, job).expect(110)
    return job, run.json["digest"]


def debug(hangar, commands, *arguments):
    process = hangar.start(*arguments, stdin=subprocess.PIPE)
    return finish(process, stdin="\n".join([*commands, ""]))


def printed(result):
    return re.findall(r"\$\d+ = (\d+)", result.stdout)


def test_each_thread_of_a_hang_is_seen_with_its_own_variables(hangar, recorded):
    job, digest = recorded
    result = debug(hangar, ["hangar threads", "hangar switch 2 1", "print of_rank",
                            "print of_thread", "hangar switch 3", "hangar apply print of_thread"],
                   "replay", "hang.trace", "--program", job, "--gdb").expect(110)
    assert re.findall(r"(\d) +(\d)  in MPI_Recv, its MPI call \d, stuck", result.stdout) == [
        (rank, thread) for rank in "012" for thread in "01"]
    assert printed(result) == ["300", "301", "100", "101", "200", "201", "300", "301"]
    assert f"gdb_ranks.c:{line_of('gdb_ranks.c', 'hangs')}" in result.stdout
    assert "Rank 3 has no thread 0" in result.stderr
    assert f"digest {digest} matches" in result.stderr


@pytest.mark.parametrize("ending", [["quit"], ["continue", "hangar threads"]])
def test_a_chosen_call_and_a_breakpoint_of_ones_own(hangar, recorded, ending):
    job, digest = recorded
    result = debug(hangar, ["print rank", "tbreak wait_in_vain if of_rank == 300", "continue",
                            "hangar switch 0", "print of_rank", *ending],
                   "replay", "hang.trace", "--program", job, "--stop-at", "1:3").expect(110)
    assert "Rank 1, thread 0: in MPI_Barrier, its MPI call 3" in result.stdout
    assert f"gdb_ranks.c:{line_of('gdb_ranks.c', 'the third call')}" in result.stdout
    assert printed(result) == ["1", "100"]
    assert (", stuck" in result.stdout) == ("continue" in ending)
    assert f"digest {digest} matches" in result.stderr


def test_stepping_follows_the_thread_that_is_shown(hangar, recorded):
    job, digest = recorded
    result = debug(hangar, ["next", "hangar finish", "print rank", "hangar threads", "next", "step",
                            "print of_rank", "next 9", "next", "hangar finish"],
                   "replay", "hang.trace", "--program", job, "--stop-at", "1:3").expect(110)
    assert result.stderr.count("`hangar finish` runs until that returns") == 1
    assert result.stderr.count("its call will never return") == 2
    assert printed(result) == ["1", "200"] and "sim_driver_debug.c" not in result.stdout
    assert "wait_in_vain (tag=" in result.stdout and ", stuck" in result.stdout
    assert f"digest {digest} matches" in result.stderr


@pytest.mark.parametrize("ending", ["continue", "quit"])
def test_looking_around_keeps_the_registers_and_hits_no_breakpoint(hangar, program, ending):
    result = debug(hangar, ["break *doubled", "continue", "break malloc", "hangar threads",
                            "delete $bpnum", "bt", "info breakpoints", ending],
                   "run", "--stop-at", "0:1", "-np", 1, program("gdb_registers.c", "-O2")).expect(0)
    assert re.search(r"\* +0 +0  running", result.stdout)
    assert re.search(r"in main .*\s+at .*gdb_registers.c:\d+\n\(gdb\) Num", result.stdout)
    assert result.stdout.count(", doubled (") == 1 and "already hit 1 time" in result.stdout
    assert "twice the sum is 5\n" in result.stdout and "Python" not in result.stderr


@pytest.mark.parametrize("ending", ["continue", "quit"])
def test_looking_around_at_a_fault_leaves_it_to_be_delivered(hangar, program, ending):
    result = debug(hangar, ["hangar threads", ending],
                   "run", "--gdb", "-np", 1, program("gdb_registers.c", "-O2"), "fault")
    assert re.search(r"\* +0 +0  running", result.expect(7).stdout)
    assert result.stdout.count("(signal SIGSEGV),") == 1 and "Python" not in result.stderr


def test_a_program_without_mpi(hangar):
    result = debug(hangar, ["hangar threads"], "run", "--gdb", "-np", 1, "rping", "-s").expect(110)
    assert re.search(r"0 +1  in rdma_get_cm_event", result.stdout)


def test_reading_the_cycle_counter_is_no_fault(hangar, program):
    result = debug(hangar, ["print reads"], "run", "--gdb", "-np", 1, program("gdb_counter.c"))
    assert printed(result.expect(139)) == ["2"]
    assert f"gdb_counter.c:{line_of('gdb_counter.c', 'faults')}" in result.stdout


def test_without_gdb_the_job_runs_all_the_same(hangar, recorded):
    result = hangar("replay", "hang.trace", "--gdb", env={"HANGAR_GDB": "./none"}).expect(110)
    assert "cannot run ./none" in result.stderr


@pytest.mark.parametrize("command, options, message", [
    ("run", ["--gdb", "--on", "host"], "gdb needs --on sim"),
    ("run", ["--stop-at", "2:1"], "names rank 2, but the job has 2 ranks"),
    ("run", ["--stop-at", "1"], "needs RANK[.THREAD]:CALL"),
    ("explore", ["--gdb"], "not an option of `hangar explore`"),
])
def test_refusals(hangar, command, options, message):
    assert message in hangar(command, *options, "-np", 2, "true").expect(2).stderr
