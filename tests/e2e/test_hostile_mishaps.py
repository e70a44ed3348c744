"""Every command, when its pipes close, its disk is full, or it or its job is killed."""
import contextlib
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from capturing import LAUNCHERS, build_for_each_mpi, environment
from cluster import wait_for
from crafting import DEADLOCK, WORLD, mpi, of_calls
from harness import BIN, ROOT, count, finish
from leftovers import Marked

HANG = 110
OSU = ROOT / "tests" / "data" / "osu_bw-mlx4.txt"
# Each command's words, and its status. What it writes is named out/a and out/b.
COMMANDS = {
    "explain": ("explain t --json out/a", 0),
    "replay": ("replay t --record out/a --json out/b", HANG),
    "explore": ("explore t --runs 2 --record out/a --json out/b", HANG),
    "shrink": ("shrink t -o out/a --emit-c out/b", 0),
    "predict": ("predict t --json out/a", HANG),
    "sweep": ("predict t --sweep latency=1us,2us --csv out/a --json out/b", 0),
    "export": ("export t --to perfetto -o out/a --json out/b", 0),
    "report": ("report t -o out/a --json out/b", 0),
    "check": ("check case --junit out/a --json out/b", 0),
    "info": ("info --json out/a", 0),
    "calibrate": (f"calibrate --bandwidth {OSU} --mca btl self,openib -o out/a --json out/b", 0),
}
RUN_JOBS = [name for name in COMMANDS if name not in ("explain", "info")]


class Site(Marked):
    """A folder with a trace, a scenario of it, and earlier outputs."""

    def __init__(self, hangar, name):
        super().__init__(hangar.folder)
        self.hangar, self.out = hangar, hangar.folder / "out"
        self.words, self.status = COMMANDS[name][0].split(), COMMANDS[name][1]
        self.out.mkdir()
        for word in self.words:
            if word.startswith("out/"):
                (hangar.folder / word).write_text("earlier")
        shutil.copy(DEADLOCK, hangar.folder / "t")
        if name == "check":
            hangar("scenario", "t", "case").expect(0)

    def outputs(self):
        return {path.read_bytes() for path in self.out.glob("?")}

    def start_long_job(self):
        """Returns the command, and a simulator that it has started."""
        trace = of_calls(mpi("barrier", WORLD) * 100000, ranks=2)
        for path in [self.hangar.folder / "t", *self.hangar.folder.glob("case/*.trace")]:
            trace.save(path)
        process = self.hangar.start(*self.words, env=self.env)
        return process, wait_for(self.simulators)[0]

    def simulators(self):
        found = []
        for pid in self.survivors():
            try:
                found += [pid] if "libhangar-sim" in Path(f"/proc/{pid}/maps").read_text() else []
            except OSError:
                continue
        return found


@pytest.fixture
def site(hangar, name):
    site = Site(hangar, name)
    yield site
    for pid in site.survivors():
        os.kill(pid, signal.SIGKILL)


@pytest.mark.parametrize("name", count(["explain", "shrink", "sweep", "check"], COMMANDS))
def test_closed_pipes_lose_no_output(site):
    reader, writer = os.pipe()
    os.close(reader)
    process = site.hangar.start(*site.words, env=site.env, stdout=writer, stderr=writer)
    os.close(writer)
    assert process.wait(timeout=300) == site.status
    assert b"earlier" not in site.outputs()
    site.expect_nothing_left()


@pytest.mark.parametrize("name", count(["explain"], ["explain", "sweep", "check", "info"]))
def test_a_report_that_cannot_be_printed_is_an_error(site):
    with open("/dev/full", "w") as full:
        done = finish(site.hangar.start(*site.words, env=site.env, stdout=full)).expect(2)
    assert "No space" in done.stderr and "Traceback" not in done.stderr


def run_with_full(site, folder):
    script = (f'cp -r {folder} copy && mount -t tmpfs -o size=64k none {folder} &&'
              f' cp -r copy/. {folder} || exit; head -c 1M /dev/zero >{folder}/filler 2>/dev/null;'
              f' "$@"; status=$?; rm {folder}/filler; cp -rT {folder} left; exit $status')
    done = subprocess.run(["unshare", "-rm", "sh", "-c", script, "sh", BIN / "hangar", *site.words],
                          cwd=site.hangar.folder, env={**os.environ, **site.env}, text=True,
                          stdin=subprocess.DEVNULL, capture_output=True, timeout=300)
    assert "Traceback" not in done.stderr and site.survivors() == []
    return done, {path.name: path.read_bytes() for path in (site.hangar.folder / "left").iterdir()}


@pytest.mark.parametrize("name", count(["explore", "shrink", "sweep", "check"], COMMANDS))
def test_a_full_disk_leaves_the_earlier_outputs(site):
    done, left = run_with_full(site, "out")
    assert done.returncode == 2 and "No space" in done.stderr, done.stderr
    assert left == {path.name: b"earlier" for path in site.out.iterdir()}


@pytest.mark.parametrize("name", count(["shrink", "check"], ["shrink", "check", "sweep", "report"]))
def test_a_full_temporary_folder_is_named_or_done_without(site):
    done, left = run_with_full(site, "tmp")
    assert left == {}
    if done.returncode != site.status:
        assert done.returncode == 2 and "No space" in done.stderr, done.stdout + done.stderr
        assert site.outputs() == {b"earlier"}


@pytest.mark.parametrize("name", count(["shrink", "sweep"], RUN_JOBS))
def test_nothing_outlives_a_killed_command(site):
    process, simulator = site.start_long_job()
    with contextlib.suppress(ProcessLookupError):  # Those of calibrate are brief.
        os.kill(simulator, signal.SIGSTOP)  # So that it cannot end by itself.
    process.kill()
    process.wait()
    wait_for(lambda: site.survivors() == [])
    assert site.outputs() == {b"earlier"}


@pytest.mark.parametrize("name", count(["export"], RUN_JOBS))
def test_an_interrupted_command_clears_up(site):
    process, _ = site.start_long_job()
    process.terminate()
    _, stderr = process.communicate(timeout=60)
    assert process.returncode == 128 + signal.SIGTERM, stderr
    wait_for(lambda: site.survivors() == [])
    site.expect_nothing_left()
    assert list(site.out.glob(".*")) == []


@pytest.mark.parametrize("name", count(["export"], sorted({*RUN_JOBS} - {"shrink", "calibrate"})))
def test_a_killed_simulator_is_reported(site):
    process, simulator = site.start_long_job()
    os.kill(simulator, signal.SIGKILL)
    stdout, stderr = process.communicate(timeout=300)
    assert "Traceback" not in stderr
    assert re.search("SIGKILL|simulated ranks ended", stdout + stderr), stdout + stderr
    site.expect_nothing_left()


def test_a_scenario_that_cannot_be_written_whole_is_not_in_the_way(hangar):
    script = ('mount -t tmpfs -o size=4k none case && "$0" scenario "$1" case; echo $?;'
              ' ls -A case')
    (hangar.folder / "case").mkdir()
    done = subprocess.run(["unshare", "-rm", "sh", "-c", script, BIN / "hangar", DEADLOCK],
                          cwd=hangar.folder, capture_output=True, text=True, timeout=60)
    assert done.stdout == "2\n" and "scenario.yaml: No space" in done.stderr


@pytest.mark.parametrize("mishap", ["closed pipes", "killed launcher"])
def test_a_capture_keeps_its_trace(hangar, tmp_path_factory, mishap):
    built = build_for_each_mpi("long_run.c", tmp_path_factory.mktemp("built"))
    marked = Marked(hangar.folder)
    process = hangar.start("capture", "-o", "t", "--timeout", 5, "--", *LAUNCHERS["mpich"],
                           "-np", 2, built / "mpich", 10**12, "hang",
                           env={**environment(built, marked.temporary), **marked.env})
    process.stdout.close()
    process.stderr.close()
    if mishap == "killed launcher":
        wait_for(lambda: len(list(hangar.folder.glob("t.*/*"))) >= 2)
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()
        os.kill(int(children), signal.SIGKILL)
    assert process.wait(timeout=60) == (HANG if mishap == "closed pipes" else 137)
    wait_for(lambda: marked.survivors() == [])
    assert hangar("explain", "t").expect(0).json["ranks"] == 2
