"""Takes a trace apart and puts it together again, with valid checksums: docs/trace-format.md."""
import ctypes
import json
import struct
from dataclasses import dataclass
from pathlib import Path

MAGIC, UNFINISHED_MAGIC = b"\x89HANGAR\n", b"\x89hangar\n"
HEADER, BLOCK, LINE_ORDER, SITES, RESULT, END, INTERIM_SITES, CUT, LATEST_CALLS = range(1, 10)
CALLS, OUTCOMES, SCHEDULE = range(3)
HEAD = struct.Struct("<2H5IQ")  # Without the chain.

xxh64 = ctypes.CDLL("libxxhash.so.0").XXH64
xxh64.argtypes, xxh64.restype = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64], ctypes.c_uint64
zstd = ctypes.CDLL("libzstd.so.1")


def through_zstd(function, data, room, *level):
    out = ctypes.create_string_buffer(room)
    function.restype = ctypes.c_ssize_t
    length = function(out, ctypes.c_size_t(room), data, ctypes.c_size_t(len(data)), *level)
    assert length >= 0
    return out.raw[:length]


@dataclass
class Section:
    kind: int
    raw: bytes = b""
    rank: int = 0
    thread: int = 0
    stream: int = 0
    flags: int = 0
    claimed_bytes: int | None = None  # In place of the true size once decompressed.

    def stored(self):
        return self.raw and through_zstd(zstd.ZSTD_compress, self.raw, 2 * len(self.raw) + 99, 1)


def read_sections(data):
    at = len(MAGIC) + 4
    while at < len(data):
        kind, flags, rank, thread, stream, stored, raw, _ = HEAD.unpack_from(data, at)
        at += HEAD.size + 8 + stored
        payload = through_zstd(zstd.ZSTD_decompress, data[at - stored:at], raw) if stored else b""
        yield Section(kind, payload, rank, thread, stream, flags)


def seal(sections, magic=MAGIC):
    version = struct.pack("<I", 1)
    parts, chain = [magic, version], xxh64(MAGIC + version, 12, 0)
    previous = stored = None
    for section in sections:
        stored = stored if section is previous else section.stored()
        previous = section
        head = HEAD.pack(section.kind, section.flags, section.rank, section.thread, section.stream,
                         len(stored), section.claimed_bytes or len(section.raw),
                         xxh64(stored, len(stored), 0))
        chain = xxh64(head, len(head), chain)
        parts += [head, struct.pack("<Q", chain), stored]
    return b"".join(parts)


class Trace:
    """`header`, `sites` and `result` are JSON values, or bytes to store as they are."""

    def __init__(self, path):
        sections = list(read_sections(Path(path).read_bytes()))
        self.header, self.sites, self.result = (
            json.loads(section.raw) for kind in (HEADER, SITES, RESULT)
            for section in sections if section.kind == kind)
        self.blocks = [section for section in sections
                       if section.kind not in (HEADER, SITES, RESULT, END)]

    def sections(self):
        header, sites, result = (
            value if isinstance(value, bytes) else json.dumps(value, separators=",:").encode()
            for value in (self.header, self.sites, self.result))
        return [Section(HEADER, header), *self.blocks, Section(SITES, sites),
                Section(RESULT, result), Section(END)]

    def save(self, path):
        path.write_bytes(seal(self.sections()))
        return path


def number(value):
    rest = value >> 7
    return bytes([value & 0x7f | 0x80]) + number(rest) if rest else bytes([value])


def call(kind, arguments=(), places=(), site=1):
    """A record of the calls stream. A place is a region, an offset and a memory kind."""
    folded = [2 * value if value >= 0 else -2 * value - 1 for value in arguments]
    return b"".join(map(number, [kind, site, len(folded), *folded, len(places),
                                 *(part for place in places for part in place), 0]))
