/* Flow control.
 *
 * A send needs a slot in its send queue, and on a P queue a credit too. Credits that are owed ride
 * on the next send of that queue; once they reach the window they go in a message of their own,
 * into the peer's reserve. An S queue has no credits: its slots are shared by all peers, and an
 * empty receiver makes the device try again. What cannot be posted waits here, in order. */
#include "transports/openib/internal.h"

#include "engine/base/memory.h"
#include "engine/base/meter.h"

/* Queue pairs overtake each other, and the PML's sequence numbers have 16 bits. */
enum {
    MAX_OVERTAKEN = 1 << 14
};

static struct openib_endpoint *endpoint_of(const struct openib_frag *frag)
{
    return container_of(frag->frag.endpoint, struct openib_endpoint, endpoint);
}

static struct openib_queue *queue_of(const struct openib_lane *lane)
{
    return &openib_owning(lane->endpoint)->queues[lane->queue];
}

static void keep(struct openib_frag *frag, struct list *waiting)
{
    list_push_back(waiting, &frag->node);
    endpoint_of(frag)->kept++;
    openib_owning(endpoint_of(frag))->record->backlog++;
    METERED(meter_held_back(METER_SHORT_OF_CREDIT, frag->frag.endpoint->peer, 1));
}

static void stop_keeping(struct openib_frag *frag)
{
    list_remove(&frag->node);
    endpoint_of(frag)->kept--;
    openib_owning(endpoint_of(frag))->record->backlog--;
    METERED(meter_held_back(METER_SHORT_OF_CREDIT, frag->frag.endpoint->peer, -1));
}

static struct openib_frag *first_in(const struct list *waiting)
{
    return list_empty(waiting) ? NULL : container_of(waiting->next, struct openib_frag, node);
}

/* ---- Credits. ---- */

static void load_credits(struct openib_lane *lane, struct openib_header *header)
{
    header->credits = min_size(lane->credits_owed, OPENIB_MAX_CREDITS);
    header->acknowledgements = min_size(lane->acknowledgements_owed, OPENIB_MAX_ACKNOWLEDGEMENTS);
    lane->credits_owed -= header->credits;
    lane->credits_returned += header->credits;
    lane->acknowledgements_owed -= header->acknowledgements;
    if (header->credits + header->acknowledgements > 0) {
        gate_fact(FACT_CREDITS,
                  (int64_t[FACT_MAX_FIELDS]){lane->endpoint->endpoint.peer, lane->queue,
                                             header->credits, header->acknowledgements});
    }
}

static void return_credits(struct openib_lane *lane)
{
    struct openib_endpoint *endpoint = lane->endpoint;
    struct openib *openib = openib_owning(endpoint);
    const struct receive_queue *entry = queue_of(lane)->entry;
    if (!entry->per_peer || lane->credits_owed < entry->window ||
        lane->unacknowledged + 1 >= entry->reserve ||
        endpoint->credit_messages_in_flight == openib_credit_reserve(&openib->params->queues)) {
        return;
    }
    struct openib_frag *frag = pool_get_past_ceiling(&openib->frags);
    *frag = (struct openib_frag){
        .frag.endpoint = &endpoint->endpoint,
        .work.queue = openib_credit_queue(&openib->params->queues),
        .work.header = {.tag = lane->queue, .is_credit_message = 1},
    };
    load_credits(lane, &frag->work.header);
    openib_await(openib, frag);
    lane->unacknowledged++;
    endpoint->credit_messages_in_flight++;
    endpoint->endpoint.link->sent++;
    openib_connection_post(endpoint->connection, &frag->work);
}

void openib_flow_on_finished(struct openib_endpoint *endpoint, const struct openib_event *message)
{
    struct openib_header header = message->header;
    struct openib_lane *lane =
        &endpoint->lanes[header.is_credit_message ? header.tag : message->queue];
    lane->credits += header.credits;
    lane->credits_regained += header.credits;
    lane->unacknowledged -= header.acknowledgements;
    if (header.is_credit_message) {
        openib_ring_refill(openib_connection_ring(endpoint->connection, message->queue), 1);
        lane->acknowledgements_owed++;
    } else {
        openib_receive_recycle(lane);
    }
    openib_flow_resume(endpoint);
}

/* ---- Sends. ---- */

static bool may_overtake(const struct openib_frag *frag)
{
    const struct openib_frag *oldest =
        container_of(endpoint_of(frag)->unfinished_sends.next, struct openib_frag, unfinished_node);
    return frag->ordinal - oldest->ordinal < MAX_OVERTAKEN;
}

static bool take_room(struct openib_lane *lane)
{
    struct openib_queue *queue = queue_of(lane);
    if (queue->entry->per_peer) {
        bool room = lane->credits > 0 && lane->sent - lane->completed < queue->entry->count;
        lane->credits -= room;
        return room;
    }
    if (queue->sends_in_flight < queue->entry->max_sends) {
        queue->sends_in_flight++;
        return true;
    }
    if (list_empty(&lane->starved_node)) {
        list_push_back(&queue->starved_lanes, &lane->starved_node);
    }
    return false;
}

/* A replay's pump would take every message, so there a shared queue stays full by withholding. */
static bool try_send(struct openib_lane *lane, struct openib_frag *frag)
{
    struct openib_endpoint *endpoint = lane->endpoint;
    if (endpoint->state != CONNECTION_CONNECTED || !may_overtake(frag) || !take_room(lane)) {
        return false;
    }
    load_credits(lane, &frag->work.header);
    lane->sent++;
    uint64_t on_link = ++endpoint->endpoint.link->sent;
    if (!queue_of(lane)->entry->per_peer && gate_is_exact_replay()) {
        frag->work.completion.withheld_until_received = on_link;
    }
    openib_connection_post(endpoint->connection, &frag->work);
    return true;
}

static void resume_lane(struct openib_lane *lane)
{
    struct openib_frag *frag = NULL;
    while ((frag = first_in(&lane->waiting)) != NULL && try_send(lane, frag)) {
        stop_keeping(frag);
    }
}

/* ---- RDMA. ---- */

static bool try_transfer(struct openib_endpoint *endpoint, struct openib_frag *frag)
{
    bool is_read = frag->work.operation == OPENIB_READ;
    if (endpoint->state != CONNECTION_CONNECTED ||
        endpoint->transfers_in_flight == OPENIB_TRANSFER_SLOTS ||
        (is_read &&
         endpoint->reads_in_flight == openib_owning(endpoint)->params->outstanding_reads)) {
        return false;
    }
    endpoint->transfers_in_flight++;
    endpoint->reads_in_flight += is_read;
    endpoint->endpoint.link->underway++;
    openib_connection_post(endpoint->connection, &frag->work);
    return true;
}

/* ---- Either. ---- */

bool openib_flow_submit(struct openib_frag *frag)
{
    struct openib_endpoint *endpoint = endpoint_of(frag);
    struct openib_lane *lane = &endpoint->lanes[frag->work.queue];
    bool is_send = frag->transfer == NULL;
    struct list *waiting = is_send ? &lane->waiting : &endpoint->waiting_transfers;
    if (is_send) {
        frag->ordinal = ++endpoint->last_send;
        list_push_back(&endpoint->unfinished_sends, &frag->unfinished_node);
    }
    if (list_empty(waiting) && (is_send ? try_send(lane, frag) : try_transfer(endpoint, frag))) {
        return true;
    }
    keep(frag, waiting);
    if (endpoint->state == CONNECTION_CLOSED) {
        openib_endpoint_dial(endpoint);
    }
    return false;
}

void openib_flow_resume(struct openib_endpoint *endpoint)
{
    if (endpoint->state != CONNECTION_CONNECTED ||
        (endpoint->kept == 0 && !endpoint->has_credits)) {
        return;
    }
    for (uint32_t queue = 0; queue < openib_owning(endpoint)->params->queues.count; queue++) {
        resume_lane(&endpoint->lanes[queue]);
        return_credits(&endpoint->lanes[queue]);
    }
    struct openib_frag *frag = NULL;
    while ((frag = first_in(&endpoint->waiting_transfers)) != NULL &&
           try_transfer(endpoint, frag)) {
        stop_keeping(frag);
    }
}

static void free_shared_slot(struct openib_queue *queue)
{
    queue->sends_in_flight--;
    while (queue->sends_in_flight < queue->entry->max_sends && !list_empty(&queue->starved_lanes)) {
        resume_lane(
            container_of(list_pop_front(&queue->starved_lanes), struct openib_lane, starved_node));
    }
}

void openib_flow_on_done(struct openib_frag *frag)
{
    struct openib_endpoint *endpoint = endpoint_of(frag);
    struct openib_lane *lane = &endpoint->lanes[frag->work.queue];
    if (frag->transfer != NULL) {
        endpoint->transfers_in_flight--;
        endpoint->reads_in_flight -= frag->work.operation == OPENIB_READ;
    } else if (frag->work.header.is_credit_message) {
        endpoint->credit_messages_in_flight--;
    } else {
        lane->completed++;
        list_remove(&frag->unfinished_node);
        if (!queue_of(lane)->entry->per_peer) {
            free_shared_slot(queue_of(lane));
        }
    }
    openib_flow_resume(endpoint);
}
