"""`hangar explore`: what it finds, what it must not, and how it shares out the seeds."""
import os
import pty
import shlex
import signal
import time
from collections import Counter

import pytest
from harness import TCP, count, finish, line_of

HANG, FINDING = 110, 111
OPENIB = ["--mca", "btl", "self,openib"]
RDMACM = [*OPENIB, "--mca", "btl_openib_cpc_include", "rdmacm"]
QUEUES = ["--mca", "btl_openib_receive_queues"]

BUGS = {"buffered": 2, "sleeper": 3, "probe": 2, "inversion": 1, "skipped": 4}
CORRECT = ["ring", "funnel", "collectives", "threads"]
TRANSPORTS = {
    "self": ["-np", 1, "--mca", "btl", "self"],
    "tcp": ["-np", 3, "-N", 1, *TCP],
    "vader": ["-np", 3, "--mca", "btl", "self,vader"],
    "vader-and-tcp": ["-np", 4, "-N", 2],
    "udcm": ["-np", 3, "-N", 1, *OPENIB],
    "udcm-mixed": ["-np", 3, *OPENIB, *QUEUES, "P,128,8:S,4096,16:P,65536,4"],
    "rdmacm": ["-np", 3, *RDMACM, *QUEUES, "P,65536,16"],
    "rdmacm-mixed": ["-np", 3, "-N", 1, *RDMACM, *QUEUES, "P,256,32:S,65536,16"],
    "ofi": ["-np", 3, "-N", 1, "--mca", "btl", "self,ofi"],
}
SOAK_RUNS = -(-100_000 // (len(CORRECT) * len(TRANSPORTS)))


def repeat(hangar, found):
    """Runs the command that a search printed."""
    assert f"\n  {found.json['command']}\n" in found.stderr
    name, *words = shlex.split(found.json["command"])
    assert name == "hangar"
    return hangar(*words)


def assert_repeats(hangar, found):
    again = repeat(hangar, found).expect(found.status)
    for field in ["kind", "cause", "digest", "seed", "seconds"]:
        assert again.json[field] == found.json[field]


@pytest.fixture
def witness(program):
    return ["-np", 1, program("explore_witness.c")]


@pytest.fixture
def sleeper(program):
    return ["-np", 3, program("explore_sleeper.c")]


@pytest.mark.parametrize("bug", BUGS)
def test_finds_a_hidden_bug_within_a_thousand_runs(hangar, program, bug):
    source = f"explore_{bug}.c"
    job = ["-np", BUGS[bug], program(source)]
    assert hangar("run", *job).json["outcome"] != "hang"
    for start in range(count(2, 10)):
        found = hangar("explore", "--seed", start * 1_000_000, *job)
        assert found.status in (HANG, FINDING), found.stderr
        assert found.json["seed"] == start * 1_000_000 + found.json["runs"] - 1
        assert found.json["runs"] <= 1000
        assert f"{source}:{line_of(source, '/* hangs */')}" in found.stderr
    assert_repeats(hangar, found)


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_correct_programs_report_nothing(hangar, program, transport):
    runs = count(40, SOAK_RUNS)
    for index, case in enumerate(CORRECT):
        start = (list(TRANSPORTS).index(transport) * len(CORRECT) + index) * runs
        result = hangar("explore", "--runs", runs, "--seed", start, *TRANSPORTS[transport],
                        program("explore_correct.c"), case, timeout=count(120, 3600)).expect(0)
        assert result.json["runs"] == runs


@pytest.mark.parametrize("transport", ["vader-and-tcp", "udcm", "ofi"])
def test_forked_run_is_the_run_that_starts_afresh(hangar, program, transport):
    job = ["--mca", "sim_thread_order", "priority", "--mca", "sim_pause_period", 20,
           *TRANSPORTS[transport], program("explore_correct.c"), "threads"]
    forked = hangar("explore", "--runs", 1, *job).expect(0).json
    fresh = hangar("run", "--record", "fresh.trace", *job).expect(0).json
    assert forked["digest"] == fresh["digest"]
    assert forked["seconds"] == pytest.approx(fresh["seconds"], abs=2e-9)


def test_finds_a_scenarios_defect_without_its_faults(hangar, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    found = hangar("explore", "cq-lock-held", "--without-faults").expect(HANG)
    assert "--fault empty-pool" in found.json["command"]
    assert_repeats(hangar, found)
    hangar("explore", "cq-lock-held", "--fixed", "--runs", found.json["runs"]).expect(0)


def test_long_quiet_stretches_are_no_hang(hangar, program):
    hangar("explore", "--runs", count(40, 1000), *TRANSPORTS["vader-and-tcp"],
           program("explore_correct.c"), "dawdle", timeout=count(120, 3600)).expect(0)


def test_says_what_it_covered(hangar, program):
    result = hangar("explore", "--runs", 100, "-np", 3, *TCP, program("explore_correct.c"),
                    "collectives").expect(0)
    assert "No failure in 100 runs" in result.stderr
    assert "does not show that there is none" in result.stderr
    covered = result.json["covered"]
    assert [name for name in covered if covered[name] == 0] == ["fatal_faults", "wildcards"]
    assert f"{covered['stalls']} runs with stalled ranks" in result.stderr
    assert 50 < result.json["executions"] <= 100
    assert (result.json["outcome"], result.json["next_seed"]) == ("ok", 100)


def test_result_does_not_depend_on_jobs(hangar, sleeper):
    alone, crowd = (hangar("explore", "--jobs", jobs, *sleeper).expect(HANG) for jobs in (1, 5))
    assert alone.json["runs"] > 1
    assert alone.stderr == crowd.stderr
    assert alone.json["digest"] == crowd.json["digest"]


@pytest.mark.parametrize("shards", [(0, 1, 2), (1, 2, 3)])
def test_shards_together_try_the_seeds_of_one_search(hangar, witness, tmp_path, shards):
    def marks(command, *options):
        log = tmp_path / "marks"
        log.unlink(missing_ok=True)
        hangar(command, *options, *witness, "log", log).expect(0)
        return Counter(log.read_text().split())

    def tried(*options):
        return marks("explore", "--seed", 100, "--runs", 20, "--jobs", 1, *options) - survey

    survey = marks("run")
    whole = tried()
    assert len(whole) == sum(whole.values()) == 20
    assert marks("run", "--seed", 100) + marks("run", "--seed", 119) <= whole
    assert sum((tried("--shard", f"{shard}/3") for shard in shards), Counter()) == whole


def test_shows_only_the_failing_run_and_exits_as_it_did(hangar, witness, world):
    found = hangar("explore", "--on", world, *witness, "fail")
    [line] = found.stdout.splitlines()
    assert found.status == {1: 5, 2: 7}[int(line.split()[1], 16) % 16]
    assert found.json["exit_status"] == found.status


def test_keep_going_lists_the_different_failures(hangar, witness):
    first = hangar("explore", *witness, "fail")
    found = hangar("explore", "--keep-going", "--runs", 100, *witness, "fail").expect(first.status)
    failures = found.json["failures"]
    assert (found.json["runs"], found.json["seed"]) == (100, first.json["seed"])
    assert sorted(failure["kind"] for failure in failures) == ["abort", "exit"]
    assert sum(failure["runs"] for failure in failures) == found.json["failed_runs"] > 2
    assert hangar(*shlex.split(failures[1]["command"])[1:]).json["kind"] == failures[1]["kind"]


def test_command_keeps_the_users_words_and_only_what_matters(hangar, program):
    path = program("explore_buffered.c")
    found = hangar("explore", "--runs=500", "A=b c", "mpirun", "-np", 2, "--jobs", 1, "--mca",
                   "btl_vader_eager_limit", "4k", path, "--runs", "it's").expect(HANG)
    assert shlex.split(found.json["command"]) == [
        "hangar", "run", "A=b c", "mpirun", "-np", "2", "--mca", "btl_vader_eager_limit", "4k",
        "--seed", str(found.json["seed"]), "--mca", "mpi_synchronous_sends", "1", str(path),
        "--runs", "it's"]


def test_parameters_that_the_user_set_stay(hangar, program):
    hangar("explore", "--runs", 200, "-np", 2, "--mca", "mpi_synchronous_sends", 0,
           program("explore_buffered.c"), env={"OMPI_MCA_btl_vader_eager_limit": "4096"}).expect(0)


def test_fatal_faults_come_on_request(hangar, program):
    found = hangar("explore", "--fatal-faults", "-np", 3, *TCP, program("explore_correct.c"),
                   "ring")
    assert found.status != 0
    assert any(f"--fault {kind}" in found.json["command"]
               for kind in ["alloc", "kill", "cut", "reset"])
    assert_repeats(hangar, found)


def test_users_own_random_faults_follow_the_seed(hangar, program):
    found = hangar("explore", "--seed", 50, "--fault", "kill:p=0.002", "-np", 2,
                   program("explore_correct.c"), "ring").expect(128 + signal.SIGKILL)
    assert_repeats(hangar, found)


def test_what_is_drawn_leaves_time_before_a_timeout(hangar, program):
    job = ["-np", 3, "-N", 1, program("explore_correct.c"), "funnel"]
    seconds = hangar("run", *job).expect(0).json["seconds"]
    hangar("explore", "--runs", 150, "--timeout", 10 * seconds, *job).expect(0)


def test_recorded_failure_replays(hangar, program, world):
    found = hangar("explore", "--on", world, "--record", "found.trace", "-np", 2,
                   program("explore_buffered.c")).expect(HANG)
    assert sorted(found.stdout.splitlines()) == ["rank 0 sends", "rank 1 sends"]
    assert hangar("replay", "found.trace").expect(HANG).json["digest"] == found.json["digest"]
    assert repeat(hangar, found).status == HANG


def test_search_on_roce(hangar, program, tmp_path):
    found = hangar("explore", "--on", "roce", "--jobs", 1, "--record", "found.trace", "-np", 2,
                   program("explore_buffered.c"), timeout=600).expect(HANG)
    assert found.json["world"] == "roce"
    assert hangar("replay", "found.trace").expect(HANG).json["digest"] == found.json["digest"]


def test_failure_after_a_changed_wildcard_is_only_possible(hangar, sleeper):
    hangar("run", "--record", "good.trace", *sleeper).expect(0)
    possible = hangar("explore", "good.trace").expect(HANG)
    assert possible.json["possible"] is True
    assert "Only possible" in possible.stderr
    assert_repeats(hangar, possible)
    confirmed = hangar("explore", "good.trace", "--program", sleeper[-1]).expect(HANG)
    assert "possible" not in confirmed.json
    assert_repeats(hangar, confirmed)


def test_failure_of_recorded_calls_alone_is_certain(hangar, program):
    hangar("run", "--record", "good", "-np", 2, program("explore_buffered.c")).expect(0)
    found = hangar("explore", "good", "--record", "found.trace").expect(HANG)
    assert "possible" not in found.json
    assert hangar("replay", "found.trace").expect(HANG).json["digest"] == found.json["digest"]


@pytest.mark.parametrize("case", ["funnel", "threads"])
def test_trace_of_a_correct_program_has_no_certain_failure(hangar, program, case):
    hangar("run", "--record", "good.trace", "-np", 3, program("explore_correct.c"), case).expect(0)
    hangar("explore", "good.trace", "--runs", count(60, 2000), "--mca", "replay_free_wildcards",
           0).expect(0)


def test_every_run_reads_a_file_on_standard_input(hangar, witness, tmp_path):
    (tmp_path / "input").write_text("42\n")
    with open(tmp_path / "input") as stdin:
        finish(hangar.start("explore", "--runs", 10, *witness, "input", stdin=stdin)).expect(0)


def test_time_limit_ends_a_run_that_never_would(hangar, witness, tmp_path):
    result = hangar("explore", "--time", 0.2, "--jobs", 1, *witness, "spin", tmp_path / "log")
    assert result.expect(0).json["runs"] == 0


def test_progress_on_a_terminal_and_ctrl_c(hangar, witness, tmp_path):
    ours, theirs = pty.openpty()
    search = hangar.start("explore", "--time", 100, "--jobs", 1, *witness, "log", tmp_path / "log",
                          stderr=theirs)
    screen = b""
    deadline = time.monotonic() + 100
    while b"a second, 0 failed" not in screen and time.monotonic() < deadline:
        screen += os.read(ours, 4096)
    search.send_signal(signal.SIGINT)
    assert finish(search).status == 128 + signal.SIGINT
    while b"goes on from here" not in screen:
        screen += os.read(ours, 4096)
    assert b"interrupted, with no failure" in screen
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize("options, message", [
    (["--runs", "0"], "--runs needs a whole number from 1"),
    (["--jobs", "many"], "--jobs needs a whole number from 1"),
    (["--time", "0"], "--time needs more than 0 seconds"),
    (["--shard", "4/3"], "--shard needs I/N"),
    (["--shard", "2"], "--shard needs I/N"),
    (["--program", "other"], "--program needs a trace"),
    (["--record", "absent/found.trace"], "cannot write absent/found.trace"),
    (["--on", "host", "--record", "/dev/null"], "needs a regular file"),
    ([], "fork is not supported in a simulation"),
])
def test_refusals(hangar, witness, options, message):
    result = hangar("explore", *options, *witness, "fork").expect(2)
    assert message in result.stderr
    assert result.json is None


def test_refusals_about_traces(hangar, witness):
    hangar("run", "--record", "good.trace", *witness, "log", "log").expect(0)
    assert "-np is not an option" in hangar("explore", "-np", 2, "good.trace").expect(2).stderr
    assert "--loose" in hangar("explore", "good.trace", "--loose").expect(2).stderr
    for name in ("absent.trace", "absent.hangar"):
        assert f"cannot read {name}" in hangar("explore", name).expect(2).stderr
