/* Looking for a message without receiving it. */

#include "engine/base/memory.h"
#include "engine/pml/internal.h"

struct prober {
    struct waiter waiter;
    struct list node;
    struct pml_comm *comm;
    int32_t source, tag;
};

/* The thread's latest probes that found nothing. Each will find nothing again, and need not take
 * the lock to learn that, until its communicator admits another message. */
struct fruitless_probes {
    struct {
        uint64_t admissions;
        int32_t source, tag;
    } probes[4];
    unsigned next;
};

static _Thread_local struct fruitless_probes fruitless __attribute__((tls_model("initial-exec")));

static bool is_still_fruitless(const struct pml_comm *comm, int32_t source, int32_t tag)
{
    uint64_t admissions = comm->admissions;
    for (size_t i = 0; i < ARRAY_LENGTH(fruitless.probes); i++) {
        if (fruitless.probes[i].admissions == admissions && fruitless.probes[i].source == source &&
            fruitless.probes[i].tag == tag) {
            return true;
        }
    }
    return false;
}

static void note_fruitless(const struct pml_comm *comm, int32_t source, int32_t tag)
{
    size_t slot = fruitless.next++ % ARRAY_LENGTH(fruitless.probes);
    fruitless.probes[slot].admissions = comm->admissions;
    fruitless.probes[slot].source = source;
    fruitless.probes[slot].tag = tag;
}

static bool look(struct pml_comm *comm, int32_t source, int32_t tag, struct pml_status *status,
                 struct pml_arrival **taken)
{
    struct pml_arrival *arrival = pml_match_find(comm, source, tag);
    if (arrival != NULL) {
        size_t bytes = pml_header_message_bytes(&arrival->header, arrival->payload_bytes);
        *status = (struct pml_status){arrival->header.match.source, arrival->header.match.tag,
                                      bytes, bytes, HANGAR_OK};
    }
    if (arrival != NULL && taken != NULL) {
        pml_match_take(comm, arrival, source == PML_ANY);
        *taken = arrival;
    }
    return arrival != NULL;
}

void pml_wake_probers(struct pml_comm *comm)
{
    list_for_each (node, &comm->probers) {
        struct prober *prober = container_of(node, struct prober, node);
        if (pml_match_find(comm, prober->source, prober->tag) != NULL) {
            list_remove(node);
            waiter_signal(&prober->waiter);
        }
    }
}

static void describe_prober(struct waiter *waiter, struct wait *wait)
{
    const struct prober *prober = container_of(waiter, struct prober, waiter);
    pml_describe_probe(prober->comm, prober->source, prober->tag, wait);
}

static void await_message(struct pml_comm *comm, int32_t source, int32_t tag,
                          struct pml_status *status, struct pml_arrival **taken)
{
    struct pml *pml = comm->pml;
    lock_acquire(&pml->lock);
    while (!look(comm, source, tag, status, taken)) {
        struct prober prober = {.comm = comm, .source = source, .tag = tag};
        waiter_init(&prober.waiter, describe_prober);
        list_push_back(&comm->probers, &prober.node);
        pml_unlock(pml);
        inbox_wait(pml->context->inbox, &prober.waiter);
        lock_acquire(&pml->lock);
    }
    pml_unlock(pml);
}

static void await_dictated(struct pml_comm *comm, const struct gate_outcome *outcome,
                           struct pml_status *status, struct pml_arrival **taken)
{
    if (outcome->source < 0 || outcome->source >= comm->size) {
        gate_fail(FAILURE_BAD_TRACE, 2, "a probe's outcome names a rank that does not exist");
    }
    await_message(comm, outcome->source, outcome->tag, status, taken);
}

static void record_found(const struct pml_status *status)
{
    gate_outcome(
        &(struct gate_outcome){.found = true, .source = status->source, .tag = status->tag});
    gate_moved(status->tag);
}

void pml_mprobe(struct pml_comm *comm, int32_t source, int32_t tag, struct pml_status *status,
                struct pml_arrival **taken)
{
    struct gate_outcome outcome;
    gate_moved(tag);
    if (gate_outcome_dictated(&outcome)) {
        await_dictated(comm, &outcome, status, taken);
    } else {
        await_message(comm, source, tag, status, taken);
    }
    record_found(status);
}

static bool poll_once(struct pml_comm *comm, int32_t source, int32_t tag, struct pml_status *status,
                      struct pml_arrival **taken)
{
    struct pml *pml = comm->pml;
    inbox_poll(pml->context->inbox);
    if (pml->context->concurrent && !gate_glance(!is_still_fruitless(comm, source, tag))) {
        return false;
    }
    lock_acquire(&pml->lock);
    bool found = look(comm, source, tag, status, taken);
    if (!found) {
        note_fruitless(comm, source, tag);
    }
    pml_unlock(pml);
    return found;
}

bool pml_improbe(struct pml_comm *comm, int32_t source, int32_t tag, struct pml_status *status,
                 struct pml_arrival **taken)
{
    struct gate_outcome outcome;
    if (!gate_outcome_dictated(&outcome)) {
        outcome.found = poll_once(comm, source, tag, status, taken);
    } else if (outcome.found) {
        await_dictated(comm, &outcome, status, taken);
    }
    if (outcome.found) {
        record_found(status);
        return true;
    }
    gate_outcome(&(struct gate_outcome){.found = false});
    if (gate_poll_failed()) {
        struct wait wait = {.polling = true, .progresses = true};
        pml_describe_probe(comm, source, tag, &wait);
        gate_publish(&wait);
    }
    return false;
}
