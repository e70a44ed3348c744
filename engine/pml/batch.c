/* Batches. `outstanding` counts the round's parts, and one more while `advance` is adding to them.
 */
#include "engine/pml/internal.h"

/* Its messages have negative tags, and so has the batch for the watcher's purposes. */
enum {
    COLLECTIVE_TAG = PML_ANY - 1
};

static void end_round(struct pml_request *batch)
{
    while (batch->next_part != NULL) {
        struct pml_request *part = batch->next_part;
        batch->next_part = part->next_part;
        if (part->status.error != HANGAR_OK && batch->status.error == HANGAR_OK) {
            batch->status = part->status;
        }
        METERED(meter_request_released(part));
        pml_request_free(part);
    }
    batch->rounds.outstanding = 1;
    list_push_back(&batch->message.comm->pml->ready_batches, &batch->node);
}

static void count_down(struct pml_request *batch)
{
    if (--batch->rounds.outstanding == 0) {
        end_round(batch);
    }
    pml_request_changed(batch);
}

void pml_batch_part_done(struct pml_request *part)
{
    count_down(part->batch);
}

void pml_batch_run(struct pml_request *batch)
{
    struct pml *pml = batch->message.comm->pml;
    bool more = batch->rounds.advance(batch, batch->rounds.argument);
    lock_acquire(&pml->lock);
    if (more) {
        count_down(batch);
    } else {
        assert(batch->next_part == NULL);
        pml_request_complete(batch);
    }
}

struct pml_request *pml_batch_start(struct pml_comm *comm, pml_batch_advance *advance,
                                    void *argument, bool background)
{
    struct pml *pml = comm->pml;
    gate_moved(COLLECTIVE_TAG);
    lock_acquire(&pml->lock);
    struct pml_message whole = {.comm = comm, .peer = PML_ANY, .tag = COLLECTIVE_TAG};
    struct pml_request *batch = pml_request_create(OBJECT_BATCH, &whole, NULL);
    batch->rounds = (struct pml_batch){advance, argument, background, 1};
    list_push_back(&pml->ready_batches, &batch->node);
    pml_unlock(pml);
    return batch;
}

void pml_batch_send(struct pml_request *batch, const struct pml_message *message)
{
    struct pml *pml = message->comm->pml;
    lock_acquire(&pml->lock);
    pml_send_begin(pml_request_create(OBJECT_SEND, message, batch), PML_STANDARD);
    pml_unlock(pml);
}

void pml_batch_recv(struct pml_request *batch, const struct pml_message *message)
{
    struct pml *pml = message->comm->pml;
    lock_acquire(&pml->lock);
    pml_match_receive(pml_request_create(OBJECT_RECV, message, batch));
    pml_unlock(pml);
}

/* It is a batch that has no `advance`, and is never ready. */
struct pml_request *pml_generalised_start(struct pml_comm *comm)
{
    lock_acquire(&comm->pml->lock);
    struct pml_message whole = {.comm = comm, .peer = PML_ANY, .tag = COLLECTIVE_TAG};
    struct pml_request *request = pml_request_create(OBJECT_BATCH, &whole, NULL);
    request->rounds = (struct pml_batch){0};
    pml_unlock(comm->pml);
    return request;
}

void pml_generalised_complete(struct pml_request *request)
{
    struct pml *pml = request->message.comm->pml;
    gate_moved(COLLECTIVE_TAG);
    lock_acquire(&pml->lock);
    pml_request_complete(request);
    pml_unlock(pml);
}
