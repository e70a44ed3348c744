"""The page's tables: where the time went, and what the job was."""
import shlex
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import pack, words
from .load import NEVER, Run, as_list, as_text

MOST_PLACES = 20


@dataclass
class Cost:
    name: str
    kind: int
    place: str
    count: int
    total_ns: float
    share: float
    longest_ns: int
    longest_rank: int
    unfinished: int


def costs(run: Run) -> list[Cost]:
    """By call and place, dearest first. A call that never returned is counted, but not timed."""
    calls = run.calls
    spent = np.where(calls["unfinished"], 0, calls["end_ns"] - calls["begin_ns"])
    sites, site_index = np.unique(calls["site"], return_inverse=True)
    places, place_index = np.unique([words.place(run.sites.get(site)) for site in sites],
                                    return_inverse=True)
    place = place_index[site_index]  # A compiler may make several sites of one line.
    _, group = np.unique(place * len(run.names) + calls["name"], return_inverse=True)
    totals, stuck = np.bincount(group, spent), np.bincount(group, calls["unfinished"])
    found = []
    for index in np.lexsort((-totals, stuck == 0))[:MOST_PLACES]:
        members = np.flatnonzero(group == index)
        longest = members[spent[members].argmax()]
        name = run.names[calls["name"][longest]]
        found.append(Cost(name, pack.kind_of(name), str(places[place[longest]]),
                          int(calls["count"][members].sum()), totals[index],
                          totals[index] / max(totals.sum(), 1), int(spent[longest]),
                          int(calls["rank"][longest]), int(stuck[index])))
    return found


def figures(run: Run) -> list[tuple[str, str]]:
    lost = int((run.messages["received_ns"] == NEVER).sum())
    return [("ranks", f"{run.job['ranks']:,}"), ("hosts", f"{len(set(run.job['placement'])):,}"),
            ("calls", f"{int(run.calls['count'].sum()):,}"),
            ("messages", f"{len(run.messages['bytes']):,}"),
            *([("never received", f"{lost:,}")] if lost else []),
            ("payload", words.size(int(run.messages["bytes"].sum()))),
            ("simulated time", words.duration(pack.last_event_ns(run)))]


def _word(word: Any) -> str:
    """A trace holds a word that is not UTF-8 as a list of bytes."""
    return as_text(bytes(word).decode(errors="replace") if isinstance(word, list) else word)


def commands(run: Run) -> list[str]:
    return [f"-np {program['ranks']} "
            + shlex.join(map(_word, [program["name"], *program["arguments"]]))
            for program in run.job["programs"]]


def facts(run: Run) -> list[tuple[str, str]]:
    job, hosts = run.job, run.job["hosts"]
    recorded_on = ", ".join(filter(None, [as_text(job["world"]), _word(job.get("platform"))]))
    listed = [("Job", " : ".join(commands(run))), ("Recorded on", recorded_on),
              ("Seed", str(job["seed"])), ("Digest", as_text(run.result.get("digest"))),
              ("Hosts", ", ".join(hosts[:8]) + f" and {len(hosts) - 8} more" * (len(hosts) > 8)),
              ("Faults", " ".join(map(as_text, as_list(job.get("faults"))))),
              ("Defects", " ".join(map(as_text, as_list(job.get("defects")))))]
    return [(label, value) for label, value in listed if value]
