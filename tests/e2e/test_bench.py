"""The benchmarks count what they say they count, and flatter nobody. Nothing here is timed."""
import subprocess
import sys

import pytest
from harness import BUILD, ROOT, TCP

sys.path.insert(0, str(ROOT))
from bench.process import Failure, measure  # noqa: E402
from bench.rows import ROWS  # noqa: E402


@pytest.mark.parametrize("name, ours, peer, shown, verdict", [
    ("tcp-latency", 1.004, 1, "1.01", "missed"), ("tcp-latency", 3, 3, "1.00", "met"),
    ("openib-64", 1, 1.996, "1.99", "missed"), ("openib-64", 1, 2, "2.00", "met"),
    ("tcp-bandwidth", 0.946, 1, "0.94", "missed"), ("barrier-65536", 12.05, 12, "1.01", "missed"),
])
def test_rounding_meets_no_target(name, ours, peer, shown, verdict):
    row, = (row for row in ROWS if row.name == name)
    cells = [cell.strip() for cell in row.line(ours, peer).split("|")]
    assert (cells[4], cells[6]) == (shown, verdict)


def test_the_cost_of_a_job_includes_its_simulator(program, tmp_path):
    """Unsampled memory comes with the CPU time, from the processes that were waited for."""
    cost = measure([BUILD / "bin/hangar", "run", "-np", "1", program("bench_costly.c")], tmp_path)
    assert cost.peak_bytes >= 64 << 20


def test_latency_includes_a_rare_stall(hangar, program):
    def seconds(*fault):
        job = [*fault, "-np", 2, *TCP, program(ROOT / "bench/programs/ping_pong.c"), 8, 100]
        return float(hangar("run", *job).expect(0).stdout)

    stalled = seconds("--fault", "stall:rank=1,nth=150")
    assert stalled - seconds() == pytest.approx(0.1 / 200, rel=0.05)


def test_a_missing_peer_is_named(tmp_path):
    with pytest.raises(Failure, match="cannot run .*smpirun: No such file"):
        measure([tmp_path / "smpirun"], tmp_path)


@pytest.mark.parametrize("arguments, complaint", [
    (["--repeats", "0"], "--repeats must be at least 1"), (["tcp-64"], "holds no build")])
def test_a_mistake_is_named(tmp_path, arguments, complaint):
    done = subprocess.run([sys.executable, "-m", "bench", *arguments], cwd=ROOT, text=True,
                          env={"HANGAR_BUILD": tmp_path}, capture_output=True, timeout=60)
    assert done.returncode == 2 and complaint in done.stderr
