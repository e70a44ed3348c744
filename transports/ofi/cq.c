#include "transports/ofi/cq.h"

#include "engine/base/defect.h"
#include "engine/base/gate.h"

struct entry {
    struct list node;
    struct ofi_completion completion;
};

void ofi_cq_init(struct ofi_cq *cq, const struct btl_context *context)
{
    const struct ofi_params *params = &context->params->ofi;
    cq->serialized = params->serialize_polling;
    lock_init(&cq->lock, "ofi completion queue lock", context->concurrent);
    pool_init(&cq->entries, "ofi completion entries", "btl_ofi_free_list_max", sizeof(struct entry),
              &params->limits.free_list);
    list_init(&cq->successes);
    list_init(&cq->errors);
}

void ofi_cq_fini(struct ofi_cq *cq)
{
    list_splice(&cq->successes, &cq->errors);
    list_for_each (node, &cq->successes) {
        struct inbox_event *event = container_of(node, struct entry, node)->completion.event;
        event->source->discard(event);
    }
    pool_fini(&cq->entries);
}

bool ofi_cq_add(struct ofi_cq *cq, const struct ofi_completion *completion)
{
    lock_acquire(&cq->lock);
    bool emptied = gate_fault(FAULT_EMPTY_POOL, completion->event->peer) != NULL;
    struct entry *entry = emptied ? NULL : pool_get(&cq->entries);
    if (entry == NULL) {
        if (!defect_is_on(gate_place(), DEFECT_CQ_LOCK_HELD)) {
            lock_release(&cq->lock);
        }
        return false;
    }
    entry->completion = *completion;
    list_push_back(completion->error != 0 ? &cq->errors : &cq->successes, &entry->node);
    lock_release(&cq->lock);
    return true;
}

static bool take_first(struct ofi_cq *cq, struct list *queue, bool may_call_back,
                       struct ofi_completion *completion)
{
    if (list_empty(queue)) {
        return false;
    }
    struct entry *entry = container_of(queue->next, struct entry, node);
    if (entry->completion.calls_back && !may_call_back) {
        return false;
    }
    *completion = entry->completion;
    list_remove(&entry->node);
    pool_put(&cq->entries, entry);
    return true;
}

static bool read_error(struct ofi_cq *cq, bool may_call_back, struct ofi_completion *completion)
{
    if (!defect_is_on(gate_place(), DEFECT_CQ_LOCK_RACE)) {
        lock_acquire(&cq->lock);
    }
    bool found = take_first(cq, &cq->errors, may_call_back, completion);
    lock_release(&cq->lock);
    return found;
}

static bool read_success(struct ofi_cq *cq, bool may_call_back, struct ofi_completion *completion)
{
    lock_acquire(&cq->lock);
    bool found = take_first(cq, &cq->successes, may_call_back, completion);
    lock_release(&cq->lock);
    return found;
}

bool ofi_cq_poll(struct ofi_cq *cq, bool may_call_back, struct ofi_completion *completion)
{
    if (!cq->serialized) {
        return read_error(cq, may_call_back, completion) ||
               read_success(cq, may_call_back, completion);
    }
    lock_acquire(&cq->lock);
    bool found = take_first(cq, &cq->errors, may_call_back, completion) ||
                 take_first(cq, &cq->successes, may_call_back, completion);
    lock_release(&cq->lock);
    return found;
}
