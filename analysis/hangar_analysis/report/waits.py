"""Who waits for whom, from a result's `waits`."""
from dataclasses import dataclass, field

from .. import cli
from . import words
from .load import as_list, as_number, as_object, as_text

Thread = tuple[int, int]

_STATES = {"fence": "for the other ranks", "modex": "for a peer's address",
           "pool": "for an item of {}", "lock": "for {}", "signal": "for a signal of {}",
           "system": "in {}", "join": "for a thread to end", "polling": "polls",
           "recorded": "for its recorded turn", "trace-end": "at the end of its trace"}


@dataclass
class Waiter:
    call: str
    place: str
    what: str
    awaits: list[Thread] = field(default_factory=list)
    stuck: bool = True


def _thread_of(entry: cli.Json) -> Thread | None:
    rank = as_number(entry.get("rank"))
    return None if rank is None else (rank, as_number(entry.get("thread")) or 0)


def _operation(wait: cli.Json) -> str:
    sending = "send" in as_text(wait["direction"])
    peer = "any rank" if wait.get("any_source") else f"rank {as_text(wait.get('peer'))}"
    count = as_number(wait.get("bytes"))
    amount = "probe" if count is None else words.size(count)
    tag = f", tag {as_text(wait['tag'])}" if "tag" in wait else ""
    return f"{amount} {'to' if sending else 'from'} {peer}{tag}"


def _what(wait: cli.Json) -> str:
    if "direction" in wait:
        return _operation(wait)
    state = as_text(wait.get("state"))
    return _STATES.get(state, "{1}").format(as_text(wait.get("object")) or "an object", state)


def _awaited(rank: int, wait: cli.Json, stuck: dict[int, Thread]) -> list[Thread]:
    """A rank is stood for by one of its threads."""
    operations = [wait, *map(as_object, as_list(wait.get("operations")))]
    peers = [as_number(operation.get("peer")) for operation in operations]
    threads = [as_number(wait.get(key)) for key in ("holder", "joins")]
    return [*(stuck.get(peer, (peer, 0)) for peer in peers if peer is not None),
            *((rank, thread) for thread in threads if thread is not None)]


def cycle(result: cli.Json) -> list[Thread]:
    members = (_thread_of(as_object(member)) for member in as_list(result.get("cycle")))
    return list(dict.fromkeys(member for member in members if member is not None))


def waiters(result: cli.Json) -> dict[Thread, Waiter]:
    """Every thread that waits, and every one that is waited for."""
    entries = {thread: wait for wait in map(as_object, as_list(result.get("waits")))
               if (thread := _thread_of(wait)) is not None}
    ring = cycle(result)
    stuck = {thread[0]: thread for thread in [*sorted(entries, reverse=True), *ring]}
    late = [stuck[rank] for rank in sorted({rank for (rank, _), wait in entries.items()
                                            if wait.get("state") != "fence"})]
    found = {}
    for thread, wait in entries.items():
        awaits = late[:1] if wait.get("state") == "fence" else _awaited(thread[0], wait, stuck)
        call = as_text(wait.get("call")) or as_text(wait.get("service")) or "outside MPI"
        found[thread] = Waiter(call, words.place(wait), _what(wait), awaits)
    for thread in [*ring, *(other for waiter in found.values() for other in waiter.awaits)]:
        found.setdefault(thread, Waiter("not waiting", "", "", stuck=False))
    for thread, following in zip(ring, ring[1:] + ring[:1]):
        found[thread].awaits.append(following)
    return found
