"""--on roce and `hangar guest`. All but the last tests use the session's one guest."""
import json
import os
import random
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from harness import BIN, BUILD, TCP, Hangar, boot_guest, count, finish

ROCE = ["--on", "roce", *TCP]
OWN_GUEST = {"HANGAR_GUEST": ""}
NOBODY = 65534


def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def processes_with(marker):
    """The names of this machine's processes that have `marker` in their environment."""
    names = {}
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            if marker.encode() in (folder / "environ").read_bytes():
                names[int(folder.name)] = (folder / "comm").read_text().strip()
        except OSError:
            continue
    return names


def qemu_with(marker):
    return [pid for pid, name in processes_with(marker).items() if name.startswith("qemu")]


def rxe_is_here():
    return any(path.read_text() == "rxe\n"
               for path in Path("/sys/class/infiniband").glob("*/node_desc"))


def test_verbs_programs_run_on_rxe(hangar):
    result = hangar.guest("sh", "-ec", """
        ulimit -l; cat /sys/class/infiniband/*/node_desc
        address=$(ip -4 -o address show scope global | awk -F '[ /]+' '{ print $4; exit }')
        rping -s -a $address -p 7471 -C 3 -V &
        until rdma resource show cm_id | grep -q 'LISTEN.*:7471'; do sleep 0.1; done
        rping -c -a $address -p 7471 -C 3 -V -v""").expect(0)
    assert result.stdout.startswith("unlimited\nrxe\n")
    assert result.stdout.count("ping data: rdma-ping-") == 3


def test_a_command_inherits_what_it_would_here(hangar):
    script = 'id -u; id -G; pwd; umask; ulimit -n; echo "$ODD" ${#LONG} "$@"; echo e >&2; exit 7'
    command = ["sh", "-c", script, "sh", "two words", "", "--json"]
    env = {"ODD": "a=b\n'c", "LONG": "x" * 100000}
    here = subprocess.run(command, cwd=hangar.folder, env={**os.environ, **env}, text=True,
                          capture_output=True)
    there = hangar.guest(*command, env=env).expect(7)
    assert (there.stdout, there.stderr) == (here.stdout, "e\n")
    assert "cannot run no-such-command" in hangar.guest("no-such-command").expect(127).stderr


def test_concurrent_streams_arrive_whole_and_apart(hangar):
    folder, copies = hangar.folder, []
    for name in "abc":
        (folder / name).write_bytes(random.Random(name).randbytes(300000))
        with open(folder / name) as source, open(folder / f"{name}.copy", "w") as sink:
            copies.append(hangar.start("guest", "cat", stdin=source, stdout=sink))
    for name, copy in zip("abc", copies):
        finish(copy).expect(0)
        assert (folder / f"{name}.copy").read_bytes() == (folder / name).read_bytes()


def test_joined_streams_keep_their_order_and_unread_input_stays(hangar):
    (hangar.folder / "input").write_text("first\nsecond\n")
    script = "read word; for i in 1 2 3; do echo $word; echo $i >&2; done"
    with open(hangar.folder / "input") as source:
        process = hangar.start("guest", "sh", "-c", script, stdin=source, stderr=subprocess.STDOUT)
        assert finish(process).expect(0).stdout == "first\n1\nfirst\n2\nfirst\n3\n"
        assert source.read() == "second\n"


def test_a_stalled_reader_holds_up_nobody_else_and_a_lost_one_is_noticed(hangar):
    endless = hangar.start("guest", "yes")
    assert endless.stdout.readline() == "y\n"
    assert hangar.guest("echo", "free").expect(0).stdout == "free\n"
    endless.stdout.close()
    assert endless.wait(120) in (128 + signal.SIGPIPE, -signal.SIGPIPE)


def test_files_are_current_on_both_sides(hangar):
    tool = hangar.folder / "tool"
    for source, status in ("/usr/bin/true", 0), ("/usr/bin/false", 1):
        shutil.copy(source, tool)
        (hangar.folder / "note").write_text(str(status))
        hangar.guest("sh", "-c", "cat note >>notes; ./tool").expect(status)
    assert (hangar.folder / "notes").read_text() == "01"


def test_a_job_has_its_input_output_and_status(hangar):
    script = 'read word; echo "$OMPI_COMM_WORLD_RANK $word $MARK"; echo aside >&2; ls /dev/fd/'
    results = [finish(hangar.start("run", "--on", world, *TCP, "-np", 2, "sh", "-c", script,
                                   env={"MARK": "m"}, stdin=subprocess.PIPE), stdin="hello\n")
               for world in ("host", "roce")]
    here, there = [sorted(result.expect(0).stdout.split()) for result in results]
    assert there == here and "hello" in there
    assert results[1].stderr == "aside\naside\n"


def test_recordings_cross_between_roce_and_sim(hangar, program):
    job = ["-np", 3, program("cli_job.c"), "race", 20]
    for recorded_on, replayed_on in ("roce", "sim"), ("sim", "roce"):
        run = hangar("run", "--on", recorded_on, *TCP, "--record", "trace", *job).expect(0)
        replay = hangar("replay", "trace", "--on", replayed_on).expect(0)
        assert (run.json["world"], replay.json["world"]) == (recorded_on, replayed_on)
        assert replay.json["digest"] == run.json["digest"]


def test_the_default_transport_is_openib(hangar, program):
    job = ["--on", "roce", "-np", 2, program("hang_head_to_head.c"), 1 << 20]
    assert "btl_openib_eager_limit" in hangar("run", *job).expect(110).json["cause"]
    result = hangar("run", *job, env={"OMPI_MCA_btl": "self,tcp"}).expect(110)
    assert "btl_tcp_eager_limit" in result.json["cause"]


def test_a_hang_is_explained_and_its_files_go_anywhere(hangar, program):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        process = hangar.start("run", *ROCE, "--record", f"{folder}/trace", "--json", "/dev/stdout",
                               "-np", 2, program("cli_job.c"), "deadlock")
        result = finish(process).expect(110)
        report = json.loads(result.stdout.removeprefix("ready\n"))
        assert (report["kind"], report["world"]) == ("deadlock", "roce")
        assert "MPI_Recv at cli_job.c" in result.stderr
        assert hangar("explain", f"{folder}/trace").expect(0).json["digest"] == report["digest"]
        if not rxe_is_here():
            assert "cannot see" in hangar("replay", f"{folder}/trace", *ROCE).expect(2).stderr


def test_a_slow_job_is_not_a_hang(hangar, program):
    hangar("run", *ROCE, "-np", 2, program("hang_slow.c"), "helper", 2).expect(0)
    for pause in count([], [20]):
        launcher = "$(ps -o ppid= $PPID)"
        script = f"kill -STOP {launcher}; sleep {pause}; kill -CONT {launcher}; sleep 0.5"
        hangar("run", *ROCE, "--timeout", pause, "-np", 1, "sh", "-ec", script).expect(0)


def test_a_refused_job_leaves_its_files_untouched(hangar):
    (hangar.folder / "trace").write_text("precious")
    result = hangar("run", *ROCE, "--record", "trace", "./absent").expect(2)
    assert "absent" in result.stderr and result.json is None
    assert (hangar.folder / "trace").read_text() == "precious"
    assert "cannot write" in hangar("run", *ROCE, "--record", "no/trace", "true").expect(2).stderr


@pytest.mark.parametrize("number", count([signal.SIGINT], [signal.SIGINT, signal.SIGTERM]))
def test_a_signal_stops_the_job_and_finishes_its_trace(hangar, program, number):
    process = hangar.start("run", *ROCE, "--record", "trace", "-np", 2, program("cli_job.c"),
                           "sleep", 600)
    assert process.stdout.readline() == "ready\n"
    os.killpg(process.pid, number)
    finish(process).expect(128 + number)
    explained = hangar("explain", "trace").expect(0)
    assert explained.json["kind"] == "interrupted"
    assert [wait["rank"] for wait in explained.json["waits"]] == [0, 1]
    assert "cli_job.c" in explained.stdout  # Rank 0 may or may not have left its barrier.


def test_nothing_outlives_a_killed_hangar(hangar):
    """The rank's descendant holds a name that the whole kernel shares."""
    name = f"held-{os.getpid()}"
    hold = f"setsid perl -MSocket -e 'socket S, AF_UNIX, SOCK_STREAM, 0; " \
           f"bind S, pack_sockaddr_un \"\\0{name}\"; syswrite STDOUT, \"ready\\n\"; sleep' & wait"

    def is_held():
        return name in hangar.guest("cat", "/proc/net/unix").expect(0).stdout

    process = hangar.start("run", *ROCE, "--record", "trace", "--json", "json", "-np", 1,
                           "sh", "-c", hold)
    assert process.stdout.readline() == "ready\n" and is_held()
    process.kill()
    finish(process)
    eventually(lambda: not is_held())
    assert list(hangar.folder.iterdir()) == []


@pytest.mark.parametrize("arguments, words", [
    ([], "no command"), (["--"], "no command"), (["--kmv", "true"], "unknown option --kmv"),
    (["--cpus"], "--cpus needs a value")])
def test_bad_usage_is_refused(hangar, arguments, words):
    assert words in finish(hangar.start("guest", *arguments)).expect(2).stderr


@pytest.mark.parametrize("env, status, words", [
    ({"PATH": "/nowhere"}, 69, "install the package qemu-system-x86"),
    ({"HANGAR_GUEST_KERNEL": "absent"}, 69, "cannot read the kernel absent"),
    ({"HANGAR_GUEST_KERNEL": "/etc/passwd"}, 69, "has no modules"),
    ({"HANGAR_GUEST": "hangar-gone"}, 69, "has gone"),
    ({"HANGAR_GUEST_CPUS": "0"}, 2, "HANGAR_GUEST_CPUS needs a number")])
def test_what_a_guest_lacks_is_named(hangar, env, status, words):
    env = {**OWN_GUEST, **env}
    result = hangar("run", *ROCE, "-np", 1, "true", env=env)
    if rxe_is_here():
        result.expect(0)
        return
    assert words in result.expect(status).stderr and result.json is None
    if "PATH" in env or "HANGAR_GUEST_KERNEL" in env:
        [roce] = [w for w in hangar("info", env=env).json["worlds"] if w["name"] == "roce"]
        assert not roce["available"] and words in roce["reason"]


@pytest.fixture
def mock_kernel(tmp_path):
    """A tree whose modules are all built in, and tools that obey files: cpio waits for `go`, and
    QEMU fails to boot. Gives the environment that uses them."""
    modules = "virtio_pci virtio_console 9pnet_virtio 9p crc32_generic rdma_rxe rdma_ucm dummy " \
              "veth sch_netem"
    files = {
        "boot/vmlinuz-1.0": "\0" * 1024,
        "lib/modules/1.0/modules.builtin": "".join(f"kernel/{m}.ko\n" for m in modules.split()),
        "bin/cpio": f"#!/bin/sh\necho >>{tmp_path}/builds\n"
                    f"until [ -e {tmp_path}/go ]; do sleep 0.05; done\ncat\n",
        "bin/qemu-system-x86_64": "#!/bin/sh\necho no such luck\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    subprocess.run(["/sbin/depmod", "-b", tmp_path, "1.0"], capture_output=True)
    return {**OWN_GUEST, "PATH": f"{tmp_path}/bin:{os.environ['PATH']}",
            "XDG_CACHE_HOME": str(tmp_path / "cache"),
            "HANGAR_GUEST_KERNEL": str(tmp_path / "boot/vmlinuz-1.0")}


def test_the_image_is_built_once_whatever_befalls_its_builders(hangar, mock_kernel):
    if rxe_is_here():
        hangar.guest("true", env=mock_kernel).expect(0)
        return
    builds, cache = hangar.folder / "builds", hangar.folder / "cache/hangar"
    killed = hangar.start("guest", "true", env=mock_kernel)
    eventually(builds.exists)
    killed.kill()
    finish(killed)
    eventually(lambda: not processes_with(mock_kernel["XDG_CACHE_HOME"]))
    assert list(cache.iterdir()) == []

    builds.unlink()
    first = hangar.start("guest", "true", env=mock_kernel)
    eventually(builds.exists)
    second = hangar.start("guest", "true", env=mock_kernel)
    assert "waiting for another build" in second.stderr.readline()
    (hangar.folder / "go").touch()
    assert "building the guest's image" in finish(first).expect(69).stderr
    assert "the guest failed to boot\nhangar:   no such luck" in finish(second).expect(69).stderr
    assert builds.read_text() == "\n" and len(list(cache.iterdir())) == 1


def test_a_shared_guest_boots_only_on_demand_and_ends_with_its_command(hangar, mock_kernel):
    process = hangar.start("guest", "--share", "sh", "-c", "exit 5", env=mock_kernel)
    assert finish(process).expect(5).stderr == ""
    eventually(lambda: not processes_with(mock_kernel["XDG_CACHE_HOME"]))
    assert not (hangar.folder / "cache").exists()


def test_a_plain_user_boots_a_guest_that_ends_with_its_run():
    """CI checks that QEMU starts and is killed; the soak waits for the boot and runs a job."""
    boot_guest()
    with tempfile.TemporaryDirectory(prefix="a, b ") as name:
        home = Path(name)
        shutil.copytree(BIN, home / "bin")
        shutil.copytree(BUILD / "lib/hangar", home / "lib/hangar", symlinks=True,
                        ignore=shutil.ignore_patterns("sim"))
        home.chmod(0o777)
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hangar"
        if cache.exists():
            shutil.copytree(cache, home / "cache/hangar")
        user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}

        def start(*command):
            return Hangar(home).start(
                "run", *ROCE, "--record", "trace", "-np", 1, *command, **user,
                executable=home / "bin/hangar",
                env={**OWN_GUEST, "XDG_CACHE_HOME": f"{home}/cache", "PATH": "/usr/bin:/bin"})

        process = start("sleep", 600)
        eventually(lambda: rxe_is_here() or qemu_with(name))
        process.kill()
        finish(process)
        eventually(lambda: not processes_with(name))
        for _ in range(count(0, 1)):
            result = finish(start("sh", "-c", "id -u; ulimit -l; touch made; ibv_devinfo"), 900)
            uid = user.get("user", os.geteuid())
            assert result.expect(0).stdout.startswith(f"{uid}\nunlimited\n")
            assert "PORT_ACTIVE" in result.stdout and not processes_with(name)
            assert (home / "made").stat().st_uid == (home / "trace").stat().st_uid == uid
