/* The empty-pool fault: every transport is out of descriptors, until an event brings them back. */
#include "engine/pml/internal.h"

bool pml_in_drought(const struct btl_endpoint *endpoint)
{
    struct pml *pml = container_of(endpoint->btl->context->receiver, struct pml, receiver);
    const struct fault *fault =
        pml->refill.source == NULL ? gate_fault(FAULT_EMPTY_POOL, endpoint->peer) : NULL;
    if (fault != NULL) {
        pml->refill = (struct inbox_event){.source = &pml->refills, .delay_ns = fault->for_ns};
        inbox_post(pml->context->inbox, &pml->refill);
    }
    return pml->refill.source != NULL;
}

static void on_refill(struct inbox_source *source, struct inbox_event *event)
{
    struct pml *pml = container_of(source, struct pml, refills);
    lock_acquire(&pml->lock);
    event->source = NULL;
    pml->retry_pending = true;
    pml_unlock(pml);
}

static void discard_refill(struct inbox_event *event)
{
    (void)event;
}

void pml_drought_init(struct pml *pml)
{
    static const char *const event_names[] = {"the return of the descriptors", NULL};
    pml->refills =
        (struct inbox_source){SOURCE_REFILL, "fault", event_names, on_refill, discard_refill};
    inbox_add_source(pml->context->inbox, &pml->refills);
}
