"""The short cuts of the message path change no answer, and its work grows as its messages do."""
import os
import shutil

import harness
import pytest
from harness import BUILD, ROOT, TCP, WORLDS, count
from replaying import assert_replays, record

VADER = ["--mca", "btl", "self,vader"]
OPENIB = ["--mca", "btl", "self,openib", "--host", "a,b,c,d"]


@pytest.fixture(scope="module")
def unoptimised_tree(tmp_path_factory):
    """The built product, with the library of tests/unoptimised in the place of sim's own."""
    tree = tmp_path_factory.mktemp("unoptimised")
    shutil.copytree(BUILD / "bin", tree / "bin")
    shutil.copytree(BUILD / "lib", tree / "lib", symlinks=True, copy_function=os.symlink)
    (tree / "share").symlink_to(BUILD / "share")
    library = tree / "lib" / "hangar" / "sim" / "libmpich.so.12"
    library.unlink()
    library.symlink_to(BUILD / "tests" / "unoptimised" / library.name)
    return tree


@pytest.fixture
def unoptimised(hangar, unoptimised_tree, monkeypatch):
    def run(*arguments):
        with monkeypatch.context() as patch:
            patch.setattr(harness, "BIN", unoptimised_tree / "bin")
            return hangar(*arguments)

    return run


def test_matching_is_linear(unoptimised, program):
    def steps(messages):
        job = unoptimised("run", "-np", 2, *VADER, program("path_matching.c"), messages).expect(0)
        return {way: int(taken) for way, taken in map(str.split, job.stdout.splitlines())}

    few, many = steps(10_000), steps(100_000)
    assert len(few) == 4
    for way in few:
        assert 9 * few[way] < many[way] < 11 * few[way], way


def test_a_wildcard_costs_no_more_among_many_senders(unoptimised, program):
    def steps(senders):
        job = unoptimised("run", "-np", 1 + senders, *TCP, program("path_senders.c"), 1024)
        lines = job.expect(0).stdout.splitlines()
        return {way: int(taken) for way, taken in map(str.split, lines)}

    few, many = steps(4), steps(count(128, 512))
    assert len(few) == 3
    for way in few:
        assert 0 < many[way] < 1.5 * few[way], way


@pytest.mark.parametrize("transport", [TCP, VADER, OPENIB], ids=["tcp", "vader", "openib"])
def test_optimisation_changes_no_run(hangar, unoptimised, program, transport):
    for seed in range(count(1, 20)):
        job = ["run", "--seed", seed, "-np", 4, *transport, program("replay_racy.c")]
        fast, slow = hangar(*job).expect(0), unoptimised(*job).expect(0)
        assert slow.stdout == fast.stdout
        assert slow.json["digest"] == fast.json["digest"]
        assert slow.json["seconds"] == fast.json["seconds"]


@pytest.mark.parametrize("scenario", ["eager-limit-deadlock", "tcp-lock-deadlock"])
def test_optimisation_changes_no_replay(hangar, unoptimised, scenario):
    trace = ROOT / "scenarios" / scenario / "recorded.trace"
    fast = hangar("replay", trace).expect(110)
    assert unoptimised("replay", trace).expect(110).json["digest"] == fast.json["digest"]


# On a real kernel it is chance whether a rank sees its peer's tcp connection close.
@pytest.mark.parametrize("world, transport", [("sim", TCP), ("host", VADER)], ids=["tcp", "vader"])
def test_recording_changes_no_run(hangar, world, program, transport):
    """Only an unrecorded run goes without requests, and only a replay frames every call."""
    plain = program("path_plain.c")
    job = ["-np", 2, *transport, plain, count(200, 20_000)]
    watched = hangar("run", "--on", world, *job).expect(0)
    trace, recorded = record(hangar, world, 0, *job)
    assert watched.stdout == recorded.expect(0).stdout == "passed\n"
    assert watched.json["digest"] == recorded.json["digest"]
    assert_replays(hangar, trace, recorded, count(["sim"], WORLDS), plain)
