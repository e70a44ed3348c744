/* Asynchronous copies between device memory and a transport's buffers, for the fragments of a long
 * message. The emulated device has one stream. A copy is an event at the gate, and its bytes move
 * when that is handed up, so nothing can rely on them sooner. */
#include <stdlib.h>

#include "engine/base/defect.h"
#include "engine/base/memory.h"
#include "engine/pml/internal.h"

enum copy_direction {
    COPY_OUT,
    COPY_IN
};

struct copy {
    struct inbox_event event;
    struct pml_request *request;
    struct frag_header header;
    size_t bytes;
    struct btl_frag *frag; /* Of a copy out. */
    struct btl *btl;       /* The rest is of a copy in. */
    const void *payload;
    void *held;
};

static void start_copy(struct pml *pml, enum copy_direction direction, struct copy copy)
{
    gate_fact(FACT_TRANSFER, (int64_t[FACT_MAX_FIELDS]){
                                 TRANSFER_FROM_DEVICE + direction, copy.request->endpoint->peer,
                                 (int64_t)copy.bytes, (int64_t)copy.header.offset});
    copy.event = (struct inbox_event){.source = &pml->device_stream, .kind = direction};
    struct copy *started = memory_copy(&copy, sizeof(copy));
    pml->copy_count++;
    if (pml->watches_stream || direction == COPY_OUT) {
        inbox_post(pml->context->inbox, &started->event);
    } else {
        list_push_back(&pml->unwatched_copies, &started->event.node);
    }
}

void pml_staging_watch(struct pml *pml)
{
    pml->watches_stream = true;
    struct list *node = NULL;
    while ((node = list_pop_front(&pml->unwatched_copies)) != NULL) {
        inbox_post(pml->context->inbox, container_of(node, struct inbox_event, node));
    }
}

bool pml_stage_out(struct pml_request *request, struct btl_frag *frag,
                   const struct frag_header *header, size_t bytes)
{
    const struct device_params *device = frag->endpoint->btl->device;
    if (!request->on_device || device == NULL || !device->async_send) {
        return false;
    }
    start_copy(request->message.comm->pml, COPY_OUT,
               (struct copy){.request = request, .header = *header, .bytes = bytes, .frag = frag});
    return true;
}

bool pml_stage_in(struct pml_request *request, struct btl *btl, const struct frag_header *header,
                  const void *payload, size_t bytes)
{
    if (!request->on_device || btl->device == NULL || !btl->device->async_recv) {
        return false;
    }
    start_copy(request->message.comm->pml, COPY_IN,
               (struct copy){.request = request,
                             .header = *header,
                             .bytes = bytes,
                             .btl = btl,
                             .payload = payload,
                             .held = btl->ops->hold((const char *)payload - sizeof(*header))});
    return true;
}

static void finish_copy_out(const struct copy *copy)
{
    struct btl_frag *frag = copy->frag;
    pml_pack(&copy->request->message, copy->header.offset,
             (char *)frag->data + sizeof(copy->header), copy->bytes);
    if (pml_frag_send(frag, &(union pml_header){.frag = copy->header}) == HANGAR_OK) {
        pml_send_part_left(copy->request, copy->bytes);
    }
}

static void finish_copy_in(const struct copy *copy)
{
    pml_recv_take_part(copy->request, copy->header.offset, copy->payload, copy->bytes);
    copy->btl->ops->release(copy->btl, copy->held);
}

static void discard_copy(struct inbox_event *event)
{
    free(container_of(event, struct copy, event));
}

static void on_copied(struct inbox_source *source, struct inbox_event *event)
{
    struct pml *pml = container_of(source, struct pml, device_stream);
    lock_acquire(&pml->lock);
    pml->copy_count--;
    (event->kind == COPY_OUT ? finish_copy_out
                             : finish_copy_in)(container_of(event, struct copy, event));
    pml_unlock(pml);
    discard_copy(event);
}

void pml_staging_init(struct pml *pml)
{
    static const char *const event_names[] = {"the end of a copy out of the device",
                                              "the end of a copy into the device", NULL};
    pml->device_stream =
        (struct inbox_source){SOURCE_DEVICE, "device", event_names, on_copied, discard_copy};
    inbox_add_source(pml->context->inbox, &pml->device_stream);
    list_init(&pml->unwatched_copies);
    pml->watches_stream = !defect_is_on(&pml->context->place, DEFECT_GPU_BCAST);
}

bool pml_may_use_rdma(const struct pml_request *request, size_t bytes)
{
    const struct device_params *device = request->endpoint->btl->device;
    return !request->on_device || (device != NULL && device->direct_rdma &&
                                   (int64_t)bytes + PARAM_HEADER_ALLOWANCE <= device->rdma_limit);
}

size_t pml_eager_bytes(const struct pml_request *request)
{
    const struct btl *btl = request->endpoint->btl;
    size_t limit = (size_t)btl->limits.eager_limit;
    if (request->on_device && btl->device != NULL && btl->device->direct_rdma) {
        limit = min_size(limit, max_size((size_t)btl->device->eager_limit, PARAM_HEADER_ALLOWANCE));
    }
    return limit - PARAM_HEADER_ALLOWANCE;
}
