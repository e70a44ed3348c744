"""The data that the page's script draws from. page/data.js unpacks it."""
import base64
import re
import zlib
from collections import defaultdict

import numpy as np

from .. import cli
from . import words
from .load import NEVER, Column, Run, Series, Table

MOST_LINKS = 64

# The first that matches a call's name gives its colour.
KINDS = {
    "send": r"MPI_(I?[sbr]?send|Sendrecv.*|Start(all)?)",
    "receive": r"MPI_I?m?(recv|probe)",
    "wait": r"MPI_(Wait|Test)(all|any|some)?|MPI_Request_get_status",
    "collective": r"MPI_I?(neighbor_)?(barrier|bcast|(all)?gatherv?|scatterv?|alltoall[vw]?"
                  r"|(all)?reduce(_scatter.*)?|(ex)?scan)",
    "other MPI": r"MPI.*",
    "threads and locks": r"(pthread|sem)_.*",
    "sleep, clock": r".*",
}


def kind_of(name: str) -> int:
    return next(index for index, pattern in enumerate(KINDS.values())
                if re.fullmatch(pattern, name, re.IGNORECASE))


def _encoded(raw: bytes) -> str:
    return base64.b64encode(zlib.compress(raw)).decode()


def _column(values: Column) -> str:
    """Zigzag-coded differences, one plane of bytes after another: regular runs all but vanish."""
    steps = np.diff(values, prepend=0)
    coded = ((steps << 1) ^ (steps >> 63)).astype("<u8")
    planes = (int(coded.max(initial=0)).bit_length() + 7) // 8
    return _encoded(coded.view(np.uint8).reshape(-1, 8)[:, :planes].T.tobytes())


def _table(table: Table, order: Column) -> cli.Json:
    return {"length": len(order),
            "columns": {name: _column(values[order]) for name, values in table.items()}}


def _pool(alike: list[Series]) -> cli.Json:
    values = np.stack([series.values for series in alike])
    ranks = np.array([series.rank for series in alike])
    return {"name": alike[0].name, "limit": max(series.limit for series in alike),
            "step_ns": alike[0].step_ns, "most": values.max(axis=0).tolist(),
            "rank": ranks[values.argmax(axis=0)].tolist(),
            "mean": values.mean(axis=0, dtype=np.float64).round(2).tolist()}


def _pools(run: Run) -> list[cli.Json]:
    """One for each name, over all ranks; the nearest to its ceiling comes first."""
    named = defaultdict(list)
    for series in run.pools:
        if series.values.any():
            named[series.name].append(series)
    return sorted(map(_pool, named.values()), key=lambda pool: (
        -max(pool["most"]) / (pool["limit"] or np.inf), -max(pool["most"]), pool["name"]))


def _links(run: Run) -> list[cli.Json]:
    used = [series for series in run.links if series.values.any()]
    used.sort(key=lambda series: (-float(series.values.sum()), series.name))
    return [{"name": series.name, "rate": series.limit, "step_ns": series.step_ns,
             "use": [float(f"{value:.3g}") for value in series.values]}
            for series in used[:MOST_LINKS]]


def last_event_ns(run: Run) -> int:
    """When the last thing happened. A hung run goes on until it is shown to be hung."""
    calls = run.calls
    known = np.where(calls["unfinished"], calls["begin_ns"], calls["end_ns"])
    return int(max(known.max(initial=0), run.messages["sent_ns"].max(initial=0),
                   run.messages["received_ns"].max(initial=NEVER)))


def data(run: Run) -> cli.Json:
    calls, messages = run.calls, run.messages
    return {
        "ranks": run.job["ranks"], "hosts": run.job["hosts"], "placement": run.job["placement"],
        "end_ns": run.end_ns, "last_event_ns": last_event_ns(run),
        "names": run.names, "kinds": [kind_of(name) for name in run.names],
        "sites": {number: words.place(site) for number, site in run.sites.items()},
        "texts": _encoded("\n".join(map(cli.printable, run.texts)).encode()),
        "calls": _table(calls, np.lexsort((calls["ordinal"], calls["thread"], calls["rank"]))),
        "messages": _table(messages, np.lexsort((messages["sent_ns"], messages["source"]))),
        "pools": _pools(run), "links": _links(run),
    }
