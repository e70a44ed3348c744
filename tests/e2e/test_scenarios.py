"""Every folder of scenarios/, the format, and `hangar check`."""
import json
import shutil
import statistics
import subprocess
import xml.etree.ElementTree as ElementTree

import pytest
from harness import BIN, ROOT, count

SCENARIOS = ROOT / "scenarios"
FOLDERS = sorted(path.parent for path in SCENARIOS.glob("*/scenario.yaml"))
NAMES = [folder.name for folder in FOLDERS]
OLD_TRACES = sorted((ROOT / "tests" / "old_traces").glob("*.trace"))
HANG = 110
SOAK_SECONDS = 3600


def with_defects():
    return [folder.name for folder in FOLDERS
            if "\ndefects:" in (folder / "scenario.yaml").read_text()]


def verdicts(result):
    return {(row["scenario"], row["case"]): row["verdict"] for row in result.json["cases"]}


@pytest.fixture(scope="module")
def listed(tmp_path_factory):
    report = tmp_path_factory.mktemp("info") / "info.json"
    subprocess.run([BIN / "hangar", "info", "--json", report], stdout=subprocess.DEVNULL,
                   check=True, timeout=60)
    return {entry["name"]: entry for entry in json.loads(report.read_text())["scenarios"]}


# ---- The built-in scenarios. ----

def test_every_folder_is_whole(listed):
    assert sorted(listed) == NAMES
    for folder in FOLDERS:
        assert listed[folder.name]["title"] and listed[folder.name]["report"].startswith("https://")
        assert (folder / "README.md").is_file() and (folder / "recorded.trace").is_file()


@pytest.mark.parametrize("world", ["sim", "host", pytest.param(
    "roce", marks=pytest.mark.unsanitized("LeakSanitizer fails the scenario whose defect leaks"))])
def test_check_passes(hangar, listed, world):
    result = hangar("check", "--on", world, timeout=SOAK_SECONDS).expect(0)
    for name in NAMES:
        wanted = "passed" if world in ("sim", listed[name].get("world")) else "excused"
        assert verdicts(result)[name, "reported"] == verdicts(result)[name, "trace"] == wanted
        if wanted == "excused":
            assert listed[name].get("sim_only", "it is checked with --on") in result.stdout


def diagnosis(result):
    return [result.json[field] for field in ("outcome", "kind", "digest")] + [
        [[entry.get(field) for field in ("rank", "kind", "call", "line", "object")]
         for entry in result.json.get(entries, [])] for entries in ("waits", "findings")]


CROSSING = ["tcp-lock-deadlock", "ob1-rdma-frag-leak", "gpu-bcast-hang", "rdmacm-finalize-hang"]


@pytest.mark.parametrize("name", count(CROSSING[:1], CROSSING))
def test_a_trace_crosses_worlds(hangar, listed, name):
    real = listed[name]["world"]
    also = ["roce"] if name == "tcp-lock-deadlock" else []
    times = count(1, 20)
    for source, targets in [(real, ["sim"] * times + also), ("sim", [real] * times)]:
        recorded = hangar("run", name, "--on", source, "--record", "job.trace")
        assert recorded.json["outcome"] in ("hang", "finding")
        for target in targets:
            assert diagnosis(hangar("replay", "job.trace", "--on", target)) == diagnosis(recorded)


@pytest.mark.parametrize("name", with_defects())
def test_the_fix_holds_on_the_recorded_run(hangar, name):
    fixed = ["replay", name, "--fixed", "--loose"]
    assert hangar(*fixed, "--program", name).expect(0).json["kind"] == "finished"
    played = hangar(*fixed).expect(0)
    assert played.json["kind"] == "finished" or "ran out of recorded calls" in played.stderr


def searched():
    """Those whose defect is a failure, not a slowdown."""
    return [name for name in with_defects() if name != "split-write-slowdown"]


@pytest.mark.parametrize("name", count(["rdmacm-finalize-hang"], searched()))
def test_explore_needs_neither_the_seed_nor_the_faults(hangar, record_property, name):
    reported = hangar("explain", name).expect(0).json
    runs = []
    for search in range(1, count(1, 9) + 1):
        found = hangar("explore", name, "--without-faults", "--seed", search * 100000,
                       "--runs", 5000, "--record", "found.trace", timeout=SOAK_SECONDS)
        assert found.json["outcome"] in ("hang", "finding", reported["outcome"])
        hangar("replay", "found.trace", "--fixed", "--loose", "--program", name).expect(0)
        runs.append(found.json["runs"])
    record_property("median_runs", statistics.median(runs))
    print(f"{name}: median of {statistics.median(runs)} runs")


@pytest.mark.parametrize("trace", OLD_TRACES, ids=lambda path: path.stem)
def test_an_old_trace_opens_and_replays(hangar, trace):
    recorded = hangar("explain", trace).expect(0).json
    replayed = hangar("replay", trace).expect(recorded["exit_status"])
    assert replayed.json["kind"] == recorded["kind"]
    assert replayed.json["digest"] == recorded["digest"] or "protocol revision" in replayed.stderr


def test_there_are_old_traces():
    assert len(OLD_TRACES) >= 2


# ---- A user's own. ----

JOB = "program: exchange.c\ncommand: mpirun -np 2 --mca btl self,vader ./app 8000\n"


@pytest.fixture
def own(tmp_path):
    folder = tmp_path / "own"
    folder.mkdir()
    shutil.copy(SCENARIOS / "eager-limit-deadlock" / "exchange.c", folder)

    def write(text):
        (folder / "scenario.yaml").write_text(text)
        return folder

    return write


def test_the_users_options_override_the_scenarios(hangar, own):
    folder = own(JOB + "options: --machinefile hosts\nseed: 7\nexpect: {outcome: hang}\n")
    (folder / "hosts").write_text("filed slots=2\n")
    run = hangar("run", "--display-map", "own").expect(HANG)
    assert run.json["seed"] == 7 and "filed has ranks 0 1" in run.stderr
    run = hangar("run", "-np", 4, "--host", "x:4", "own", "--mca", "btl", "self,tcp", "--seed", 8,
                 "--display-map").expect(0)
    assert run.json["seed"] == 8 and "x has ranks 0 1 2 3" in run.stderr
    assert "swapped 12 bytes" in hangar("run", "own", 12).expect(0).stdout
    assert "it has reported" in hangar("run", "own", "--case", "other").expect(2).stderr
    assert sorted(path.name for path in folder.iterdir()) == [
        "exchange.c", "hosts", "scenario.yaml"]


def test_every_expectation_can_fail(hangar, own, tmp_path):
    small = "arguments: 10, expect: {outcome: ok, "
    wrong = {
        "outcome": ("expect: {outcome: ok}", "expected ok, got hang/deadlock"),
        "kind": ("expect: {outcome: hang, kind: livelock}", "expected hang/livelock"),
        "cause": ("expect: {outcome: hang, cause: <credit> & more}", "no cause has '<credit>"),
        "wait": ("expect: {outcome: hang, wait: [MPI_Send, MPI_Recv]}", "no wait has 'MPI_Recv'"),
        "finding": ("expect: {outcome: hang, finding: MPI_Send}", "no finding has"),
        "output": (small + "output: swapped 11}", "no output has"),
        "bound": (small + "numbers: {after: swapped, at_most: 9}}", "is 10, more than 9"),
        "ratio": (small + "numbers: {result: ranks, at_least: 2, times: reported}}",
                  "is 2, less than 2 times the 2 of reported"),
        "absent": (small + "numbers: {result: waits.0.bytes, at_least: 0}}", "gave no number"),
        "some": (small + "some_seeds: 2, numbers: {result: seed, at_least: 2}}", "none of 2 seeds"),
        "all": (small + "all_seeds: 3, numbers: {result: seed, at_most: 1}}", "is 2, more than 1"),
        "misspelt": ("options: --mca btl_tcp_eager_limt 9, expect: {outcome: hang}",
                     "did you mean btl_tcp_eager_limit?"),
        "idle": ("faults: 'stall:nth=99', expect: {outcome: hang}", "never struck"),
        "refused": ("options: --defect none-such", "there is no defect"),
    }
    own(JOB + "expect: {outcome: hang, numbers: {result: waits.0.bytes, at_least: 8000}}\ncases:\n"
        + f"  third-seed: {{{small}some_seeds: 9, numbers: {{result: seed, at_least: 2}}}}}}\n"
        + "  meant: {options: --mca btll x, expect: {outcome: hang, output: ignoring btll}}\n"
        + "".join(f"  {name}: {{{case}}}\n" for name, (case, _) in wrong.items()))
    result = hangar("check", "own", "-j2", "--junit", "junit.xml").expect(1)
    rows = {row["case"]: row for row in result.json["cases"]}
    assert result.json["passed"] == 3 and rows["third-seed"]["runs"] == 3
    failures = {case.get("name"): case.find("failure").get("message")
                for case in ElementTree.parse(tmp_path / "junit.xml").iter("testcase") if len(case)}
    assert sorted(failures) == sorted(wrong)
    for name, (_, reason) in wrong.items():
        assert reason in failures[name] and reason in result.stdout
    hangar("replay", rows["outcome"]["trace"]).expect(HANG)


@pytest.mark.parametrize("text, message", [
    (JOB + "expcet: {outcome: ok}", ":3: unknown key 'expcet'; did you mean expect?"),
    (JOB, ":1: a scenario needs expect"),
    (JOB + "expect: {outcome: hung}", ":3: unknown outcome 'hung'; did you mean hang?"),
    (JOB + "expect: {outcome: ok}\nseed: {sim: 1, real: x}", ":4: seed needs a whole number"),
    (JOB + "expect: {outcome: ok}\nfixed: {outcome: ok}", ":4: fixed needs defects"),
    (JOB + "expect: {outcome: ok, numbers: {after: x, at_most: 1, times: y}}", ":3: times needs"),
    (JOB + "expect: {outcome: ok}\noptions: --no-such-flag", ":4: that is from here"),
    (JOB + "expect: {outcome: ok}\noptions: --record x", ": a scenario cannot give"),
    (JOB + "defects: tcp-lock-dedlock", ":3: unknown defect 'tcp-lock-dedlock'; did you mean"),
    (JOB + "faults: [stall:rank=1,nth=2]", ":3: there is no fault 'nth=2'; in [...], quote"),
    ("program: exchange.c\ncommand: mpirun ./app 2>&1 | tee log", ":2: no shell reads command"),
    ("program: exchange.c\ncommand: srun -n 4 ./app", ":2: command needs mpirun's line"),
    ("program: absent.c", ":1: cannot read absent.c"),
    ("expect: {outcome: ok}", ":1: a scenario needs a program"),
])
def test_a_mistake_is_shown_with_its_line(hangar, own, text, message):
    own(text)
    assert "own/scenario.yaml" + message in hangar("run", "own").expect(2).stderr


def test_check_shows_the_compilers_error(hangar, own, tmp_path):
    (own(JOB + "expect: {outcome: ok}") / "exchange.c").write_text("int broken = ;\n")
    result = hangar("check", "own").expect(1)
    assert "exchange.c:1:" in result.json["cases"][0]["reason"]
    kept = "hangar-failures/own.reported.sim.txt"
    assert kept in result.stdout and "int broken" in (tmp_path / kept).read_text()


def test_a_stored_trace_is_recorded_again_and_must_replay(hangar, own):
    trace = own(JOB + "expect: {outcome: hang}\n") / "recorded.trace"
    trace.write_text("stale")
    assert verdicts(hangar("check", "own").expect(1))["own", "trace"] == "failed"
    hangar("check", "--rerecord", "own").expect(0)
    assert verdicts(hangar("check", "own").expect(0))["own", "trace"] == "passed"


def test_a_trace_becomes_a_scenario(hangar):
    hangar("run", "rdmacm-finalize-hang", "--record", "job.trace").expect(HANG)
    hangar("scenario", "job.trace", "hangs/mine").expect(0)
    assert verdicts(hangar("check", "hangs").expect(0)) == {
        ("mine", "reported"): "passed", ("mine", "fixed"): "passed"}
    hangar("run", "hangs/mine").expect(HANG)
    assert "already" in hangar("scenario", "job.trace", "hangs/mine").expect(2).stderr
