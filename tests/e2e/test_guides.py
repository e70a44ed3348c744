"""The commands that the guides show do what they say, and the manual's links lead somewhere.

Each command in a guide's `sh` blocks must exit with 0, or as a comment `# exits N` at its end says.
"""
import csv
import os
import re
import shutil
import subprocess

import pytest
from harness import BIN, ROOT, boot_guest, count, finish

GUIDES = ["reproducing", "ci", "own-verbs-code", "capacity-planning"]
# The sizes that a guide shows, and those that CI has time for.
SMALLER = count({"np=64,256,384,512,1024": "np=16,64", "-np 512": "-np 32"}, {})
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("scenarios/*/README.md")]


def commands_of(page):
    blocks = re.findall(r"(?ms)^```sh\n(.*?)^```", page.read_text())
    commands = "".join(blocks).replace("\\\n", " ")
    for shown, smaller in SMALLER.items() if page.stem == "capacity-planning" else ():
        assert shown in commands
        commands = commands.replace(shown, smaller)
    return commands.splitlines()


def check_the_planning_table(page, sweep):
    """Each size that ran has the times and the memory that the page gives it."""
    with sweep.open(newline="") as file:
        rows = {(row["np"], row["oversubscription"]): row for row in csv.DictReader(file)}
    table = re.findall(r"(?m)^\| (\d+) \| ([\d.]+) ms \| ([\d.]+) ms \|.*\| ([\d.]+) (.)iB \|$",
                       page.read_text().replace(",", ""))
    checked = [line for line in table if (line[0], "1") in rows]
    assert len(checked) == count(1, 5)
    for ranks, full, halved, pinned, prefix in checked:
        assert [float(rows[ranks, ratio]["seconds"]) * 1e3 for ratio in "12"] == pytest.approx(
            [float(full), float(halved)], rel=0.05)
        assert int(rows[ranks, "1"]["pinned_bytes"]) == pytest.approx(
            float(pinned) * {"M": 2**20, "G": 2**30}[prefix], rel=0.02)


def statuses_of(command):
    comment = re.search(r"# exits ([\d or]+)", command)
    return [int(status) for status in comment[1].split(" or ")] if comment else [0]


@pytest.mark.parametrize("guide", GUIDES)
def test_a_guide_can_be_followed(guide, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    env = {**os.environ, "PATH": f"{BIN}:{os.environ['PATH']}", "UCX_TLS": "self,sm"}
    page = ROOT / "docs" / f"{guide}.md"
    commands = commands_of(page)
    assert commands
    for command in commands:
        if re.search("--on roce|hangar guest", command):
            boot_guest()
        result = finish(subprocess.Popen(
            ["bash", "-c", command], cwd=tmp_path, env=env, stdin=subprocess.DEVNULL, text=True,
            stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True), timeout=600)
        assert result.status in statuses_of(command), f"{command}\n{result.stdout}{result.stderr}"
    if guide == "capacity-planning":
        check_the_planning_table(page, tmp_path / "fat-tree.csv")


def anchors_of(page):
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-")
            for heading in re.findall(r"(?m)^#+ (.*)", page.read_text())}


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.relative_to(ROOT)}: {path}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\]\(docs/([\w-]+\.md)\)", (ROOT / "README.md").read_text()))
    assert listed == {page.name for page in ROOT.glob("docs/*.md")}
