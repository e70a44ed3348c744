"""The line with which a long simulation shows its progress."""
import os
import pty
import re
import select
import signal
import subprocess
import termios

import pytest
from harness import SLOWDOWN, TCP, finish

STATUS = rb"hangar: ([\d.]+) virtual s and (\d+) MPI calls in \d+ s"
ERASE = b"\r\x1b[K"


@pytest.fixture
def terminal():
    ends = pty.openpty()
    yield ends
    for end in ends:
        os.close(end)


def read_until(fd, screen, pattern):
    while not re.search(pattern, screen, re.DOTALL):
        assert select.select([fd], [], [], 60)[0], screen
        screen += os.read(fd, 4096)
    return screen


def test_a_terminal_shows_progress_and_loses_no_output(hangar, program, terminal, tmp_path):
    ours, theirs = terminal
    command = ["run", "-np", 2, *TCP, program("until_told.c"), tmp_path / "told"]
    piped = hangar.start(*command)
    job = hangar.start(*command, stderr=theirs)
    screen = read_until(ours, b"", (STATUS + b".*") * SLOWDOWN + STATUS)
    first, *_, second = re.findall(STATUS, screen)[:SLOWDOWN + 1]
    assert float(first[0]) < float(second[0]) and 0 < int(first[1]) < int(second[1])
    (tmp_path / "told").touch()
    assert finish(job).status == 0
    screen = read_until(ours, screen, b"told\r\n")
    assert ERASE + b"told\r\n" in screen
    assert finish(piped).stderr == "told\n"


def test_progress_is_erased_before_the_diagnosis(hangar, program, terminal, tmp_path):
    ours, theirs = terminal
    job = hangar.start("run", "-np", 2, *TCP, program("until_told.c"), tmp_path / "never",
                       stderr=theirs)
    screen = read_until(ours, b"", STATUS)
    job.send_signal(signal.SIGINT)
    assert finish(job).status == 128 + signal.SIGINT
    first_line = read_until(ours, screen, b"\n").split(b"\n")[0]
    assert b"nterrupted" in first_line.split(ERASE)[-1]
    assert not re.search(STATUS, first_line.split(ERASE)[-1])


def test_virtual_time_is_current_and_the_line_fits(hangar, program, terminal):
    """The clock stops between two of the supervisor's looks."""
    ours, theirs = terminal
    termios.tcsetwinsize(theirs, (24, 30))
    job = hangar.start("run", "-np", 1, program("progress_stops.c"), stderr=theirs,
                       stdin=subprocess.PIPE)
    screen = read_until(ours, b"", rb"(0\.\d*[1-9]\d* ).*\1.*\r")
    assert finish(job, stdin="\n").status == 0
    assert re.search(rb"hangar: 0\.0025\d\d virtual s an\r", screen)
