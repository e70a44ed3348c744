"""Flags, placement, the wrappers, and what bad input gets."""
import os
import shlex
import subprocess

import pytest
from harness import BIN, PROGRAMS
from refusals import refused

PLATFORM = """<?xml version='1.0'?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <cluster id="c" prefix="n" suffix="" radical="9-11" core="2" speed="1Gf" bw="1GBps" lat="{}"/>
</platform>
"""


@pytest.fixture
def job(program):
    return program("cli_job.c")


def compile_c(folder, name, source, *flags):
    subprocess.run(["cc", "-xc", "-", "-xnone", "-o", name, "-Wl,--no-as-needed", *flags],
                   input=source, text=True, cwd=folder, check=True)
    return folder / name


@pytest.mark.parametrize("line, phrase", [
    ("run --recrod x true", "did you mean --record?"),
    ("run --zzzzzz true", "unknown option --zzzzzz"),
    ("run -np 0 true", "-np needs a number of ranks"),
    ("run -np two true", "not 'two'"),
    ("run -np", "-np must be followed by N"),
    ("run -np 2", "no program to run"),
    ("run true :", "after ':'"),
    ("run --on mars true", "not 'mars'"),
    ("run --seed -1 true", "--seed needs a whole number"),
    ("run --timeout soon true", "number of seconds"),
    ("run --host a:x true", "number of slots"),
    ("run --host a,,b true", "--host needs names"),
    ("run --mca btl self -mca btl tcp true", "given twice"),
    ("run --mca btl_tcp_eager_limit big true", "btl_tcp_eager_limit needs an integer"),
    ("run --loose true", "not an option of `hangar run`"),
    ("run --platform missing.xml true", "missing.xml: No such file"),
    ("run --on host --platform any.xml true", "cannot go with --on host"),
    ("run --record nowhere/trace echo ran", "cannot write nowhere/trace"),
    ("run --record . echo ran", "Is a directory"),
    ("run --record result.json echo ran", "both name"),
    ("run ./missing", "cannot run ./missing: No such file"),
    ("run missing-program", "not found on PATH"),
    ("run puled-cable", "did you mean the scenario pulled-cable?"),
    ("replay puled-cable", "did you mean the scenario pulled-cable?"),
    ("shrink puled-cable -o x", "did you mean the scenario pulled-cable?"),
    ("check -j0", "-j needs a whole number from 1"),
    ("run -np2x true", "-np needs a number of ranks from 1 to"),
    ("run -x1 true", "unknown option -x1"),
    ("run /", "it is a folder"),
    ("run true : echo", "one executable"),
    ("replay", "needs a trace"),
    ("replay a b", "did not expect 'b'"),
    ("replay a --loose --unforced", "exclude each other"),
    ("replay a -- 1", "need --program"),
    ("explain missing", "cannot read missing"),
    ("rpelay a", "did you mean 'replay'?"),
])
def test_bad_usage_gets_one_message(hangar, line, phrase):
    refused(hangar(*line.split()), phrase)


def test_a_world_that_is_not_here_has_its_own_status(hangar):
    no_qemu = {"PATH": "/nowhere", "HANGAR_GUEST": ""}
    refused(hangar("run", "--on", "roce", "true", env=no_qemu), "not available", status=69)


def test_sim_refuses_scripts_and_static_programs(hangar, tmp_path):
    script = tmp_path / "script"
    script.write_text("#!/bin/sh\n")
    refused(hangar("run", script), "not executable")
    script.chmod(0o755)
    refused(hangar("run", script), "is a script", "--on host")
    static = compile_c(tmp_path, "static", "int main(void) { return 0; }", "-static")
    refused(hangar("run", static), "statically linked")


def test_a_program_linked_to_open_mpi_gets_advice(hangar, tmp_path, world):
    main = "int main(void) { return 0; }"
    library = compile_c(tmp_path, "libmpi.so.40", "int a;", "-shared", "-Wl,-soname,libmpi.so.40")
    compile_c(tmp_path, "libsolver.so", "int b;", "-shared", library, "-Wl,-rpath,$ORIGIN")
    direct = compile_c(tmp_path, "direct", main, library)
    indirect = compile_c(tmp_path, "indirect", main, "-L.", "-lsolver", "-Wl,-rpath,$ORIGIN")
    advice = ["Open MPI's libmpi.so.40", "hangar-mpicc", "capture"]
    refused(hangar("run", "--on", world, direct), *advice)
    refused(hangar("run", "--on", world, indirect), "libsolver.so", *advice)


@pytest.mark.parametrize("command", ["replay", "explain"])
def test_a_damaged_trace_gets_one_message(hangar, job, tmp_path, command):
    hangar("run", "-np", 2, "--record", "good", job).expect(0)
    good = (tmp_path / "good").read_bytes()
    middle = len(good) // 2
    for phrase, damaged in [
        ("is truncated", good[:middle]),
        ("is corrupt", good[:middle] + bytes([good[middle] ^ 1]) + good[middle + 1:]),
        ("newer Hangar", good[:8] + b"\x02" + good[9:]),
        ("not a Hangar trace", b"some text, at some length"),
        ("it is empty", b""),
    ]:
        (tmp_path / "bad").write_bytes(damaged)
        refused(hangar(command, "bad"), phrase)


def test_existing_files_survive_a_refusal(hangar, tmp_path):
    (tmp_path / "trace").write_text("precious")
    refused(hangar("run", "--record", "trace", "./missing"), "cannot run")
    refused(hangar("replay", "trace", "--record", "./trace"), "would overwrite")
    assert (tmp_path / "trace").read_text() == "precious"
    assert os.listdir(tmp_path) == ["trace"]


@pytest.mark.parametrize("flag", ["-np", "--np", "-n", "--n", "-c"])
def test_spellings_of_the_rank_count(hangar, flag):
    result = hangar("run", "--oversubscribe", "--allow-run-as-root", flag, 3, "echo", "-np")
    assert result.expect(0).stdout == "-np\n" * 3
    assert result.stderr == ""


@pytest.mark.parametrize("flags, lines", [
    ("--host a,b:2", ["0/3 a 0/1", "1/3 b 0/2", "2/3 b 1/2"]),
    ("-H a:2,b -np 2", ["0/2 a 0/2", "1/2 a 1/2"]),
    ("--host=a,b -np 3", ["0/3 a 0/2", "1/3 a 1/2", "2/3 b 0/1"]),
    ("--host a,b -np 1 JOB : -np 1", ["0/2 a 0/1", "1/2 b 0/1"]),
])
def test_placement(hangar, job, world, flags, lines):
    words = [job if word == "JOB" else word for word in flags.split()]
    assert sorted(hangar("run", "--on", world, *words, job).expect(0).stdout.splitlines()) == lines


def test_each_program_of_a_job_has_its_own_arguments(hangar, world):
    result = hangar("run", "--on", world, "-np", 1, "echo", "a", ":", "-np", 2, "echo", "b")
    assert sorted(result.expect(0).stdout.split()) == ["a", "b", "b"]


def test_a_platform_places_ranks_and_sets_the_pace(hangar, job, tmp_path):
    (tmp_path / "near.xml").write_text(PLATFORM.format("1us"))
    (tmp_path / "far.xml").write_text(PLATFORM.format("50ms"))
    near = hangar("run", "--platform", "near.xml", "-np", 3, job).expect(0)
    far = hangar("run", "--platform", "far.xml", "-np", 3, job).expect(0)
    assert sorted(near.stdout.splitlines()) == ["0/3 n9 0/2", "1/3 n9 1/2", "2/3 n10 0/1"]
    assert near.json["seconds"] < 0.1 < far.json["seconds"]
    refused(hangar("run", "--platform", "near.xml", "--host", "n1", job), "no host 'n1'")
    (tmp_path / "bad.xml").write_text("<platform")
    refused(hangar("run", "--platform", "bad.xml", job), "cannot load the platform bad.xml")


def test_info_help_and_version(hangar):
    info = hangar("info").expect(0)
    assert "btl_tcp_eager_limit = 65536" in info.stdout
    assert {"sim", "host"} <= {world["name"] for world in info.json["worlds"] if world["available"]}
    assert "--program PATH" in hangar("replay", "--help").expect(0).stdout
    assert b"--program PATH" in subprocess.check_output([BIN / "hangar", "help", "replay"])
    assert "replay" in hangar("--help").expect(0).stdout
    assert hangar("--version").expect(0).stdout.startswith(f"hangar {info.json['version']}")


def test_hangar_mpirun_is_hangar_run():
    output = subprocess.check_output([BIN / "hangar-mpirun", "-np", "2", "echo", "a"], timeout=60)
    assert output == b"a\na\n"


def show(wrapper, *arguments, **env):
    return shlex.split(subprocess.check_output([BIN / wrapper, *arguments], text=True,
                                               env={**os.environ, **env}))


def test_the_wrappers_show_their_command():
    line = show("hangar-mpicc", "-show", "-g0", "a.c", HANGAR_CC="ccache clang")
    assert line[:2] == ["ccache", "clang"]
    assert line.index("-g") < line.index("-g0") < line.index("a.c") < line.index("-lmpich")
    assert "-lmpich" not in show("hangar-mpicc", "--showme", "-c", "a.c")
    assert show("hangar-mpicxx", "--showme", HANGAR_CXX="clang++")[0] == "clang++"
    assert show("hangar-mpicc", "--showme:compile")[0].endswith("include/hangar")
    assert show("hangar-mpicc", "--showme:version")[-1] == show("hangar", "--version")[1]


def test_compiling_and_linking_apart(hangar, tmp_path):
    for arguments in (["-c", PROGRAMS / "cli_job.c"], ["cli_job.o", "-o", "job"]):
        subprocess.run([BIN / "hangar-mpicc", *arguments], cwd=tmp_path, check=True)
    assert hangar("run", "-np", 1, "job").expect(0).stdout == "0/1 node0 0/1\n"
