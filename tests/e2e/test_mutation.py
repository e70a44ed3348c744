"""`explore` against mistakes that no detector has seen: each mutant lacks one release, unlock,
lock, wake-up, credit return or retry. All get the same program, on the transports that their file
serves."""
import json
import shutil
import subprocess

import pytest
from harness import BIN, ROOT, TCP, count
from mutating import Mutant, build
from test_openib import openib

TRANSPORTS = {
    "tcp": [TCP],
    "datagram": [["--mca", "btl", "self,vader"]],
    "openib": [openib("P,128,8:P,65536,8", "rdmacm"), openib("S,128,16:S,65536,8")],
}
EVERY_TRANSPORT = [options for settings in TRANSPORTS.values() for options in settings]
RUNS = 300  # For each transport.


def mutants(kind, *rows):
    return [Mutant(kind, source, function, tuple(lines)) for source, function, *lines in rows]


PML, OPENIB = "engine/pml/", "transports/openib/"
DATAGRAM, SENDING = "transports/datagram/datagram.c", "transports/tcp/sending.c"
LOCKING = ["lock_acquire(", "lock_release("]  # Without a lock, its unlock goes too.
MUTANTS = [
    *mutants("release",
             (PML + "match.c", "free_arrival", "pool_put("),
             (PML + "pending.c", "retry_packet", "pool_put("),
             (PML + "rdma.c", "finish_get", "retire_frag("),
             (PML + "send.c", "send_ranges", "pool_put("),
             (OPENIB + "send.c", "openib_on_done", "pool_put("),
             (OPENIB + "openib.c", "deregister_memory", "rcache_release("),
             (DATAGRAM, "release", "pool_put(")),
    *mutants("unlock",
             (PML + "pml.c", "on_room", "pml_unlock("),
             (OPENIB + "openib.c", "on_connection_event", "lock_release("),
             (SENDING, "tcp_on_sent", "lock_release("),
             ("engine/rcache/rcache.c", "rcache_release", "lock_release(")),
    *mutants("lock",
             (PML + "rdma.c", "on_transfer_complete", "lock_acquire("),
             (OPENIB + "send.c", "openib_send", *LOCKING),
             (OPENIB + "openib.c", "release", *LOCKING),
             (DATAGRAM, "deliver", *LOCKING)),
    *mutants("wake-up",
             (PML + "match.c", "add_unexpected", "pml_wake_probers("),
             (PML + "request.c", "pml_request_complete", "waiter_signal("),
             (OPENIB + "event_thread.c", "on_disconnect", "condition_broadcast(")),
    *mutants("credit return",
             (OPENIB + "flow.c", "openib_flow_resume", "return_credits("),
             (OPENIB + "flow.c", "openib_flow_on_finished", "acknowledgements_owed++"),
             (OPENIB + "flow.c", "openib_flow_on_done", "free_shared_slot("),
             (OPENIB + "receive.c", "recycle_shared", "openib_ring_refill(")),
    *mutants("retry",
             (PML + "pml.c", "on_room", "retry_pending = true"),
             (PML + "recv.c", "plan_rdma", "pml_defer_request("),
             (PML + "send.c", "pml_send_by_copy", "pml_defer_request("),
             (OPENIB + "endpoint.c", "finish_connecting", "openib_flow_resume("),
             (SENDING, "tcp_on_sent", "on_room("),
             (DATAGRAM, "datagram_announce_room", "on_room(")),
]


def first_failure(command, folder, workload, transports, runs):
    """The result of the first search that fails, or None."""
    for options in transports:
        search = subprocess.run(
            [command, "explore", "--json", folder / "search.json", "--runs", str(runs), "-np", "3",
             *map(str, options), workload], capture_output=True, text=True, timeout=900)
        assert search.returncode not in (2, 69), search.stderr
        if search.returncode != 0:
            return json.loads((folder / "search.json").read_text())
    return None


def catch(mutant, folder, workload):
    transports = TRANSPORTS.get(mutant.source.split("/")[1], EVERY_TRANSPORT)
    failure = first_failure(build(mutant, folder), folder, workload, transports, RUNS)
    shutil.rmtree(folder)
    print(mutant, f"- {failure['kind']} in run {failure['runs']}" if failure else "- survived")
    return failure is not None


def test_every_mutant_still_applies():
    assert len({mutant.text() for mutant in MUTANTS}) == len(MUTANTS) >= 20


def test_the_engine_itself_passes(tmp_path, program):
    assert first_failure(BIN / "hangar", tmp_path, program("mutation_mix.c"), EVERY_TRANSPORT,
                         count(10, RUNS)) is None


@pytest.mark.unsanitized("breaks the engine on purpose, and judges what explore finds")
def test_explore_catches_mutants(tmp_path, program):
    tried = count([MUTANTS[0], MUTANTS[18]], MUTANTS)
    survivors = [mutant for mutant in tried
                 if not catch(mutant, tmp_path / "copy", program("mutation_mix.c"))]
    assert len(survivors) <= len(tried) // 10
    manual = (ROOT / "docs" / "explore.md").read_text()
    assert all(f"`{mutant.function}`" in manual for mutant in survivors)
