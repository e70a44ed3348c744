"""MCA parameters: their sources, their names, and the logs that they turn on."""
import pytest
from harness import TCP
from refusals import refused

LIMIT = "btl_tcp_eager_limit"
CLEAN = f"btl = self,tcp\n{LIMIT} = 4k\nbtl_tcp_if_include = 10.0.0.0/8\n"


@pytest.fixture
def job(program):
    return program("cli_job.c")


def parameters(hangar, *arguments, env=None):
    listed = hangar("info", *arguments, env=env).expect(0).json["parameters"]
    return {entry["name"]: entry for entry in listed}


def test_each_source_gives_way_to_the_one_above(hangar, tmp_path):
    (tmp_path / ".openmpi").mkdir()
    env = {"HOME": str(tmp_path), "OPAL_SYSCONFDIR": str(tmp_path),
           "OMPI_MCA_mca_base_param_files": ""}
    flags = []

    def expect(value, source):
        entry = parameters(hangar, LIMIT, *flags, env=env)[LIMIT]
        assert entry["value"] == str(value) and entry["source"].endswith(source)

    def write(name, value, *more_flags):
        (tmp_path / name).write_text(f"{LIMIT} = 99\n{LIMIT} = {value}\n")
        flags[:0] = more_flags
        expect(value, f"{name}:2")

    expect(65536, "default")
    (tmp_path / "site.yaml").write_text(f"mca:\n  {LIMIT}: 98\n")
    flags += ["--platform", "site.yaml"]
    expect(98, "site.yaml:2")
    write("openmpi-mca-params.conf", 100)
    write(".openmpi/mca-params.conf", 101)
    write("set", 102, "-am", "set")
    write("tuned", 103, "--tune", "tuned,set")
    env[f"OMPI_MCA_{LIMIT}"] = "104"
    expect(104, f"OMPI_MCA_{LIMIT}")
    flags += ["--gmca", LIMIT, 105]
    expect(105, "--gmca")
    write("openmpi-mca-params-override.conf", 106)


def test_a_file_that_nobody_named_is_declared_and_can_be_turned_off(hangar, tmp_path):
    (tmp_path / ".openmpi").mkdir()
    (tmp_path / ".openmpi/mca-params.conf").write_text(f"{LIMIT} = 4k\n")
    env = {"HOME": str(tmp_path), "OMPI_MCA_mca_base_param_files": ""}
    [notice] = hangar("run", "true", env=env).expect(0).stderr.splitlines()
    assert f"using {LIMIT} = 4k from {tmp_path}/.openmpi/mca-params.conf:1" in notice
    assert hangar("run", "--mca", "mca_base_param_files", "none", "true", env=env).stderr == ""


def test_a_job_shows_its_values_and_their_sources(hangar, tmp_path):
    (tmp_path / "tuned").write_text('-mca btl_tcp_sndbuf 1k --mca btl "self, tcp" -x A="1 2"\n')
    result = hangar("run", "--tune", "tuned", "-x", f"OMPI_MCA_{LIMIT}=2k", "--prtemca",
                    "mpi_show_mca_params", "file,enviro", "-np", 1, "printenv", "A",
                    env={f"OMPI_MCA_{LIMIT}": "overruled"}).expect(0)
    assert result.stdout == "1 2\n"
    for line in ["btl = self,tcp (tuned:1)", "btl_tcp_sndbuf = 1024 (tuned:1)",
                 f"{LIMIT} = 2048 (-x OMPI_MCA_{LIMIT})"]:
        assert f"hangar: {line}\n" in result.stderr
    assert "(default)" not in result.stderr


@pytest.mark.parametrize("saved", [
    CLEAN.encode(),
    CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    CLEAN.replace("\n", "\r\n").encode("utf-16"),
    f"\n\tbtl\t=\tself, tcp  \n  {LIMIT}=4k # small\n\nbtl_tcp_if_include = '10.0.0.0/8'".encode(),
    f"/* {LIMIT} = 1\n*/ {CLEAN}// {LIMIT} = 2\n#{LIMIT} = 3 /*\n".encode(),
])
def test_a_parameter_file_as_people_save_it(hangar, tmp_path, saved):
    (tmp_path / "saved").write_bytes(saved)
    found = parameters(hangar, "--tune", "saved")
    values = {name: entry["value"] for name, entry in found.items() if "saved" in entry["source"]}
    assert values == {"btl": "self,tcp", LIMIT: "4096", "btl_tcp_if_include": "10.0.0.0/8"}


@pytest.mark.parametrize("line, cause", [
    ("btl self,tcp", "expected `name = value`"),
    ("= 1", "expected `name = value`"),
    (f"{LIMIT} = big", "needs an integer"),
    ("btl = self;tcp", "commas between"),
    ("-mca btl", "expected `--mca NAME VALUE`"),
    ("-mca btl 'self", "not closed"),
    ("/* btl = self\n\n", "never closed"),
])
def test_a_bad_parameter_file_gets_its_line_and_the_cause(hangar, tmp_path, line, cause):
    (tmp_path / "bad").write_text(f"pml = ob1\r\n\r\n{line}")
    refused(hangar("run", "--tune", "bad", "true"), "bad:3", cause)


@pytest.mark.parametrize("line, phrase", [
    (f"-x OMPI_MCA_{LIMIT}=big", f"not 'big' (from -x OMPI_MCA_{LIMIT})"),
    ("--pmixmca pmix_base_async_modex perhaps", "not 'perhaps' (from --pmixmca)"),
    ("--mca btl self,^tcp", "^ may only come first"),
    ("--mca pml ^ob1", "leaves no component"),
    ("--mca btl_base_verbose loud", "not 'loud'"),
    ("--mca mpi_show_mca_params some", "(mpi_show_mca_params is from --mca)"),
    ("--mca btl_sm_eager_limit 1k --mca btl_vader_eager_limit 2k", "given twice"),
    ("--tune absent", "cannot read the parameter file absent"),
])
def test_a_bad_value_is_named_with_its_source(hangar, line, phrase):
    refused(hangar("run", *line.split(), "true"), phrase)


@pytest.mark.parametrize("name, value, ending", [
    ("btl_tcp_eager_limt", "1", f"did you mean {LIMIT}?"),
    ("btl_if_include", "eth0", "did you mean btl_tcp_if_include?"),
    ("oob_tcp_if_include", "eth0", "not a parameter here"),
    ("btl_vader_fbox_size", "1k", "not a parameter here"),
    ("coll_tuned_reduce_algorithm", "1", "not a parameter here"),
    ("mtl", "^ofi", "not a parameter here"),
    ("coll", "^hcoll", "not a parameter here"),
    ("pml", "ucx", "ob1 takes its place"),
    ("btl", "self,usnic", "tcp takes its place"),
    ("btl", "self,tcp,slef", "did you mean self?"),
    ("pml", "^ucx", "there is ob1"),
])
def test_what_means_nothing_here_gets_one_notice(hangar, job, name, value, ending):
    result = hangar("run", "--host", "a:2,b", "--mca", name, value, job).expect(0)
    [notice] = result.stderr.splitlines()
    assert notice.endswith(ending)


@pytest.mark.parametrize("value, chosen, notices", [
    ("self,sm", "self,vader", 0),
    ("'smcuda, self'", "vader,self", 1),
    ("^sm", "self,tcp", 0),
    ("^uct", "self,vader,tcp", 1),
    ("^openib", "self,vader,tcp", 0),
    ("^tcp", "self,vader,openib", 0),
    ("", "self,vader,tcp", 0),
    ("pigeon", "self,vader,tcp", 1),
])
def test_a_list_of_transports_is_fitted_to_those_here(hangar, value, chosen, notices):
    result = hangar("info", "btl", "--mca", "btl", value).expect(0)
    assert result.json["parameters"][0]["value"] == chosen
    assert len(result.stderr.splitlines()) == notices


def test_a_negated_list_subtracts_from_the_platforms_default(hangar, tmp_path):
    (tmp_path / "site.yaml").write_text("mca:\n  btl: self,vader,openib\n")
    found = parameters(hangar, "--platform", "site.yaml", "--mca", "btl", "^vader")
    assert found["btl"]["value"] == "self,openib"


def test_sm_is_vader(hangar):
    found = parameters(hangar, "fifo", env={"OMPI_MCA_btl_sm_fifo_size": "512"})
    assert found["btl_vader_fifo_size"]["value"] == "512"


def test_info_lists_and_filters(hangar):
    everything = parameters(hangar)
    assert all(entry["meaning"] and entry["type"] for entry in everything.values())
    assert everything[LIMIT]["default"] == everything[LIMIT]["value"] == "65536"
    assert set(parameters(hangar, "tcp", "EAGER")) == {LIMIT, "btl_tcp_rndv_eager_limit"}
    shown = hangar("info", LIMIT, "--mca", LIMIT, "1k").expect(0).stdout
    assert f"{LIMIT} = 1024 (from --mca; default 65536)" in shown and "Worlds" not in shown
    refused(hangar("info", "btl_tcp_eager_limt"), f"did you mean {LIMIT}?")


def verbose(level):
    return [word for topic in ("btl", "bml", "pml", "coll", "pmix")
            for word in ("--mca", f"{topic}_base_verbose", level)]


def test_verbose_logs_say_what_was_chosen(hangar, job, world):
    line = ["--on", world, *TCP, "--host", "a,b", job, "race", 1]
    brief = hangar("run", *verbose(1), *line).expect(0).stderr
    for phrase in ["[a:0] btl: opened tcp", "[b:1] bml: using tcp for all messages to rank 0",
                   "[b:1] pml: a send to rank 0 over tcp is eager up to 65480 bytes",
                   "[a:0] coll: selected tuned", "[a:0] runtime: published"]:
        assert phrase in brief
    detailed = hangar("run", *verbose("max"), "--record", "trace", *line).expect(0).stderr
    for phrase in ["[b:1] btl: tcp to rank 0: connected", "entering the fence of MPI_Finalize"]:
        assert phrase in detailed and phrase not in brief
    assert "btl:" not in hangar("replay", "trace").expect(0).stderr
    assert "btl: opened tcp" in hangar("replay", "trace", *verbose(1)).expect(0).stderr


def test_verbose_logs_alter_no_digest(hangar, program):
    for seed in range(3):
        line = ["--seed", seed, "--host", "a:2,b:2", program("replay_racy.c")]
        quiet, loud = (hangar("run", *verbose(level), *line).expect(0) for level in (0, 100))
        assert quiet.stderr == "" != loud.stderr
        assert (quiet.json, quiet.stdout) == (loud.json, loud.stdout)
