"""mpirun's flags: hosts, mappings, variables and timeouts."""
import re
import subprocess

import pytest
from refusals import refused

HOSTFILE = "a slots=4\nb slots=4\nc slots=2 max_slots=3\n"


@pytest.fixture
def job(program):
    return program("cli_job.c")


@pytest.fixture(autouse=True)
def hostfile(tmp_path):
    (tmp_path / "hosts").write_text(HOSTFILE)


def hosts_by_rank(hangar, job, line):
    words = [job if word == "JOB" else word for word in line.split()]
    lines = hangar("run", *words, job).expect(0).stdout.splitlines()
    found = {int(line.split("/")[0]): line.split()[1] for line in lines}
    return " ".join(found[rank] for rank in range(len(lines)))


# Each is what Open MPI 4.1's `mpirun --do-not-launch --display-map` gives.
@pytest.mark.parametrize("line, hosts", [
    ("--hostfile hosts", "a a a a b b b b c c"),
    ("-machinefile hosts --map-by node", "a b c a b c a b a b"),
    ("--hostfile hosts --host b,a", "b a"),
    ("--hostfile hosts --host b:2,a:1", "b b a"),
    ("--hostfile hosts -N 2 -np 3", "a a b"),
    ("--hostfile hosts --map-by slot:span -np 5", "a a a a b"),
    ("--hostfile hosts --map-by core:SPAN -np 5", "a a b b c"),
    ("--host a:4,b:4 --map-by slot:PE=2 -np 4", "a a a a"),
    ("--host a:1,b:3 --map-by node --oversubscribe -np 7", "a b a b a b a"),
    ("--hostfile hosts --map-by node -npernode 2", "a b c a b c a b a b"),
    ("--hostfile hosts -N 2 --map-by socket", "a a a a b b b b c c"),
    ("--hostfile hosts -N 2 --rank-by node", "a b c a b c"),
    ("--hostfile hosts -N 1 -np 1 JOB : -np 1", "a a"),
    ("--hostfile hosts --host a,b -np 6 --oversubscribe", "a a a b b b"),
    ("--host a:2,b:2 --rank-by node", "a b a b"),
    ("--host a:3,b:3 --map-by node -np 3 JOB : -np 2", "a b a a b"),
])
def test_ranks_go_where_mpirun_puts_them(hangar, job, line, hosts):
    assert hosts_by_rank(hangar, job, line) == hosts


@pytest.mark.parametrize("line, hosts", [
    ("-np 5 -N 2", "node0 node0 node1 node1 node2"),
    ("--on host -np 2 -pernode", "node0 node1"),
    ("-np 3 --map-by node", "node0 node1 node2"),
    ("-npernode 2 -np 1 JOB : -np 3", "node0 node0 node0 node1"),
    ("--map-by ppr:2:socket:PE=4 -np 3", "node0 node0 node1"),
    ("--map-by ppr:2:core --host a,b:2", "a a b b b b"),
    ("--hostfile hosts --map-by ppr:1:node", "a b c"),
    ("--hostfile hosts --host c,a -np 8", "c c c a a a a a"),
    ("--hostfile hosts --host c:* -bynode", "c c"),
    ("--default-hostfile hosts -np 5", "a a a a b"),
    ("--host me@a.example:2,b", "a.example a.example b"),
    ("/opt/ompi/bin/mpirun \u2013np 2 \u2014host a,b", "a b"),
])
def test_other_placements(hangar, job, line, hosts):
    assert hosts_by_rank(hangar, job, line) == hosts


@pytest.mark.parametrize("line, phrase", [
    ("--map-by nod", "did you mean node?"),
    ("--map-by ppr:0:node", "'0' is not a number"),
    ("--map-by ppr:2", "is not one of node,"),
    ("--map-by core:sideways", "'sideways' is not one of"),
    ("-N many", "-N ppr:many:node: 'many' is not a number"),
    ("--hostfile hosts -N 1 -np 5", "room for 3 of 5 ranks"),
    ("--hostfile hosts --host c -np 4", "max_slots"),
    ("--host a,b --map-by slot:NOOVERSUBSCRIBE -np 3", "oversubscription is forbidden"),
    ("--hostfile hosts --host d", "d, which is not in the hostfile hosts"),
    ("--hostfile absent", "cannot read the hostfile absent: No such file"),
    ("--hostfile .", "Is a directory"),
    ("--hostfile /dev/null", "names no host"),
    ("--hostfile hosts --record ./hosts", "would overwrite"),
    ("--bind-too core", "did you mean --bind-to?"),
    ("-x =1", "needs NAME or NAME=VALUE"),
])
def test_a_bad_flag_gets_one_message(hangar, tmp_path, line, phrase):
    refused(hangar("run", *line.split(), "true"), phrase)
    assert (tmp_path / "hosts").read_text() == HOSTFILE


@pytest.mark.parametrize("saved", [
    HOSTFILE.replace("\n", "\r\n").encode("utf-8-sig"),
    HOSTFILE.replace("\n", "\r").encode(),
    HOSTFILE.replace("\n", "\r\n").encode("utf-16"),
    b"\n# caf\xe9\n\ta\tslots = 4  # the head\n\n  me@b\xc2\xa0cpu=4 \nc count=2 max-slots=3",
    b"a\na\nb:4\na\na\nc max_slots=2\n",
])
def test_a_hostfile_as_people_save_it(hangar, job, tmp_path, saved):
    (tmp_path / "saved").write_bytes(saved)
    assert hosts_by_rank(hangar, job, "--hostfile saved") == "a a a a b b b b c c"


@pytest.mark.parametrize("line, cause", [
    (b"b slots=four", "number of slots, not 'four'"),
    (b"b slots=", "number of slots, not ''"),
    (b"b slot=4", "not 'slot'"),
    (b"b 4", "expected slots=N"),
    (b"slots=4", "begins with a host's name"),
    (b"b,c", "not 'b,c'"),
    (b"b slots=4 max_slots=2", "more than its max_slots"),
    ("b".encode("utf-16-le"), "NUL byte"),
])
def test_a_bad_hostfile_gets_its_line_and_the_cause(hangar, tmp_path, line, cause):
    (tmp_path / "bad").write_bytes(b"a\r\n\r\n" + line)
    refused(hangar("run", "--hostfile", "bad", "true"), "bad:3", cause)


def test_a_guess_at_the_slots_is_declared(hangar, tmp_path):
    (tmp_path / "bare").write_text("a\nb\n")
    [notice] = hangar("run", "--hostfile", "bare", "-np", 2, "true").expect(0).stderr.splitlines()
    assert "without slots=N" in notice
    assert hangar("run", "--hostfile", "bare", "-N", 2, "true").expect(0).stderr == ""


def test_an_overruled_mapping_is_declared(hangar):
    result = hangar("run", "-np", 4, "-N", 2, "--map-by", "core", "true").expect(0)
    assert "ignoring -N, because --map-by overrules it" in result.stderr


def test_display_map(hangar):
    result = hangar("run", "--host", "a:2,b", "--map-by", "node", "--display-map", "true")
    assert result.expect(0).stderr == "hangar: a has ranks 0 2\nhangar: b has ranks 1\n"


def test_an_appfile_is_programs_with_colons_between(hangar, tmp_path):
    (tmp_path / "app").write_text("# two parts\n-np 1 echo 'a  b'\n\n-np 2 echo c # the rest\n")
    result = hangar("run", "--app", "app").expect(0)
    assert sorted(result.stdout.splitlines()) == ["a  b", "c", "c"]
    refused(hangar("run", "--app", "app", "true"), "belong in app")


def test_every_flag_of_open_mpis_mpirun_is_accepted(hangar):
    text = subprocess.run(["mpirun.openmpi", "--allow-run-as-root", "--help", "all"], text=True,
                          capture_output=True, timeout=60).stdout
    rows = re.findall(r"^(?:   )?(-[-\w|]+)((?: <arg\d>)*)", text, re.MULTILINE)
    values = {"host": "a", "hostfile": "hosts", "machinefile": "hosts", "default-hostfile": "hosts",
              "map-by": "core", "rank-by": "core", "ppr": "1:node", "am": "/dev/null",
              "tune": "/dev/null", "mca": "pml ob1", "gmca": "pml ob1", "x": "A=1", "timeout": "60"}
    words = []
    for names, arguments in rows:
        longest = names.split("|")[-1].lstrip("-")
        for name in names.split("|") if longest not in ("help", "version", "app") else []:
            words += [name, *(values.get(longest, "1").split() if arguments else [])]
    assert len(rows) > 80
    result = hangar("run", *words, "echo", "ran").expect(0)
    assert result.stdout == "[1,0]<stdout>:ran\n"
    [notice] = [line for line in result.stderr.splitlines() if "real launcher" in line]
    assert "--bind-to 1, " in notice


def test_x_sets_variables(hangar, world):
    result = hangar("run", "--on", world, "$", "time", "env", "C=3", "mpirun",
                    "-x", "A=1 =2", "-x", "B",
                    "-x", "ABSENT", "-np", 2, "printenv", "A", "B", "C", env={"B": "2"}).expect(0)
    assert sorted(result.stdout.splitlines()) == ["1 =2", "1 =2", "2", "2", "3", "3"]
    [notice] = result.stderr.splitlines()
    assert "-x ABSENT, which is not set" in notice


def test_x_is_for_one_program(hangar, world):
    line = "B=3 mpirun -np 1 -x A=1 -x B=1 SHOW : -np 1 -x A=2 SHOW : -np 1 SHOW"
    result = hangar("run", "--on", world, "--tag-output",
                    *line.replace("SHOW", "printenv A B").split(), env={"A": "0"}).expect(0)
    assert result.stderr == "" and sorted(result.stdout.splitlines()) == [
        f"[1,{rank}]<stdout>:{value}" for rank, pair in enumerate(["11", "23", "03"])
        for value in pair]


def test_two_values_for_one_parameter_are_declared(hangar):
    line = "-np 1 -x OMPI_MCA_btl=self true : -np 1 -x OMPI_MCA_btl=tcp true"
    assert "btl=tcp replaces OMPI_MCA_btl=self" in hangar("run", *line.split()).expect(0).stderr


def test_the_timeout_comes_from_the_environment_unless_given(hangar, job):
    line = ["-np", 2, job, "sleep", 100]
    assert 5 <= hangar("run", *line, env={"MPIEXEC_TIMEOUT": "5"}).expect(110).json["seconds"] < 6
    hangar("run", "--timeout", 0, *line, env={"MPIEXEC_TIMEOUT": "5"}).expect(0)
    refused(hangar("run", *line, env={"MPIEXEC_TIMEOUT": "soon"}), "MPIEXEC_TIMEOUT", "'soon'")


def test_states_and_stacks_of_a_hung_job(hangar, job, world):
    flags = ["--on", world, "--host", "a,b", "--report-state-on-timeout", "--get-stack-traces"]
    slow = hangar("run", *flags, "--timeout", 2, job, "sleep", 1000).expect(110).stderr
    assert "rank 0 on a: running, in MPI_Recv\n  rank 1 on b: running, in sleep\n" in slow
    stuck = hangar("run", *flags, job, "deadlock").expect(110).stderr
    assert "rank 1 on b: running, in MPI_Recv" in stuck
    assert "Whole stacks" in slow and "Whole stacks" in stuck
    assert hangar("run", *flags, job).expect(0).stderr == ""
