"""Folds and lays out the wait-for graph. The cause is the top row, and each row below it waits on
the one above."""
from collections import defaultdict
from dataclasses import dataclass

from .. import cli
from . import waits, words
from .waits import Thread, Waiter

BOX_WIDTH, BOX_HEIGHT, GAP, MARGIN = 196, 82, 38, 44
MOST_COLUMNS, MOST_ROWS, MOST_LETTERS = 5, 4, 27

Group = list[Thread]


@dataclass
class Box:
    x: float
    y: float
    lines: list[str]
    title: str
    role: str  # "cause", "held" or "free"
    first: Thread
    many: bool


@dataclass
class Edge:
    path: str
    in_cycle: bool


@dataclass
class Graph:
    width: int
    height: int
    boxes: list[Box]
    edges: list[Edge]


def _follow(found: dict[Thread, Waiter]) -> Group:
    """The cycle that the first thread's waits lead to; empty if they lead to none."""
    path: dict[Thread, int] = {}
    thread = min(found)
    while thread not in path and found[thread].awaits:
        path[thread] = len(path)
        thread = found[thread].awaits[0]
    return list(path)[path.get(thread, len(path)):]


def _cause(result: cli.Json, found: dict[Thread, Waiter]) -> tuple[Group, Group]:
    """The top row, and the cycle if it is one. A result names none for a self-deadlock."""
    awaited = sorted(thread for thread in found if thread[0] == result.get("awaited_rank"))
    ring = waits.cycle(result) or ([] if awaited else _follow(found))
    idle = sorted(thread for thread, waiter in found.items() if not waiter.awaits)
    return ring or awaited or idle, ring


def _layers(roots: Group, found: dict[Thread, Waiter]) -> list[Group]:
    """By distance from the roots. The last also has those that are further, or not connected."""
    held_up = defaultdict(list)
    for thread, waiter in found.items():
        for other in waiter.awaits:
            held_up[other].append(thread)
    layers, left = [roots], set(found) - set(roots)
    while left:
        nearest = {thread for other in layers[-1] for thread in held_up[other]} & left
        layers.append(sorted(nearest if nearest and len(layers) < MOST_ROWS - 1 else left))
        left -= set(layers[-1])
    return layers


def _fold_cycle(ring: Group) -> list[Group]:
    if len(ring) <= MOST_COLUMNS:
        return [[thread] for thread in ring]
    shown = MOST_COLUMNS - 2
    return [*([thread] for thread in ring[:shown]), ring[shown:-1], ring[-1:]]


def _fold(layer: Group, found: dict[Thread, Waiter]) -> list[Group]:
    """Threads at one place share a box, if there are too many for a box each."""
    if len(layer) <= MOST_COLUMNS:
        return [[thread] for thread in layer]
    alike = defaultdict(list)
    for thread in layer:
        alike[found[thread].call, found[thread].place].append(thread)
    groups = sorted(alike.values(), key=len)
    rest = [thread for group in groups[MOST_COLUMNS - 1:] for thread in group]
    return groups[:MOST_COLUMNS - 1] + ([rest] if rest else [])


def _common(texts: set[str], otherwise: str) -> str:
    return min(texts) if len(texts) == 1 else otherwise


def _box(group: Group, found: dict[Thread, Waiter], x: float, row: int) -> Box:
    members = [found[thread] for thread in group]
    threads = {thread for _, thread in group}
    who = words.ranks(rank for rank, _ in group)
    if threads != {0}:
        who += ", " + _common({f"thread {thread}" for thread in threads}, "several threads")
    lines = [who, _common({member.call for member in members}, "various calls"),
             _common({member.place for member in members}, "various places"),
             _common({member.what for member in members}, "each in a wait of its own")]
    role = "free" if not members[0].stuck else "cause" if row == 0 else "held"
    return Box(x, MARGIN + row * (BOX_HEIGHT + GAP),
               [words.shortened(line, MOST_LETTERS) for line in lines],
               "\n".join(filter(None, lines)), role, group[0], len(group) > 1)


def _path(a: Box, b: Box) -> str:
    ax, bx = a.x + BOX_WIDTH / 2, b.x + BOX_WIDTH / 2
    if a is b:
        return f"M{ax + 24},{a.y} c10,-40 -58,-40 -48,-2"
    if a.y == b.y and b.x - a.x == BOX_WIDTH + GAP:
        return f"M{a.x + BOX_WIDTH},{a.y + BOX_HEIGHT / 2} h{GAP - 2}"
    if a.y == b.y:
        return f"M{ax},{a.y} C{ax},{a.y - MARGIN} {bx},{a.y - MARGIN} {bx},{b.y - 2}"
    start, end = (a.y, b.y + BOX_HEIGHT + 2) if a.y > b.y else (a.y + BOX_HEIGHT, b.y - 2)
    bx += (ax - bx) / 8  # Arrows into one box keep apart.
    middle = (start + end) / 2
    return f"M{ax},{start} C{ax},{middle} {bx},{middle} {bx},{end}"


def _edges(groups: list[Group], boxes: list[Box], found: dict[Thread, Waiter],
           ring: Group) -> list[Edge]:
    home = {thread: index for index, group in enumerate(groups) for thread in group}
    in_cycle = {(home[a], home[b]) for a, b in zip(ring, ring[1:] + ring[:1])}
    pairs = {(home[thread], home[other]) for thread, waiter in found.items()
             for other in waiter.awaits if home[thread] != home[other] or thread == other}
    return [Edge(_path(boxes[a], boxes[b]), (a, b) in in_cycle) for a, b in sorted(pairs)]


def build(result: cli.Json) -> Graph | None:
    found = waits.waiters(result)
    if not found:
        return None
    roots, ring = _cause(result, found)
    rows = [_fold_cycle(layer) if layer == ring else _fold(layer, found)
            for layer in _layers(roots, found)]
    pitch = BOX_WIDTH + GAP
    width = max(map(len, rows)) * pitch
    boxes = [_box(group, found, (width - len(row) * pitch + GAP) / 2 + column * pitch, number)
             for number, row in enumerate(rows) for column, group in enumerate(row)]
    return Graph(width, MARGIN + len(rows) * (BOX_HEIGHT + GAP) - GAP + 10, boxes,
                 _edges(sum(rows, []), boxes, found, ring))
