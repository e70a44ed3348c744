"""The simulator gives rxe's answers to the differential suite, but for the listed differences."""
import re

from harness import BIN, ROOT, count
from test_verbs_differential import expect_agreement, listed_differences


def documented_differences():
    """The cases that start a row of a table in docs/verbs.md."""
    return set(re.findall(r"^\| `(\w+\.\w+)` \|", (ROOT / "docs" / "verbs.md").read_text(), re.M))


def test_sim_gives_the_expected_answers(tmp_path):
    differences = documented_differences() | set(listed_differences())
    for seed in range(count(3, 100)):
        expect_agreement(tmp_path, [BIN / "hangar", "run", "--seed", str(seed), "-np", "1"],
                         differences)
