/* Joins sends to receives, and finds when each rank was transferring. A receive transfers from when
 * both ends are posted; a send from when it is matched, or from the start if it needs no match.
 * Whatever else a rank spends in MPI is waiting. */
#include <stdlib.h>

#include "engine/base/memory.h"
#include "replay/measure/accounts.h"

struct message {
    struct timeline_message record;
    struct message *next; /* Unmatched, under the same key. */
    /* When the transfer began, on the MPI clock of each end. */
    uint64_t sender_since_ns, receiver_since_ns;
    unsigned holders; /* Its unfinished operations, and the table of unmatched ones. */
};

struct operation {
    struct timeline_end end;
    uint64_t posted_mpi_ns;
    bool is_send, done, released;
    struct message *message; /* NULL for a receive until it matches. */
};

static uint64_t key_of(uint32_t sender, const struct meter_event *event)
{
    return (uint64_t)sender << 32 | (uint64_t)event->message.context << 16 |
           event->message.sequence;
}

static void release(struct ledger *ledger, struct message *message)
{
    if (message != NULL && --message->holders == 0) {
        if (ledger->sink.on_message != NULL) {
            ledger->sink.on_message(ledger->sink.context, &message->record);
        }
        free(message);
    }
}

static void add_unmatched(struct map *unmatched, uint64_t key, struct message *message)
{
    struct message *last = map_get(unmatched, key);
    if (last == NULL) {
        map_put(unmatched, key, message);
        return;
    }
    while (last->next != NULL) {
        last = last->next;
    }
    last->next = message;
}

/* Sequence numbers lap, and a context may be used again after a message that nobody took. */
static struct message *take_unmatched(struct map *unmatched, const struct meter_event *event)
{
    uint64_t key = key_of((uint32_t)event->message.peer, event);
    struct message *first = map_remove(unmatched, key);
    struct message **place = &first;
    while (*place != NULL && ((*place)->record.tag != event->message.tag ||
                              (*place)->record.bytes != event->message.bytes)) {
        place = &(*place)->next;
    }
    struct message *found = *place;
    *place = found != NULL ? found->next : NULL;
    if (first != NULL) {
        map_put(unmatched, key, first);
    }
    return found;
}

static struct message *start_message(struct ledger *ledger, const struct meter_event *event,
                                     const struct operation *send)
{
    uint32_t peer = (uint32_t)event->message.peer;
    struct account *receiver = ledger_account(ledger, peer);
    struct message *message = memory_alloc(sizeof(*message));
    *message = (struct message){
        .record = {.sender = send->end,
                   .receiver = {.rank = peer,
                                .posted_ns = TIMELINE_NEVER,
                                .done_ns = TIMELINE_NEVER},
                   .tag = event->message.tag,
                   .comm = event->message.comm,
                   .context = event->message.context,
                   .comm_size = event->message.comm_size,
                   .bytes = event->message.bytes,
                   .synchronous = event->message.synchronous},
        .sender_since_ns = send->posted_mpi_ns,
        .receiver_since_ns = receiver->mpi_ns,
        .holders = 2,
    };
    add_unmatched(&receiver->unmatched, key_of(event->rank, event), message);
    return message;
}

void messages_on_posted(struct ledger *ledger, const struct meter_event *event)
{
    struct account *account = ledger_account(ledger, event->rank);
    struct operation *operation =
        ledger_entry(&account->operations, event->message.request, sizeof(*operation));
    *operation = (struct operation){
        .end = {event->rank, event->thread, ledger_thread(account, event->thread)->call.ordinal,
                event->message.call, ledger->now_ns, TIMELINE_NEVER, ++account->turn_count},
        .posted_mpi_ns = account->mpi_ns,
        .is_send = event->kind == METER_SEND_POSTED,
    };
    if (operation->is_send && (uint32_t)event->message.peer < ledger->board->job.rank_count) {
        operation->message = start_message(ledger, event, operation);
        account->messages++;
        account->bytes += event->message.bytes;
    }
}

void messages_on_matched(struct ledger *ledger, const struct meter_event *event)
{
    struct account *account = &ledger->accounts[event->rank];
    struct operation *receive = map_get(&account->operations, event->message.request);
    struct message *message = receive != NULL ? take_unmatched(&account->unmatched, event) : NULL;
    if (message != NULL) {
        receive->message = message;
        message->record.receiver = receive->end;
        message->receiver_since_ns = max_size(message->receiver_since_ns, receive->posted_mpi_ns);
        message->sender_since_ns = ledger_account(ledger, message->record.sender.rank)->mpi_ns;
    }
}

static struct timeline_end *end_of(const struct operation *operation)
{
    struct timeline_message *record = &operation->message->record;
    return operation->is_send ? &record->sender : &record->receiver;
}

static void forget_if_over(struct ledger *ledger, const struct meter_event *event,
                           struct operation *operation)
{
    if (operation->done && operation->released) {
        map_remove(&ledger->accounts[event->rank].operations, event->message.request);
        release(ledger, operation->message);
        free(operation);
    }
}

void messages_on_done(struct ledger *ledger, const struct meter_event *event)
{
    struct account *account = ledger_account(ledger, event->rank);
    struct operation *operation = map_get(&account->operations, event->message.request);
    if (operation == NULL) {
        return;
    }
    const struct message *message = operation->message;
    if (message != NULL) {
        end_of(operation)->done_ns = ledger->now_ns;
        coverage_add(&account->transfers,
                     operation->is_send ? message->sender_since_ns : message->receiver_since_ns,
                     account->mpi_ns);
    }
    operation->done = true;
    forget_if_over(ledger, event, operation);
}

void messages_on_released(struct ledger *ledger, const struct meter_event *event)
{
    struct account *account = &ledger->accounts[event->rank];
    struct operation *operation = map_get(&account->operations, event->message.request);
    if (operation == NULL) {
        return;
    }
    if (operation->done && operation->message != NULL) {
        struct timeline_end *end = end_of(operation);
        end->awaited_turn = ++account->turn_count;
        end->awaited_thread = event->thread;
        end->awaited_ordinal = ledger_thread(account, event->thread)->call.ordinal;
    }
    operation->released = true;
    forget_if_over(ledger, event, operation);
}

static void release_unmatched(struct ledger *ledger, struct map *unmatched)
{
    struct message *first = NULL;
    for (size_t cursor = 0; (first = map_next(unmatched, &cursor)) != NULL;) {
        for (struct message *next = NULL; first != NULL; first = next) {
            next = first->next;
            release(ledger, first);
        }
    }
    map_clear(unmatched);
}

static int compare_operations(const void *a, const void *b)
{
    uint64_t first = (*(const struct operation *const *)a)->end.posted_turn;
    uint64_t second = (*(const struct operation *const *)b)->end.posted_turn;
    return (first > second) - (first < second);
}

/* Requests are named by address, and the timeline's order must not depend on that. */
static void release_operations(struct ledger *ledger, struct map *operations)
{
    struct operation **sorted = memory_zeroed(operations->count + 1, sizeof(struct operation *));
    for (size_t i = 0, cursor = 0; i < operations->count; i++) {
        sorted[i] = map_next(operations, &cursor);
    }
    qsort((void *)sorted, operations->count, sizeof(struct operation *), compare_operations);
    for (size_t i = 0; i < operations->count; i++) {
        release(ledger, sorted[i]->message);
    }
    free((void *)sorted);
    ledger_free_entries(operations);
}

void messages_finish(struct ledger *ledger)
{
    for (uint32_t rank = 0; rank < ledger->board->job.rank_count; rank++) {
        release_operations(ledger, &ledger->accounts[rank].operations);
        release_unmatched(ledger, &ledger->accounts[rank].unmatched);
    }
}
