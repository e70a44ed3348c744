"""The limits of docs/safety.md, under caps on memory and time."""
import pytest
import tracefile
from crafting import DEADLOCK, WORLD, mpi, of_calls, run_capped
from harness import count
from refusals import refused
from tracefile import Section

pytestmark = pytest.mark.unsanitized("caps the address space, where the shadow then does not fit")

MIB = 1 << 20
READERS = count(["explain t"], ["explain t", "replay t", "explore t", "predict t", "shrink t -o o",
                                "export t --to json -o o", "report t -o o", "scenario t o"])


def with_ranks(trace, ranks):
    trace.header.update(ranks=ranks, placement=[0] * ranks)
    trace.header["programs"][0]["ranks"] = ranks
    return trace


def nested(depth):
    return b'{"x":' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}"


# What the refusal says, and the change that earns it.
EXCESSES = {
    '1048576 ranks and 4096 parameters: its header\'s "ranks"': lambda trace: trace.header.update(
        ranks=MIB + 1),
    '"parameters"': lambda trace: trace.header["parameters"].update(
        dict.fromkeys(map(str, range(4096)), "")),
    "nested more than 32 deep": lambda trace: setattr(trace, "result", nested(33)),
    "more than 16,777,216 JSON values": lambda trace: setattr(
        trace, "sites", b"[" + b"0," * 16 * MIB + b"0]"),
    "more than 128 MiB": lambda trace: trace.blocks.append(
        Section(tracefile.SITES, b"[]", claimed_bytes=128 * MIB + 1)),
    "more than 4 MiB": lambda trace: trace.blocks.append(
        Section(tracefile.BLOCK, bytes(4 * MIB + 1))),
    "does not hold compressed JSON": lambda trace: trace.blocks.append(
        Section(tracefile.SITES, b"[]" + b" " * 16 * MIB, claimed_bytes=2)),
    "platform is longer": lambda trace: trace.header.update(platform="{" + " " * 16 * MIB + "}"),
    "platform is nested": lambda trace: trace.header.update(platform="{a: " + "[" * MIB),
    "platform has a YAML anchor": lambda trace: trace.header.update(
        platform="{hosts: [&a x" + ", *a" * 100000 + "]}"),
}


@pytest.mark.parametrize("phrase", EXCESSES)
def test_past_a_limit_comes_a_quick_refusal(tmp_path, phrase):
    trace = tracefile.Trace(DEADLOCK)
    EXCESSES[phrase](trace)
    assert trace.save(tmp_path / "t").stat().st_size < 32 << 10
    for reader in READERS:
        refused(run_capped(tmp_path, *reader.split(), cpu_seconds=5), phrase)


def test_what_is_within_the_limits_is_read_in_linear_time(tmp_path):
    trace = with_ranks(tracefile.Trace(DEADLOCK), 65536)
    trace.header["parameters"].update({f"btl_tcp_{i}": "" for i in range(3500)})
    trace.result["cause"] = "word " * MIB
    trace.sites = nested(32)
    trace.save(tmp_path / "t")
    shown = run_capped(tmp_path, "explain", "t", "--full", cpu_seconds=3).expect(0).stdout
    assert shown.count("word") == MIB
    with_ranks(trace, 2).save(tmp_path / "t")
    assert run_capped(tmp_path, "replay", "t").expect(110).stderr.count("ignoring") == 3500


def test_only_the_last_interim_sites_are_unpacked(tmp_path):
    header, *_ = tracefile.Trace(DEADLOCK).sections()
    sites = Section(tracefile.INTERIM_SITES, b"[]" + b" " * 4 * MIB, flags=1)
    (tmp_path / "t").write_bytes(tracefile.seal([header] + [sites] * 5000,
                                                tracefile.UNFINISHED_MAGIC))
    assert "no ending" in run_capped(tmp_path, "explain", "t", cpu_seconds=3).expect(0).stdout


def test_a_trace_that_outgrows_memory_is_refused(tmp_path):
    trace = tracefile.Trace(DEADLOCK)
    trace.sites = b"[" + b"{}," * 2 * MIB + b"{}]"
    refused(run_capped(tmp_path, "explain", trace.save(tmp_path / "t"), megabytes=128),
            "out of memory")


def test_so_are_more_calls_than_shrink_can_hold(tmp_path):
    trace = of_calls()
    trace.blocks += [Section(tracefile.BLOCK, mpi("barrier", WORLD) * 500000)] * 1000
    refused(run_capped(tmp_path, "shrink", trace.save(tmp_path / "t"), "-o", "o", megabytes=128),
            "out of memory")


def test_a_replay_does_not_fill_the_machine_with_processes(tmp_path):
    trace = with_ranks(tracefile.Trace(DEADLOCK), 4097).save(tmp_path / "t")
    refused(run_capped(tmp_path, "replay", "--on", "host", trace), "at most 4096 processes")


@pytest.mark.parametrize("ranks", count([MIB], [65536, MIB]))
def test_a_job_that_outgrows_memory_is_refused(tmp_path, ranks):
    trace = with_ranks(tracefile.Trace(DEADLOCK), ranks).save(tmp_path / "t")
    assert "memory" in run_capped(tmp_path, "replay", trace).expect(2).stderr


def test_a_parameter_file_has_a_limit_too(hangar):
    (hangar.folder / "many").write_text("".join(f"name{i} = 1\n" for i in range(5000)))
    refused(hangar("run", "--tune", "many", "true"), "more than 4096 different parameters")
