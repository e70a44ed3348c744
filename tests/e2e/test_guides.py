"""The commands that the guides show do what they say, and the manual's links lead somewhere.

Each command in a guide's `sh` blocks must exit with 0, or as a comment `# exits N` at its end says.
"""
import os
import re
import shutil
import subprocess

import pytest
from harness import BIN, ROOT, boot_guest, finish

GUIDES = ["reproducing", "ci", "own-verbs-code", "capacity-planning"]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("scenarios/*/README.md")]


def commands_of(page):
    blocks = re.findall(r"(?ms)^```sh\n(.*?)^```", page.read_text())
    return "".join(blocks).replace("\\\n", " ").splitlines()


def statuses_of(command):
    comment = re.search(r"# exits ([\d or]+)", command)
    return [int(status) for status in comment[1].split(" or ")] if comment else [0]


@pytest.mark.parametrize("guide", GUIDES)
def test_a_guide_can_be_followed(guide, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    env = {**os.environ, "PATH": f"{BIN}:{os.environ['PATH']}", "UCX_TLS": "self,sm"}
    commands = commands_of(ROOT / "docs" / f"{guide}.md")
    assert commands
    for command in commands:
        if re.search("--on roce|hangar guest", command):
            boot_guest()
        result = finish(subprocess.Popen(
            ["bash", "-c", command], cwd=tmp_path, env=env, stdin=subprocess.DEVNULL, text=True,
            stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True), timeout=600)
        assert result.status in statuses_of(command), f"{command}\n{result.stdout}{result.stderr}"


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
