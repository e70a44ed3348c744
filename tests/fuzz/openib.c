/* A stand-in for a completion queue gives messages to openib's real reader. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "tests/fuzz/openib_stand_ins.h"

static struct {
    const uint8_t *next, *end;
} arriving;

/* Each message follows its immediate data, a byte that names its queue pair, and one for its
 * length. */
static int poll_cq(struct ibv_cq *cq, int room, struct ibv_wc *completions)
{
    (void)cq;
    int count = 0;
    while (count < room && arriving.end - arriving.next >= 6 &&
           arriving.end - arriving.next - 6 >= arriving.next[5]) {
        struct ibv_wc *completion = &completions[count++];
        static _Alignas(OPENIB_BUFFER_ALIGNMENT) uint8_t buffers[64][256];
        *completion = (struct ibv_wc){.wr_id = (uintptr_t)buffers[count],
                                      .qp_num = arriving.next[4],
                                      .byte_len = arriving.next[5]};
        memcpy(&completion->imm_data, arriving.next, sizeof(completion->imm_data));
        memcpy(buffers[count], arriving.next + 6, completion->byte_len);
        arriving.next += 6 + completion->byte_len;
    }
    return count;
}

/* The protocol half takes a credit message's tag for the index of a queue. */
static void hand_up(struct inbox_source *source, struct inbox_event *event)
{
    (void)source;
    struct openib_event *message = container_of(event, struct openib_event, event);
    if (message->header.is_credit_message) {
        assert(message->header.tag < FUZZ_QUEUES);
    } else {
        fuzz_pml_header(event->peer, message->header.tag, message->data, message->bytes);
    }
    free(message);
}

void fuzz_openib(const uint8_t *bytes, size_t length)
{
    struct ibv_context device = {.ops.poll_cq = poll_cq};
    struct ibv_cq cq = {.context = &device};
    struct inbox_source source = {.handle = hand_up};
    struct openib_wire *wire = fuzz_openib_wire(0, true);
    wire->cq = &cq;
    wire->source = &source;
    struct openib_connection *connection = openib_connection_create(wire, 1);
    for (uint32_t queue = 0; queue < FUZZ_QUEUES; queue++) {
        connection->pairs[queue] = (struct openib_pair){.connection = connection, .queue = queue};
        map_put(&wire->pairs, queue, &connection->pairs[queue]);
    }
    arriving.next = bytes;
    arriving.end = bytes + length;
    openib_poll_completions(&wire->client, false);
    map_clear(&wire->pairs);
    openib_connection_free(connection);
    wire->cq = NULL;
    wire->source = NULL;
}
