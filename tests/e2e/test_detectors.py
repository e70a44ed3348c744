"""Findings: what is found, what is not, and that replays find the same."""
import pytest
from harness import TCP, WORLDS, finish, line_of
from replaying import REPLAY_SEED, record

LOCKS, MESSAGES = "detect_locks.c", "detect_messages.c"
SHORTAGE = ["--mca", "btl", "self,openib", "--mca", "btl_openib_receive_queues",
            "P,65536,256,192,128", "--fault", "empty-pool:rank=0,p=0.5"]
LEAK = [*SHORTAGE, "--defect", "ob1-rdma-frag-leak"]


@pytest.fixture
def locks(program):
    return program(LOCKS, "-g")


@pytest.fixture
def messages(program):
    return program(MESSAGES, "-g")


def summary(result):
    """Each finding's kind and rank, and the line at the top of each of its stacks."""
    return [(finding["kind"], finding["rank"],
             *(stack["stack"][0]["line"] for stack in finding["stacks"]))
            for finding in result.json.get("findings", [])]


def lines(source, *markers):
    return [line_of(source, f"/* {marker} */") for marker in markers]


def assert_found_again(hangar, trace, recorded, program, worlds=WORLDS):
    for world in worlds:
        for options in [], ["--program", program]:
            replay = hangar("replay", "--on", world, "--seed", REPLAY_SEED, *options, trace)
            assert replay.expect(recorded.status).json["digest"] == recorded.json["digest"]
            assert replay.json.get("findings") == recorded.json.get("findings")


def test_misused_locks_are_findings_in_every_replay(hangar, world, locks):
    trace, run = record(hangar, world, 1, "-np", 1, locks, "faulty")
    unheld, keeps, backwards, forwards, writes, reads = lines(
        LOCKS, "UNHELD", "KEEPS", "BACKWARDS", "FORWARDS", "WRITES", "READS")
    assert summary(run.expect(111)) == [
        ("unheld-unlock", 0, unheld), ("lock-left-held", 0, keeps),
        ("lock-order", 0, backwards, forwards), ("lock-order", 0, writes, reads)]
    assert (run.json["outcome"], run.json["kind"]) == ("finding", "unheld-unlock")
    order = run.json["findings"][2]
    assert (order["thread"], order["line"]) == (2, backwards) and order["file"].endswith(LOCKS)
    assert [frame["function"] for frame in order["stacks"][1]["stack"]] == ["a_b", "run"]
    assert_found_again(hangar, trace, run, locks)
    explained = hangar("explain", "--full", trace).expect(0).stdout
    assert "in the opposite order" in " ".join(explained.split())
    assert f"{LOCKS}:{forwards}" in explained


def test_three_locks_in_a_circle(hangar, locks):
    [finding] = hangar("run", "-np", 1, locks, "circle").expect(111).json["findings"]
    assert finding["kind"] == "lock-order" and finding["text"].startswith("3 threads")


def test_orders_that_cannot_deadlock_are_no_findings(hangar, world, locks):
    trace, run = record(hangar, world, 1, "-np", 1, locks, "harmless")
    assert "findings" not in run.expect(0).json
    assert_found_again(hangar, trace, run, locks, ["sim"])


def test_collectives_that_differ_and_finish(hangar, world, messages):
    trace, run = record(hangar, world, 1, "-np", 3, *TCP, messages, "mismatches")
    root, size, reduces = lines(MESSAGES, "ROOT", "SIZE", "REDUCES")
    assert sorted(summary(run.expect(111))) == [
        ("collective-mismatch", rank, line, line)
        for rank, line in enumerate([reduces, root, size])]
    texts = {finding["rank"]: finding["text"] for finding in run.json["findings"]}
    assert "with MPI_MAX, where rank 1 calls MPI_Allreduce with MPI_SUM" in texts[0]
    assert "with root 1, where rank 0 calls MPI_Bcast with root 0" in texts[1]
    assert "of 8 bytes, where rank 0 calls MPI_Bcast of 4 bytes" in texts[2]
    assert_found_again(hangar, trace, run, messages)


def test_a_size_that_differs_is_a_finding_even_if_its_error_is_returned(hangar, world, messages):
    run = hangar("run", "--on", world, "-np", 3, messages, "truncated").expect(111)
    assert [entry[:2] for entry in summary(run)] == [("collective-mismatch", 2)]


def test_a_difference_late_in_a_long_run(hangar, messages):
    skip = hangar("run", "-np", 3, messages, "late-skip").expect(111)
    assert summary(skip)[0] == ("collective-mismatch", 2, *lines(MESSAGES, "SKIPPED"))
    assert "skips collective 301 on MPI_COMM_WORLD" in skip.json["cause"]
    forgotten = hangar("run", "-np", 3, messages, "forgotten").expect(111)
    assert [entry[:2] for entry in summary(forgotten)] == [("collective-mismatch", 1)]


def test_a_hang_outranks_its_findings(hangar, messages):
    run = hangar("run", "-np", 3, messages, "other-call").expect(110)
    assert run.json["kind"] == "deadlock"
    assert summary(run) == [("collective-mismatch", 1, *lines(MESSAGES, "ODD CALL", "USUAL CALL"))]


def test_what_is_left_at_finalize(hangar, world, messages):
    trace, run = record(hangar, world, 1, "-np", 3, *TCP, messages, "leftovers")
    finalizes, started = lines(MESSAGES, "FINALIZES", "NEVER WAITED FOR")
    assert summary(run.expect(111)) == [
        ("unreceived-message", 1, finalizes), ("unreceived-message", 2, finalizes),
        ("unfinished-request", 0, started, finalizes)]
    assert "8 bytes from rank 0, tag 7, on MPI_COMM_WORLD, nor 1 more" in run.json["cause"]
    assert_found_again(hangar, trace, run, messages)


def test_a_message_that_is_still_on_its_way_at_finalize(hangar, messages):
    run = hangar("run", "-np", 3, "--fault", "delay:rank=1,peer=0,for=10s", messages, "one-send")
    [finding] = run.expect(111).json["findings"]
    assert (finding["kind"], finding["rank"]) == ("unreceived-message", 1)
    assert "had not even arrived" in finding["text"]


def test_a_tidy_program_has_no_findings(hangar, world, messages):
    assert "findings" not in hangar("run", "--on", world, "-np", 3, messages, "tidy").expect(0).json


def test_a_leak_has_its_site_and_its_growth(hangar, messages):
    trace, run = record(hangar, "sim", 1, "-np", 3, *LEAK, messages, "large")
    [finding] = run.expect(111).json["findings"]
    assert finding["kind"] == "leak" and finding["file"].endswith("engine/pml/rdma.c")
    assert "start_rget" in [frame["function"] for frame in finding["stacks"][0]["stack"]]
    assert f"taken in {finding['function']}, at rdma.c:{finding['line']}." in run.json["cause"]
    [pool] = run.json["leaking_pools"]
    assert pool["name"] == "ob1 RDMA fragments" and pool["leaked"] > 10
    assert pool["samples"][0]["calls"] < pool["samples"][-1]["calls"]
    assert pool["samples"][0]["out"] < pool["samples"][-1]["out"] <= pool["leaked"] + 1
    assert_found_again(hangar, trace, run, messages, ["sim"])
    fixed = hangar("run", "-np", 3, "--seed", 1, *SHORTAGE, messages, "large").expect(0)
    assert "leaking_pools" not in fixed.json and fixed.json["engine_stack_bytes"] > 0


def test_a_hang_at_a_ceiling_names_the_site_that_leaks(hangar, messages):
    run = hangar("run", "-np", 3, *LEAK, "--mca", "pml_ob1_free_list_max", 8, messages, "large")
    assert "with 8 items taken in pml_rdma_frag_create (rdma.c:" in run.expect(110).json["cause"]
    assert [finding["kind"] for finding in run.json["findings"]] == ["leak"]


def test_recursion_shows_one_round_and_the_depth(hangar, world, messages):
    job = ["-np", 3, "--mca", "btl", "self,vader", "--fault", "empty-pool:rank=0,for=100ms",
           messages, "backlog"]
    trace, run = record(hangar, world, 1, "--defect", "ob1-pending-recursion", *job)
    [finding] = run.expect(111).json["findings"]
    functions = [frame["function"] for frame in finding["stacks"][0]["stack"]]
    assert finding["kind"] == "recursion" and functions.count("pml_retry_pending") == 1
    assert_found_again(hangar, trace, run, messages)
    fixed = hangar("run", "--on", world, *job).expect(0)
    assert 5 * fixed.json["engine_stack_bytes"] < run.json["engine_stack_bytes"]


def test_output_that_cannot_be_written_is_an_error(hangar, world):
    with open("/dev/full", "w") as full:
        run = finish(hangar.start("run", "--on", world, "-np", 1, "echo", "lost", stdout=full))
    assert "cannot write the job's output: No space left" in run.expect(2).stderr
