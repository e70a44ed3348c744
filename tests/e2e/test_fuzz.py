"""Each parser under libFuzzer and the sanitizers: briefly in CI, for ten minutes in a soak."""
import fcntl
import re
import subprocess

import pytest
from fuzz_seeds import SEEDS
from harness import ROOT, count

pytestmark = pytest.mark.unsanitized("builds a tree of its own, which has the sanitizers")


@pytest.fixture(scope="module")
def fuzzer():
    with open(ROOT / "CMakePresets.json") as one_builder_at_a_time:
        fcntl.flock(one_builder_at_a_time, fcntl.LOCK_EX)
        for step in (["--preset", "fuzz"], ["--build", "--preset", "fuzz"]):
            subprocess.run(["cmake", *step], cwd=ROOT, check=True)
    return ROOT / "build-fuzz" / "tests" / "fuzz" / "hangar_fuzz"


def test_every_target_has_seeds(fuzzer):
    assert subprocess.run([fuzzer], capture_output=True, text=True).stdout.split() == list(SEEDS)


@pytest.mark.parametrize("target", SEEDS)
def test_the_fuzzer_finds_nothing(fuzzer, tmp_path, target):
    corpus = tmp_path / "corpus"
    corpus.mkdir()
    for number, seed in enumerate(SEEDS[target]):
        (corpus / str(number)).write_bytes(seed)
    length = count(["-seed=1", "-runs=5000", "-max_total_time=3"], ["-max_total_time=600"])
    done = subprocess.run([fuzzer, f"--target={target}", *length, "-timeout=60", "-close_fd_mask=3",
                           corpus, *(ROOT / "tests" / "fuzz" / "findings").glob(target)],
                          cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stderr[-5000:]
    inputs, edges, features = re.search(r"#(\d+)\s+DONE\s+(?:cov: (\d+) )?ft: (\d+)",
                                        done.stderr).groups("0")
    print(f"{target}: {inputs} inputs, {edges} edges, {features} features")
    assert int(features) > 50
