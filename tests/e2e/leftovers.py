"""Finds what a command has left behind."""
import os
import uuid
from pathlib import Path


class Marked:
    """An environment that marks every process of a job, so that survivors can be found."""

    def __init__(self, folder):
        self.temporary = folder / "tmp"
        self.temporary.mkdir()
        self.env = {"JOB_MARK": uuid.uuid4().hex, "TMPDIR": str(self.temporary)}

    def survivors(self):
        found = []
        for path in Path("/proc").glob("[0-9]*/environ"):
            try:
                if self.env["JOB_MARK"].encode() in path.read_bytes():
                    found.append(int(path.parent.name))
            except OSError:
                continue
        return found

    def expect_nothing_left(self):
        assert self.survivors() == []
        assert os.listdir(self.temporary) == []
        assert list(self.temporary.parent.glob(".*")) == []
