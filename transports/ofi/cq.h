/* The BTL's own completion queue, above the gate. Like libfabric's, it keeps errors apart, and any
 * thread may poll it. */
#ifndef HANGAR_OFI_CQ_H
#define HANGAR_OFI_CQ_H

#include "engine/base/lock.h"
#include "engine/base/pool.h"
#include "engine/btl/btl.h"

struct ofi_completion {
    struct inbox_event *event;
    int error;       /* 0, or a libfabric error. */
    bool calls_back; /* So a thread that holds the PML's lock must leave it. */
};

struct ofi_cq {
    bool serialized; /* A whole poll is one critical section. */

    struct lock lock; /* Guards the rest. Never held across a callback. */
    struct pool entries;
    struct list successes, errors;
};

void ofi_cq_init(struct ofi_cq *cq, const struct btl_context *context);

/* Discards the events that are still in it. */
void ofi_cq_fini(struct ofi_cq *cq);

/* False if there is no entry for it; the caller then keeps the event. */
bool ofi_cq_add(struct ofi_cq *cq, const struct ofi_completion *completion);

/* Takes the oldest error, or else the oldest success. False if the caller may take neither. */
bool ofi_cq_poll(struct ofi_cq *cq, bool may_call_back, struct ofi_completion *completion);

#endif
