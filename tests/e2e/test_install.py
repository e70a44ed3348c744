"""An installation works on its own: moved, for an ordinary user, with the checkout gone."""
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import BIN, BUILD, ROOT, count

pytestmark = pytest.mark.unsanitized("tests the package, and builds plain trees of its own")

TOUR = """
test "$(id -u)" != 0
exits() { local status=0; "${@:2}" || status=$?; test $status = $1; }
hangar-mpicc "$PREFIX/share/doc/hangar/examples/head_to_head.c" -o app
exits 110 hangar run --on host --mca btl self,tcp -np 2 --record hang.hangar ./app
exits 110 hangar replay hang.hangar --platform ethernet-1g
hangar check eager-limit-deadlock
hangar-mpicc "$PREFIX/share/doc/hangar/examples/first_come.c" -o passes
hangar predict --platform roce-100g --sweep np=3,4 --csv sweep.csv ./passes
hangar report hang.hangar -o hang.html
test "$(wc -l <sweep.csv)" = 3 && grep -q head_to_head.c hang.html
"""


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), text=True, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, timeout=900, **options)
    assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.fixture(scope="module")
def place():
    """A folder that any user can enter, unlike pytest's."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        yield Path(name)


@pytest.fixture(scope="module")
def moved(place):
    run("cmake", "--install", BUILD, "--prefix", place / "first")
    return (place / "first").rename(place / "moved")


def as_stranger(place, prefix, script, mounts="true"):
    """Runs a script where the checkout and the build are empty folders, and there is no home."""
    folder = Path(tempfile.mkdtemp(dir=place))
    folder.chmod(0o777)
    if os.geteuid() == 0:
        isolate, demote = "--mount", "setpriv --reuid=65534 --regid=65534 --clear-groups"
    else:
        isolate, demote = "-rm", "unshare --map-user=65534 --map-group=65534"
    setting = (f'{mounts} && mount -t tmpfs none "$1" && mount -t tmpfs none "$2" && '
               f'exec {demote} bash -exc "$3"')
    return run("unshare", isolate, "sh", "-c", setting, "sh", BUILD, ROOT, script, cwd=folder,
               env={"PATH": f"{prefix}/bin:/usr/bin:/bin", "HOME": "/nonexistent", "TMPDIR": folder,
                    "PREFIX": prefix})


def from_install(place, moved):
    return as_stranger(place, moved, TOUR)


def from_package(place, moved):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", place / "package")
    [package] = (place / "package").glob("hangar_*.deb")
    assert "libsimgrid" in run("dpkg-deb", "--field", package, "Depends")
    run("dpkg-deb", "--extract", package, place / "root")
    return as_stranger(place, "/usr", TOUR,
                       f"mount -t overlay -o lowerdir={place}/root/usr:/usr none /usr")


def from_clone(place, moved):
    clone = place / "clone"
    run("git", "clone", ROOT.as_uri(), clone)
    run("cmake", "--preset", "release", "-DBUILD_TESTING=OFF", cwd=clone)
    run("cmake", "--build", "build", cwd=clone)
    run("cmake", "--install", "build", "--prefix", place / "cloned", cwd=clone)
    shutil.rmtree(clone)
    return as_stranger(place, place / "cloned", TOUR)


@pytest.mark.parametrize("route", [from_install, from_package, from_clone][:count(2, 3)])
def test_an_ordinary_user_takes_the_tour(place, moved, route):
    assert route(place, moved).count("deadlock: Ranks 0 and 1 wait in MPI_Send") >= 2


def test_nothing_that_the_build_has_is_left_behind(moved):
    def files(prefix):
        return {path.relative_to(prefix) for folder in ("bin", "lib", "include")
                for path in (prefix / folder).rglob("*") if "_test_" not in path.name}

    assert files(moved) == files(BUILD)


def test_without_a_home_nothing_is_run_from_a_folder_that_others_can_write(hangar, tmp_path):
    (tmp_path / f"hangar-{os.geteuid()}").mkdir()
    (tmp_path / f"hangar-{os.geteuid()}").chmod(0o777)
    env = {"HOME": "", "XDG_CACHE_HOME": "", "TMPDIR": str(tmp_path)}
    assert "set XDG_CACHE_HOME" in hangar("run", "eager-limit-deadlock", env=env).expect(2).stderr


def test_a_build_without_the_optional_libraries_says_what_it_left_out(tmp_path, hangar):
    (tmp_path / "pkg-config").write_text(
        '#!/bin/sh\ncase "$*" in *pmix*|*otf2*|*ompi*|*mpich*) exit 1;; esac\n'
        'exec pkg-config "$@"\n')
    (tmp_path / "pkg-config").chmod(0o755)
    said = run("cmake", "-S", ROOT, "-B", tmp_path, "-G", "Ninja", "-DBUILD_TESTING=OFF",
               "-DCMAKE_BUILD_TYPE=None", f"-DPKG_CONFIG_EXECUTABLE={tmp_path / 'pkg-config'}")
    run("ninja", "hangar", cwd=tmp_path)
    listed = run(tmp_path / "bin" / "hangar", "info")
    for feature in ("export to OTF2", "starting jobs under srun", "capturing openmpi",
                    "capturing mpich"):
        assert f"Left out: {feature}" in said and feature in listed
    assert hangar("info").json["left_out"] == []


FIND_MPI = """cmake_minimum_required(VERSION 3.20)
project(app C CXX)
find_package(MPI REQUIRED)
add_executable(app app.c)
target_link_libraries(app MPI::MPI_C)
enable_testing()
add_test(NAME two COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2 $<TARGET_FILE:app>)
"""
AUTOCONF = """AC_INIT([app], [1])
AC_PROG_CC
AC_CHECK_HEADER([mpi.h], [], [AC_MSG_ERROR([no mpi.h])])
AC_CHECK_FUNC([MPI_Ibarrier], [], [AC_MSG_ERROR([no MPI_Ibarrier])])
AC_RUN_IFELSE([AC_LANG_PROGRAM([[#include <mpi.h>]], [[MPI_Init(0, 0); return MPI_Finalize();]])],
              [], [AC_MSG_ERROR([cannot run alone])])
$CC app.c -o app
"""
# Each has its row in the guide, and a script in which {} stands for what that row says to give.
BUILD_SYSTEMS = {
    "cmake": ("CMake", "cmake . -G Ninja {} && ninja && ctest -V | grep deadlock:"),
    "autoconf": ("Autoconf", "autoconf && ./configure {}"),
    "pkg-config": ("Others", "cc app.c -o app $({})"),
}


@pytest.mark.parametrize("system", BUILD_SYSTEMS)
def test_a_build_system_finds_the_library(moved, tmp_path, hangar, system):
    shutil.copy(ROOT / "examples" / "head_to_head.c", tmp_path / "app.c")
    (tmp_path / "CMakeLists.txt").write_text(FIND_MPI)
    (tmp_path / "configure.ac").write_text(AUTOCONF)
    row, script = BUILD_SYSTEMS[system]
    [advice] = re.findall(rf"(?m)^\| {row}.* \| `(.*)` \|$", (ROOT / "docs/ci.md").read_text())
    run("sh", "-c", script.format(advice), cwd=tmp_path,
        env={"PATH": f"{moved}/bin:/usr/bin:/bin", "PKG_CONFIG_PATH": moved / "lib/pkgconfig"})
    [library] = [line.split()[2] for line in run("ldd", tmp_path / "app").splitlines()
                 if "libmpi" in line]
    assert moved in Path(library).resolve().parents
    assert hangar("run", "-np", "2", "./app").expect(110).json["kind"] == "deadlock"


def commands():
    listing = run(BIN / "hangar", "--help").split("\n\n")[2]
    return [line.split()[0] for line in listing.splitlines()]


def test_the_man_page_has_every_command_with_its_options(moved):
    page = run("man", "--warnings", "-M", moved / "share/man", "hangar-mpirun",
               env={"PATH": "/usr/bin:/bin", "MANWIDTH": "200"})
    assert not re.search("warning|See hangar|positional", page)
    assert all(f"\n   {command}\n" in page for command in commands())
    assert "--emit-c FILE\n" in page and "--report-state-on-timeout\n" in page


def test_the_shell_completes(moved):
    def offered(*words):
        script = ('source "$1"; COMP_WORDS=("${@:2}"); COMP_CWORD=$(($# - 2)); '
                  '_hangar "$2" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"')
        return run("bash", "-c", script, "bash", moved / "share/bash-completion/completions/hangar",
                   *words, env={"PATH": f"{moved}/bin:/usr/bin:/bin"}, cwd=moved).split()

    assert offered("hangar", "") == commands()
    assert offered("hangar", "run", "--hos") == ["--host", "--hostfile"]
    assert offered("hangar", "run", "--on", "") == ["sim", "host", "roce"]
    assert offered("hangar", "run", "memp") == ["memprobe"]
    assert offered("hangar", "shrink", "-o", "small", "memp") == ["memprobe"]
    assert offered("hangar", "run", "--record", "memp") == []
    assert offered("hangar", "replay", "inc") == ["include"]
    assert offered("hangar-mpirun", "--mca", "btl_tcp_eager") == ["btl_tcp_eager_limit"]
