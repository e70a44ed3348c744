"""The folders use each other as the table in docs/architecture.md says."""
import re
from pathlib import Path

import pytest
from harness import ROOT

EVERYTHING = ""  # Begins every path.


def read_table():
    """Each folder, with the beginnings of the paths that it may include."""
    rows = re.findall(r"(?m)^\| `([a-z/]+/)`[^|]*\|[^|]*\|([^|]*)\|$",
                      (ROOT / "docs" / "architecture.md").read_text())
    return {folder: [EVERYTHING] if uses.strip() == "Any" else re.findall(r"`([^`]+)`", uses)
            for folder, uses in rows}


def layer_of(path, table):
    return max((folder for folder in table if path.startswith(folder)), key=len, default=None)


def is_allowed(source, header, table):
    """A folder's name does not stand for those below it that have rows of their own."""
    layer, used = layer_of(source, table), layer_of(header, table)
    return layer is not None and (used == layer or any(
        name in (EVERYTHING, used) or (name not in table and header.startswith(name))
        for name in table[layer]))


def product_sources():
    return [path for path in ROOT.rglob("*") if path.suffix in (".c", ".h", ".cpp")
            and not re.match(r"build|tests|\.", path.relative_to(ROOT).parts[0])]


def includes_of(path):
    names = re.findall(r'(?m)^#include "([^"]+)"', path.read_text())
    found = [ROOT / name if (ROOT / name).exists() else path.parent / name for name in names]
    return [str(header.resolve().relative_to(ROOT)) for header in found]


def test_no_folder_includes_what_it_may_not_use():
    table = read_table()
    uses = [(str(path.relative_to(ROOT)), header)
            for path in product_sources() for header in includes_of(path)]
    assert len(uses) > 1000
    assert [use for use in uses if not is_allowed(*use, table)] == []


@pytest.mark.parametrize("source, header", [
    ("sim/core/thread.c", "engine/mpi/mpi.h"),
    ("engine/base/lock.c", "engine/pml/request.h"),
    ("engine/pml/send.c", "transports/tcp/tcp.h"),
    ("replay/diagnosis/watcher.c", "replay/gate/gate.h"),
    ("newcomer/file.c", "engine/base/lock.h"),
])
def test_the_table_forbids(source, header):
    assert not is_allowed(source, header, read_table())


def test_detectors_and_search_are_blind_to_defects():
    for path in product_sources():
        if re.match("replay/(diagnosis|search|races)/", str(path.relative_to(ROOT))):
            assert "defect" not in {Path(header).stem for header in includes_of(path)}, path


def test_the_engine_is_the_same_source_in_both_worlds():
    for path in product_sources():
        if path.relative_to(ROOT).parts[0] in ("engine", "transports"):
            assert not re.search(r"(?mi)^#\s*(if|elif).*(sim|world(?!_H))", path.read_text()), path
