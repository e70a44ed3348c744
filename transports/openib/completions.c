/* Turns what the device reports into events. Only the polling thread takes completions. */
#include "transports/openib/wire_internal.h"

#include <string.h>

enum {
    POLL_BATCH = 32,
    ACKNOWLEDGED_TOGETHER = 1024,
    DOZE_NS = 1000 * 1000
};

static struct openib_work *work_of(const struct ibv_wc *completion)
{
    return (struct openib_work *)(uintptr_t)(completion->wr_id - OPENIB_SEND_MARK);
}

static enum openib_outcome outcome_of(enum ibv_wc_status status)
{
    switch (status) {
    case IBV_WC_SUCCESS:
        return OPENIB_SUCCEEDED;
    case IBV_WC_RNR_RETRY_EXC_ERR:
        return OPENIB_NO_BUFFER;
    case IBV_WC_RETRY_EXC_ERR:
        return OPENIB_NO_ANSWER;
    case IBV_WC_WR_FLUSH_ERR:
        return OPENIB_FLUSHED;
    default:
        return OPENIB_REJECTED;
    }
}

static void post_message(struct openib_wire *wire, const struct openib_pair *pair,
                         const struct ibv_wc *completion)
{
    wire->has_dozed = false;
    void *buffer = (void *)(uintptr_t)completion->wr_id;
    struct openib_header header;
    memcpy(&header, &completion->imm_data, sizeof(header));
    if (header.is_credit_message && header.tag >= wire->params->queues.count) {
        openib_wire_fail(wire, pair->connection->peer,
                         "it returned credits for queue %u, which this rank does not have",
                         (unsigned)header.tag);
        return;
    }
    struct openib_event *event = openib_event_create(
        wire, pair->connection->peer, OPENIB_EVENT_MESSAGE, pair->queue, completion->byte_len);
    event->header = header;
    memcpy(event->data, buffer, event->bytes);
    openib_ring_emptied(openib_connection_ring(pair->connection, pair->queue), buffer);
    inbox_post(wire->context->inbox, &event->event);
}

static void on_completion(struct openib_wire *wire, const struct ibv_wc *completion)
{
    bool is_send = (completion->wr_id & OPENIB_SEND_MARK) != 0;
    if (is_send && work_of(completion) != NULL) {
        work_of(completion)->outcome = outcome_of(completion->status);
        inbox_post(wire->context->inbox, &work_of(completion)->completion);
        wire->work_in_flight--;
        inbox_count_unsent(wire->context->inbox, -1);
        return;
    }
    spin_acquire(&wire->pairs_guard);
    const struct openib_pair *pair = map_get(&wire->pairs, completion->qp_num);
    spin_release(&wire->pairs_guard);
    if (pair == NULL || completion->status == IBV_WC_WR_FLUSH_ERR) {
        return;
    }
    if (completion->status != IBV_WC_SUCCESS) {
        openib_wire_fail(wire, pair->connection->peer, "queue %u failed: %s", pair->queue,
                         ibv_wc_status_str(completion->status));
    } else if (completion->wr_id == OPENIB_BARE_RECEIVE) {
        openib_connection_report(pair->connection, OPENIB_EVENT_CLEAR);
    } else if (!is_send) {
        post_message(wire, pair, completion);
    }
}

static bool drain(struct openib_wire *wire)
{
    struct ibv_wc completions[POLL_BATCH];
    bool any = false;
    int count = POLL_BATCH;
    while (count == POLL_BATCH) {
        count = ibv_poll_cq(wire->cq, POLL_BATCH, completions);
        for (int i = 0; i < count; i++) {
            on_completion(wire, &completions[i]);
        }
        any |= count > 0;
    }
    return any;
}

/* Messages are solicited events. The doze is bounded because the watcher takes a send that has not
 * completed to be still moving. */
static void arm(struct openib_wire *wire)
{
    bool dozes = wire->awaits_completion != NULL && !wire->has_dozed &&
                 !wire->awaits_completion(wire->source);
    enum openib_arming wanted = dozes ? OPENIB_ARMED_FOR_MESSAGES : OPENIB_ARMED_FOR_ALL;
    if (wire->arming < wanted && ibv_req_notify_cq(wire->cq, dozes) == 0) {
        wire->arming = wanted;
    }
}

bool openib_poll_completions(struct reactor_client *client, bool about_to_block)
{
    struct openib_wire *wire = container_of(client, struct openib_wire, client);
    if (about_to_block) {
        arm(wire);
    }
    bool found = drain(wire);
    if (about_to_block && !found && wire->arming != OPENIB_ARMED_FOR_ALL &&
        wire->work_in_flight > 0) {
        wire->has_dozed = true;
        reactor_limit_block(wire->context->reactor, DOZE_NS);
    }
    return found;
}

void openib_on_completion_event(struct openib_wire *wire)
{
    struct ibv_cq *cq = NULL;
    void *unused = NULL;
    if (ibv_get_cq_event(wire->channel, &cq, &unused) != 0) {
        return;
    }
    if (++wire->unacknowledged_events == ACKNOWLEDGED_TOGETHER) {
        ibv_ack_cq_events(cq, ACKNOWLEDGED_TOGETHER);
        wire->unacknowledged_events = 0;
    }
    wire->arming = OPENIB_UNARMED;
    drain(wire);
}

void openib_on_async_event(struct openib_wire *wire)
{
    struct ibv_async_event event;
    if (ibv_get_async_event(wire->port.device, &event) != 0) {
        return;
    }
    switch (event.event_type) {
    case IBV_EVENT_SRQ_LIMIT_REACHED:
        ((struct openib_ring *)event.element.srq->srq_context)->ran_low = true;
        break;
    case IBV_EVENT_CQ_ERR:
    case IBV_EVENT_SRQ_ERR:
    case IBV_EVENT_DEVICE_FATAL:
        openib_wire_fail(wire, WAIT_NOBODY, "the device reports: %s",
                         ibv_event_type_str(event.event_type));
        break;
    default:
        break; /* What befalls a queue pair also ends its work requests. */
    }
    ibv_ack_async_event(&event);
}
