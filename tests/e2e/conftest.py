import functools
import os
import subprocess

import pytest
from harness import BIN, PROGRAMS, WORLDS, Hangar


def pytest_configure(config):
    config.pluginmanager.import_plugin("sanitizing")
    if not hasattr(config, "workerinput"):
        share_a_guest(config)


def share_a_guest(config):
    """Gives every worker the same guest, which boots when a test first needs it."""
    holder = subprocess.Popen(
        [BIN / "hangar", "guest", "--share", "sh", "-c", 'echo "$HANGAR_GUEST"; exec cat'],
        stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    os.environ["HANGAR_GUEST"] = holder.stdout.readline().strip()
    config.add_cleanup(holder.communicate)


@pytest.fixture
def hangar(tmp_path):
    return Hangar(tmp_path)


@pytest.fixture(params=WORLDS)
def world(request):
    return request.param


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    """Builds a file of tests/programs with our compiler wrapper, once, and gives its path."""

    @functools.cache
    def build(source, *flags):
        path = PROGRAMS / source
        wrapper = "hangar-mpicc" if path.suffix == ".c" else "hangar-mpicxx"
        output = tmp_path_factory.mktemp("program") / path.stem
        subprocess.run([BIN / wrapper, "-O1", "-Wall", "-Werror", "-pthread", *flags, path,
                        "-o", output], check=True)
        return output

    return build
