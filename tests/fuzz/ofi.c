/* A stand-in for a libfabric provider fills the buffers that the ofi BTL's real reader posts. The
 * job's secret is all zeroes. */
#include <stdlib.h>

#include "engine/base/gate.h"
#include "engine/base/memory.h"
#include "tests/fuzz/fuzz.h"
#include "transports/ofi/wire_internal.h"

static struct {
    void *buffer;
    size_t room;
    struct ofi_request *request;
} posted;

static ssize_t post_receive(struct fid_ep *endpoint, void *buffer, size_t room, void *descriptor,
                            fi_addr_t from, void *request)
{
    (void)endpoint, (void)descriptor, (void)from;
    posted = (__typeof__(posted)){buffer, room, request};
    return 0;
}

void gate_fail(enum board_failure_kind kind, int status, const char *format, ...)
{
    (void)kind, (void)status, (void)format;
    abort(); /* Nothing that arrives may end the job. */
}

void ofi_output_take_receipt(struct ofi_wire *wire, const struct ofi_header *receipt)
{
    assert(receipt->secret == wire->secret && receipt->from < FUZZ_RANKS);
}

void ofi_output_send_receipt(struct ofi_wire *wire, const struct ofi_header *header, uint32_t count)
{
    assert(count > 0);
    ofi_output_take_receipt(wire, header);
}

static void hand_up(struct inbox_source *source, struct inbox_event *event)
{
    (void)source;
    struct datagram_arrival *arrival = container_of(event, struct datagram_arrival, event);
    fuzz_pml_header(event->peer, arrival->tag, arrival->data, arrival->bytes);
    free(arrival);
}

/* Each message follows a byte that gives its length. */
void fuzz_ofi(const uint8_t *bytes, size_t length)
{
    static struct board board = {.job = {.rank_count = FUZZ_RANKS}};
    static const struct params params = {.ofi = {.rd_num = 1}};
    static const struct btl_context context = {.place = {&board, 0}, .params = &params};
    struct fid_ep endpoint = {.msg = &(struct fi_ops_msg){.recv = post_receive}};
    struct ofi_wire wire = {.context = &context,
                            .source = &(struct inbox_source){.handle = hand_up},
                            .fabric = &(struct ofi_fabric){.endpoint = &endpoint}};
    ofi_input_init(&wire);
    for (size_t at = 0; at < length && bytes[at] < length - at; at += 1 + (size_t)bytes[at]) {
        size_t kept = min_size(bytes[at], posted.room);
        memcpy(posted.buffer, bytes + at + 1, kept);
        posted.request->finish(&wire, posted.request, kept, kept < bytes[at] ? FI_ETRUNC : 0);
        ofi_input_repost(&wire);
    }
    ofi_input_fini(&wire);
}
