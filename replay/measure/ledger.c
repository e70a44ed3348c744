#include "replay/measure/ledger.h"

#include <stdlib.h>

#include "engine/base/memory.h"
#include "replay/measure/accounts.h"

struct ledger *ledger_open(struct board *board, struct meter_settings settings,
                           const struct timeline_sink *sink)
{
    struct ledger *ledger = memory_zeroed(1, sizeof(*ledger));
    board->job.meter = board_alloc(board, sizeof(struct meter));
    board->job.params.memory.accounting = true;
    ledger->board = board;
    ledger->sink = sink != NULL ? *sink : (struct timeline_sink){0};
    ledger->meter = board_at(board, board->job.meter);
    ledger->meter->settings = settings;
    ledger->meter->wants_pools = ledger->sink.on_series != NULL;
    ledger->accounts = memory_zeroed(board->job.rank_count, sizeof(*ledger->accounts));
    return ledger;
}

void *ledger_entry(struct map *map, uint64_t key, size_t bytes)
{
    void *entry = map_get(map, key);
    if (entry == NULL) {
        entry = memory_zeroed(1, bytes);
        map_put(map, key, entry);
    }
    return entry;
}

void ledger_free_entries(struct map *map)
{
    void *entry = NULL;
    for (size_t cursor = 0; (entry = map_next(map, &cursor)) != NULL;) {
        free(entry);
    }
    map_clear(map);
}

struct account *ledger_account(struct ledger *ledger, uint32_t rank)
{
    struct account *account = &ledger->accounts[rank];
    uint64_t passed_ns = account->threads_in_mpi > 0 ? ledger->now_ns - account->updated_ns : 0;
    account->updated_ns = ledger->now_ns;
    account->mpi_ns += passed_ns;
    /* A shortage fills the queues behind it, so only the first cause is charged. */
    for (enum delay delay = 0; delay < DELAY_COUNT; delay++) {
        if (account->held_back[delay] > 0) {
            account->delayed_ns[delay] += passed_ns;
            break;
        }
    }
    return account;
}

struct thread_account *ledger_thread(struct account *account, uint32_t thread)
{
    return ledger_entry(&account->threads, thread, sizeof(struct thread_account));
}

static void end_call(struct ledger *ledger, struct account *account, struct thread_account *thread)
{
    struct timeline_call *call = &thread->call;
    if (!thread->in_call) {
        return;
    }
    thread->in_call = false;
    call->end_ns = ledger->now_ns;
    account->threads_in_mpi -= call->kind >= CALL_FIRST_MPI;
    ledger->calls[call->kind].count++;
    ledger->calls[call->kind].ns += call->end_ns - call->begin_ns;
    if (ledger->sink.on_call != NULL) {
        ledger->sink.on_call(ledger->sink.context, call);
    }
}

static void on_call_event(struct ledger *ledger, const struct meter_event *event)
{
    struct account *account = ledger_account(ledger, event->rank);
    account->begin_ns = account->threads.count == 0 ? ledger->now_ns : account->begin_ns;
    struct thread_account *thread = ledger_thread(account, event->thread);
    end_call(ledger, account, thread);
    enum call_kind kind = event->call.kind;
    if (event->kind == METER_CALL_END || (unsigned)kind >= CALL_KIND_COUNT) {
        return;
    }
    thread->call = (struct timeline_call){.rank = event->rank,
                                          .thread = event->thread,
                                          .ordinal = thread->call_count++,
                                          .kind = kind,
                                          .site = event->call.site,
                                          .begin_ns = ledger->now_ns};
    thread->in_call = true;
    account->threads_in_mpi += kind >= CALL_FIRST_MPI;
    account->end_ns = kind == CALL_EXIT ? ledger->now_ns : account->end_ns;
    if (kind == CALL_EXIT || kind == CALL_THREAD_EXIT) {
        end_call(ledger, account, thread);
    }
}

static void on_joined(const struct ledger *ledger, const struct meter_event *event)
{
    struct timeline_member member = {event->member.comm, event->member.size, event->member.rank,
                                     event->rank};
    if (ledger->sink.on_member != NULL && member.comm_rank < member.comm_size &&
        member.comm_size <= ledger->board->job.rank_count) {
        ledger->sink.on_member(ledger->sink.context, &member);
    }
}

static void on_collective(struct ledger *ledger, const struct meter_event *event)
{
    struct thread_account *thread = ledger_thread(&ledger->accounts[event->rank], event->thread);
    thread->call.comm = event->collective.comm;
    thread->call.root = event->collective.root;
}

/* The program can write on the board by mistake, so what serves as an index is checked. */
static void take(struct ledger *ledger, const struct meter_event *event)
{
    if (event->rank >= ledger->board->job.rank_count || event->time_ns < ledger->now_ns) {
        return;
    }
    ledger->now_ns = event->time_ns;
    if (event->kind < METER_LINK) {
        ledger->end_ns = event->time_ns;
        resources_admit_late(ledger);
    }
    switch (event->kind) {
    case METER_CALL_BEGIN:
    case METER_CALL_END:
        on_call_event(ledger, event);
        break;
    case METER_JOINED:
        on_joined(ledger, event);
        break;
    case METER_COLLECTIVE:
        on_collective(ledger, event);
        break;
    case METER_SEND_POSTED:
    case METER_RECEIVE_POSTED:
        messages_on_posted(ledger, event);
        break;
    case METER_MATCHED:
        messages_on_matched(ledger, event);
        break;
    case METER_REQUEST_DONE:
        messages_on_done(ledger, event);
        break;
    case METER_RELEASED:
        messages_on_released(ledger, event);
        break;
    default:
        resources_on_event(ledger, event);
    }
}

void ledger_drain(struct ledger *ledger)
{
    struct meter *meter = ledger->meter;
    uint64_t next = meter->drained;
    for (uint64_t end = min_size(meter->written, next + METER_RING_EVENTS); next < end; next++) {
        take(ledger, &meter->ring[next % METER_RING_EVENTS]);
    }
    meter->drained = next;
}

static void finish_calls(struct ledger *ledger, uint32_t rank)
{
    struct account *account = ledger_account(ledger, rank);
    struct thread_account *thread = NULL;
    for (size_t cursor = 0; (thread = map_next(&account->threads, &cursor)) != NULL;) {
        thread->call.unfinished = true;
        end_call(ledger, account, thread);
    }
    ledger_free_entries(&account->threads);
}

json_t *ledger_close(struct ledger *ledger)
{
    ledger_drain(ledger);
    ledger->horizon_ns = max_size(ledger->horizon_ns, ledger->end_ns);
    ledger->now_ns = ledger->end_ns;
    uint32_t rank_count = ledger->board->job.rank_count;
    for (uint32_t rank = 0; rank < rank_count; rank++) {
        finish_calls(ledger, rank);
    }
    json_t *totals = totals_to_json(ledger);
    messages_finish(ledger);
    resources_finish(ledger);
    for (uint32_t rank = 0; rank < rank_count; rank++) {
        free(ledger->accounts[rank].transfers.pieces);
    }
    free(ledger->accounts);
    free(ledger);
    return totals;
}
