"""One binary of verbs and rdmacm cases, from tests/verbs, must get the same answers everywhere."""
import json
import subprocess

from harness import BIN, BUILD, ROOT, boot_guest, count

SUITE = BUILD / "tests" / "verbs" / "verbs_differential"
DIFFERENCES = ROOT / "tests" / "verbs" / "differences.txt"


def read_report(path):
    """Maps each case in gtest's report to the text of its failures, which is empty for a pass."""
    results = {}
    for suite in json.loads(path.read_text())["testsuites"]:
        for case in suite["testsuite"]:
            assert case.get("result") != "SKIPPED"
            failures = [entry["failure"] for entry in case.get("failures", [])]
            results[f"{suite['name']}.{case['name']}"] = "\n".join(failures)
    return results


def run_suite(folder, *launcher, flags=()):
    report = folder / "cases.json"
    report.unlink(missing_ok=True)
    run = subprocess.run([*launcher, SUITE, f"--gtest_output=json:{report}", *flags], text=True,
                         stdin=subprocess.DEVNULL, capture_output=True, timeout=count(240, 600))
    assert report.exists(), f"exit {run.returncode}\n{run.stdout[-2000:]}\n{run.stderr}"
    return read_report(report)


def list_cases(folder):
    return set(run_suite(folder, flags=["--gtest_list_tests"]))


def listed_differences():
    """Maps each case in which sim departs from rxe on purpose to the reason."""
    lines = [line for line in DIFFERENCES.read_text().splitlines() if line and line[0] != "#"]
    return dict(line.split(": ", 1) for line in lines)


def expect_agreement(folder, launcher, differences=()):
    """Every case runs, and exactly those in `differences` fail."""
    cases = list_cases(folder)
    results = run_suite(folder, *launcher)
    assert set(results) == cases
    failures = {name: text for name, text in results.items() if text}
    assert set(failures) == set(differences), "\n".join(failures.values())


def test_half_of_the_cases_are_error_paths(tmp_path):
    cases = list_cases(tmp_path)
    error_paths = [name for name in cases if name.split(".")[0].endswith("Errors")]
    assert len(cases) >= 90
    assert 2 * len(error_paths) >= len(cases)
    assert set(listed_differences()) <= cases


def test_rxe_gives_the_expected_answers(tmp_path):
    boot_guest()
    expect_agreement(tmp_path, [BIN / "hangar", "guest", "--"])
