/* The PML's state in the watcher's terms. Nothing here takes the lock, which a deadlock may hold:
 * it reads only memory that stays mapped, and bounds every walk. A wait is described again
 * whenever one of its requests changes. */
#include "engine/base/memory.h"
#include "engine/base/notes.h"
#include "engine/pml/internal.h"

enum {
    WALK_LIMIT = 1 << 20,
    NOTES_PER_LIST = 8,
    NOTES_PER_COMM = 64
};

static struct wait_operation operation_on(const struct pml_comm *comm,
                                          enum wait_direction direction, int32_t peer, int32_t tag)
{
    return (struct wait_operation){
        .direction = direction,
        .peer = pml_world_rank(comm, peer),
        .comm_peer = peer >= comm->second_group ? peer - comm->second_group : peer,
        .tag = tag,
        .comm = board_ref_of(comm->pml->context->place.board, comm->record),
    };
}

static enum wait_step step_of(const struct pml_request *request)
{
    if (request->queued) {
        return STEP_NO_DESCRIPTOR;
    }
    if (request->name.kind == OBJECT_RECV) {
        return request->recv.matched ? STEP_RECEIVING_DATA : STEP_UNMATCHED;
    }
    if (request->send.state == SEND_MATCHED) {
        return STEP_SENDING_DATA;
    }
    return request->send.in_flight > 0 ? STEP_IN_TRANSPORT : STEP_AWAITING_MATCH;
}

static struct wait_operation describe_message(const struct pml_comm *comm,
                                              const struct pml_request *request)
{
    const struct pml_message *message = &request->message;
    struct wait_operation operation;
    if (request->name.kind == OBJECT_SEND) {
        bool synchronous = request->send.mode == PML_SYNCHRONOUS;
        operation = operation_on(comm, synchronous ? WAIT_SYNCHRONOUS_SEND : WAIT_SEND,
                                 message->peer, message->tag);
        operation.eager_bytes = request->send.eager_bytes;
    } else if (request->recv.matched) {
        operation = operation_on(comm, WAIT_RECEIVE, request->status.source, request->status.tag);
    } else {
        operation = operation_on(comm, WAIT_RECEIVE, message->peer, message->tag);
    }
    operation.step = step_of(request);
    operation.call = request->call;
    operation.site = request->site;
    operation.bytes = message->bytes;
    const struct btl_endpoint *endpoint = request->endpoint;
    if (endpoint != NULL) {
        operation.device_limit = request->name.kind == OBJECT_SEND && request->on_device &&
                                 operation.eager_bytes + PARAM_HEADER_ALLOWANCE <
                                     (size_t)endpoint->btl->limits.eager_limit;
        note_text(operation.transport, sizeof(operation.transport), endpoint->btl->name);
    }
    return operation;
}

static void add_message(struct wait *wait, const struct pml_request *whole,
                        const struct pml_request *request)
{
    const struct pml_comm *comm = whole->message.comm;
    if (request->complete || request->message.comm != comm || request->message.peer >= comm->size) {
        return; /* Done, or a part that another thread has just recycled. */
    }
    if (wait->operation_count < WAIT_MAX_OPERATIONS) {
        struct wait_operation *operation = &wait->operations[wait->operation_count];
        *operation = describe_message(comm, request);
        operation->background = whole != request && whole->rounds.background;
    }
    wait->operation_count++;
}

/* Only another thread can complete a generalised request. If a message would do instead, there is
 * no telling what the thread waits for. */
static void describe_generalised(struct wait *wait)
{
    if (wait->operation_count == 0) {
        wait->kind = WAIT_SIGNAL;
        wait->thread = WAIT_NOBODY;
        note_text(wait->text, sizeof(wait->text), "a generalised request");
    } else if (wait->any) {
        wait->kind = WAIT_NONE;
    }
}

void pml_describe_requests(struct pml_request *const *requests, size_t count, bool any,
                           struct wait *wait)
{
    bool generalised = false;
    wait->any = any;
    wait->operation_count = 0;
    /* One more than is listed is enough to say that there are more. */
    for (size_t i = 0; i < count && wait->operation_count <= WAIT_MAX_OPERATIONS; i++) {
        const struct pml_request *request = requests[i];
        if (request == NULL || request->complete) {
            continue;
        }
        if (request->name.kind != OBJECT_BATCH) {
            add_message(wait, request, request);
            continue;
        }
        generalised |= request->rounds.advance == NULL;
        const struct pml_request *part = request->next_part;
        for (size_t walked = 0; part != NULL && walked < WALK_LIMIT; walked++) {
            add_message(wait, request, part);
            part = wait->operation_count <= WAIT_MAX_OPERATIONS ? part->next_part : NULL;
        }
    }
    wait->kind = wait->operation_count > 0 ? WAIT_OPERATIONS : WAIT_NONE;
    if (generalised) {
        describe_generalised(wait);
    }
}

static void find_open(const struct request_waiter *waiter, struct open_requests *open)
{
    size_t kept = 0;
    for (size_t i = 0; i < open->count; i++) {
        open->first[kept] = open->first[i];
        kept += !open->first[kept]->complete;
    }
    for (; kept < ARRAY_LENGTH(open->first) && open->passed < waiter->count; open->passed++) {
        open->first[kept] = waiter->requests[open->passed];
        kept += open->first[kept] != NULL && !open->first[kept]->complete;
    }
    open->count = kept;
}

void pml_describe_waiter(struct waiter *waiter, struct wait *wait)
{
    const struct request_waiter *self = container_of(waiter, struct request_waiter, waiter);
    if (self->open == NULL) {
        pml_describe_requests(self->requests, self->count, self->any, wait);
        return;
    }
    find_open(self, self->open);
    pml_describe_requests(self->open->first, self->open->count, false, wait);
}

void pml_describe_probe(const struct pml_comm *comm, int32_t source, int32_t tag, struct wait *wait)
{
    const struct board_thread *thread = gate_thread_record();
    wait->kind = WAIT_OPERATIONS;
    wait->operation_count = 1;
    wait->operations[0] = operation_on(comm, WAIT_PROBE, source, tag);
    wait->operations[0].call = (uint16_t)thread->call;
    wait->operations[0].site = thread->site;
}

static size_t bounded_length(const struct list *head)
{
    size_t length = 0;
    for (const struct list *node = head->next; node != head && length < WALK_LIMIT;
         node = node->next) {
        length++;
    }
    return length;
}

/* Returns how many it noted. */
static size_t note_arrivals(const struct pml_comm *comm, const struct list *arrivals,
                            enum board_note_kind kind)
{
    size_t noted = 0;
    for (const struct list *node = arrivals->next; node != arrivals && noted < NOTES_PER_LIST;
         node = node->next, noted++) {
        const struct pml_arrival *arrival = container_of(node, struct pml_arrival, node);
        const struct match_header *match = &arrival->header.match;
        struct wait_operation message = operation_on(comm, WAIT_SEND, match->source, match->tag);
        message.bytes = pml_header_message_bytes(&arrival->header, arrival->payload_bytes);
        note_text(message.transport, sizeof(message.transport), arrival->from->btl->name);
        note_message(&comm->pml->context->place, kind, &message);
    }
    return noted;
}

static void note_posted(const struct pml_comm *comm, const struct pml_request *request)
{
    struct wait_operation receive = describe_message(comm, request);
    note_message(&comm->pml->context->place, NOTE_POSTED, &receive);
}

static void note_comm(const struct pml_comm *comm)
{
    size_t noted = 0;
    const struct pml_peer *peer = NULL;
    for (size_t cursor = 0; noted < NOTES_PER_COMM && (peer = map_next(&comm->peers, &cursor));) {
        noted += note_arrivals(comm, &peer->unexpected, NOTE_UNEXPECTED);
        noted += note_arrivals(comm, &peer->out_of_order, NOTE_OUT_OF_ORDER);
    }
    const struct list *first = NULL;
    noted = 0;
    for (size_t cursor = 0; noted < NOTES_PER_COMM && (first = map_next(&comm->posted, &cursor));
         noted++) {
        note_posted(comm, container_of(first, struct pml_request, node));
    }
    if (comm->sole_posted != NULL) {
        note_posted(comm, comm->sole_posted);
    }
}

static void note_registrations(const struct pml *pml)
{
    const struct world_place *place = &pml->context->place;
    int32_t self = (int32_t)place->rank;
    const struct pml_name *name = NULL;
    for (size_t cursor = 0; (name = map_next(&pml->named, &cursor)) != NULL;) {
        const struct pml_rdma_frag *frag = container_of(name, struct pml_rdma_frag, name);
        if (name->kind == OBJECT_RDMA_FRAG && frag->endpoint->btl->pins_memory) {
            note_holding(place, (struct board_stock){STOCK_REGISTERED_BYTES, self, self, WAIT_ANY},
                         self, (int64_t)frag->transfer.bytes, "for unfinished %s rank %d",
                         frag->request->name.kind == OBJECT_SEND ? "sends to" : "receives from",
                         frag->endpoint->peer);
        }
    }
}

void pml_inspect(void *argument)
{
    static const char *const queue_names[QUEUE_COUNT] = {"pckt_pending", "recv_pending",
                                                         "send_pending", "rdma_pending"};
    const struct pml *pml = argument;
    const struct world_place *place = &pml->context->place;
    for (size_t i = 0; i < POOL_COUNT; i++) {
        note_pool(place, &pml->pools[i]);
    }
    for (size_t queue = 0; queue < QUEUE_COUNT; queue++) {
        size_t length = 0;
        for (size_t btl = 0; btl < BML_MAX_BTLS; btl++) {
            length += bounded_length(&pml->pending[btl][queue]);
        }
        note_queue(place, queue_names[queue], length);
    }
    if (pml->record->awaiting_memory > 0) {
        note_registrations(pml);
    }
    note_queue(place, "asynchronous device copies", pml->copy_count);
    note_queue(place, "headers for unknown communicators", bounded_length(&pml->early));
    const struct pml_comm *comm = NULL;
    for (size_t cursor = 0; (comm = map_next(&pml->comms, &cursor)) != NULL;) {
        note_comm(comm);
    }
}
