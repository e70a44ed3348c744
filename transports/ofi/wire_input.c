/* Receiving. A message is copied out of its buffer, which is posted again at once. Providers match
 * in order but need not complete in order, so each sender numbers its messages. */
#include <stdlib.h>

#include "engine/base/gate.h"
#include "engine/base/memory.h"
#include "transports/ofi/wire_internal.h"

/* Room for the PML's largest header, whatever the limits are. */
enum {
    SLACK_BYTES = 128
};

struct receive {
    struct ofi_request request;
    struct ofi_header header;
    uint8_t data[];
};

struct sender {
    uint32_t next_sequence, acknowledged;
    struct map early; /* Arrivals, by sequence. */
};

static struct sender *find_sender(struct ofi_wire *wire, uint32_t rank)
{
    struct sender *sender = map_get(&wire->senders, rank);
    if (sender == NULL) {
        sender = memory_zeroed(1, sizeof(*sender));
        map_put(&wire->senders, rank, sender);
    }
    return sender;
}

static void post_in_order(struct ofi_wire *wire, const struct receive *receive, size_t data_bytes)
{
    const struct ofi_header *header = &receive->header;
    struct sender *sender = find_sender(wire, header->from);
    struct datagram_arrival *arrival =
        datagram_arrive(wire->source, (int32_t)header->from, header->from_address, header->tag,
                        (struct iovec){(void *)receive->data, data_bytes});
    if (header->sequence != sender->next_sequence) {
        free(map_remove(&sender->early, header->sequence));
        map_put(&sender->early, header->sequence, arrival);
        return;
    }
    for (; arrival != NULL; arrival = map_remove(&sender->early, ++sender->next_sequence)) {
        inbox_post(wire->context->inbox, &arrival->event);
    }
    if (sender->next_sequence - sender->acknowledged >= OFI_WINDOW / 2) {
        sender->acknowledged = sender->next_sequence;
        ofi_output_send_receipt(wire, header, sender->acknowledged);
    }
}

static _Noreturn void fail(const struct ofi_wire *wire, const char *what, int error)
{
    gate_fail(FAILURE_ENGINE, EXIT_FAILURE, "ofi: %s: %s", what,
              wire->fabric->library.strerror(error));
}

/* What is too long, too short or without the secret is not from this job, and just goes. */
static void finish_receive(struct ofi_wire *wire, struct ofi_request *request, size_t bytes,
                           int error)
{
    const struct receive *receive = container_of(request, struct receive, request);
    if (error != 0 && error != FI_ETRUNC) {
        fail(wire, "a receive failed", error);
    }
    const struct ofi_header *header = &receive->header;
    bool is_ours = error == 0 && bytes >= sizeof(*header) && header->secret == wire->secret &&
                   header->from < wire->context->place.board->job.rank_count;
    if (is_ours && header->is_receipt) {
        ofi_output_take_receipt(wire, header);
    } else if (is_ours) {
        post_in_order(wire, receive, bytes - sizeof(*header));
    }
    list_remove(&request->node);
    list_push_back(&wire->idle_receives, &request->node);
}

void ofi_input_repost(struct ofi_wire *wire)
{
    list_for_each (node, &wire->idle_receives) {
        struct receive *receive = container_of(node, struct receive, request.node);
        ssize_t result = fi_recv(wire->fabric->endpoint, &receive->header, wire->receive_bytes,
                                 NULL, FI_ADDR_UNSPEC, &receive->request);
        if (result == -FI_EAGAIN) {
            return;
        }
        if (result != 0) {
            fail(wire, "cannot post a receive", (int)-result);
        }
        list_remove(node);
        list_push_back(&wire->posted_receives, node);
    }
}

void ofi_input_init(struct ofi_wire *wire)
{
    const struct ofi_params *params = &wire->context->params->ofi;
    size_t data_bytes = SLACK_BYTES + max_size((size_t)params->limits.eager_limit,
                                               (size_t)params->limits.max_send_size);
    wire->receive_bytes = sizeof(struct ofi_header) + data_bytes;
    list_init(&wire->posted_receives);
    list_init(&wire->idle_receives);
    for (int64_t i = 0; i < params->rd_num; i++) {
        struct receive *receive = memory_alloc(sizeof(*receive) + data_bytes);
        receive->request.finish = finish_receive;
        list_push_back(&wire->idle_receives, &receive->request.node);
    }
    ofi_input_repost(wire);
}

static void free_values(struct map *map)
{
    size_t cursor = 0;
    for (void *value = NULL; (value = map_next(map, &cursor)) != NULL;) {
        free(value);
    }
    map_clear(map);
}

void ofi_input_fini(struct ofi_wire *wire)
{
    list_splice(&wire->idle_receives, &wire->posted_receives);
    list_for_each (node, &wire->idle_receives) {
        free(container_of(node, struct receive, request.node));
    }
    size_t cursor = 0;
    for (struct sender *sender = NULL; (sender = map_next(&wire->senders, &cursor)) != NULL;) {
        free_values(&sender->early);
    }
    free_values(&wire->senders);
}
