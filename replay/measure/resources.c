/* Connections, shortages, memory, pools, links and the algorithms that ran. */
#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"
#include "replay/measure/accounts.h"

#define NS_PER_SECOND 1e9

enum {
    MOST_LATE_PASSAGES = 1 << 16
};

struct peer_account {
    uint64_t connected; /* A bit for each link. */
    int64_t held_back;
};

struct pool_account {
    const char *name;
    int64_t limit;
    struct series series;
};

static const char *text_at(const struct ledger *ledger, board_ref text)
{
    return text != 0 && text < ledger->board->used_bytes ? board_at(ledger->board, text) : "";
}

static struct peer_account *peer_of(struct account *account, int32_t peer)
{
    return ledger_entry(&account->peers, (uint32_t)peer, sizeof(struct peer_account));
}

static enum delay delay_of(const struct peer_account *peer)
{
    return peer->connected != 0 ? DELAY_CREDIT : DELAY_CONNECTION;
}

static void on_held_back(struct account *account, const struct meter_event *event)
{
    if (event->held.shortage == METER_SHORT_OF_POOL) {
        account->held_back[DELAY_POOL] += event->held.change;
        return;
    }
    struct peer_account *peer = peer_of(account, event->held.peer);
    peer->held_back += event->held.change;
    account->held_back[delay_of(peer)] += event->held.change;
}

static void on_connection(struct account *account, const struct meter_event *event)
{
    struct peer_account *peer = peer_of(account, event->connection.peer);
    uint64_t link = (uint64_t)1 << ((uint32_t)event->connection.link % 64);
    bool connected = event->connection.state == CONNECTION_CONNECTED;
    if (connected == ((peer->connected & link) != 0)) {
        return;
    }
    account->held_back[delay_of(peer)] -= peer->held_back;
    peer->connected ^= link;
    account->held_back[delay_of(peer)] += peer->held_back;
    account->connections = connected ? account->connections + 1 : account->connections - 1;
    account->most_connections = (uint32_t)max_size(account->most_connections, account->connections);
}

static void on_pool(struct ledger *ledger, const struct meter_event *event)
{
    struct map *pools = &ledger->accounts[event->rank].pools;
    struct pool_account *pool = ledger_entry(pools, event->pool.number, sizeof(*pool));
    pool->name = text_at(ledger, event->pool.name);
    pool->limit = event->pool.limit;
    pool->series.kind = TIMELINE_POOL;
    series_set_level(&pool->series, ledger->now_ns, (float)event->pool.out);
}

static void on_algorithm(struct ledger *ledger, const struct meter_event *event)
{
    const char *operation = text_at(ledger, event->algorithm.operation);
    size_t i = 0;
    while (i < ledger->algorithm_count &&
           (ledger->algorithms[i].number != event->algorithm.number ||
            strcmp(ledger->algorithms[i].operation, operation) != 0)) {
        i++;
    }
    if (i == ledger->algorithm_count) {
        ledger->algorithms = memory_resize(ledger->algorithms, ++ledger->algorithm_count,
                                           sizeof(*ledger->algorithms));
        ledger->algorithms[i] = (struct algorithm_account){operation, event->algorithm.number, 0};
    }
    ledger->algorithms[i].calls++;
}

static void on_link(struct ledger *ledger, const struct meter_event *event)
{
    ledger->links = memory_resize(ledger->links, ledger->link_count + 1, sizeof(*ledger->links));
    struct link_account *link = &ledger->links[ledger->link_count++];
    *link = (struct link_account){.name = text_at(ledger, event->link.name),
                                  .bytes_per_ns = event->link.bytes_per_ns};
    if (ledger->sink.on_series != NULL) {
        link->series = memory_zeroed(1, sizeof(*link->series));
        link->series->kind = TIMELINE_LINK;
    }
}

static void admit(struct ledger *ledger, const struct passage *passage)
{
    ledger->horizon_ns = max_size(ledger->horizon_ns, passage->left_ns + 1);
    series_add(passage->series, passage->began_ns, passage->left_ns, (double)passage->bytes);
}

void resources_admit_late(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->late_count; i++) {
        admit(ledger, &ledger->late[i]);
    }
    ledger->late_count = 0;
}

static void on_traffic(struct ledger *ledger, const struct meter_event *event)
{
    if (event->traffic.link >= ledger->link_count) {
        return;
    }
    struct link_account *link = &ledger->links[event->traffic.link];
    link->bytes += event->traffic.bytes;
    if (link->series == NULL) {
        return;
    }
    struct passage passage = {link->series, event->traffic.began_ns, event->traffic.left_ns,
                              event->traffic.bytes};
    if (passage.began_ns <= ledger->end_ns) {
        admit(ledger, &passage);
        return;
    }
    if (ledger->late == NULL) {
        ledger->late = memory_alloc(MOST_LATE_PASSAGES * sizeof(passage));
    }
    ledger->late[ledger->late_count++] = passage;
    if (ledger->late_count == MOST_LATE_PASSAGES) {
        resources_admit_late(ledger);
    }
}

void resources_on_event(struct ledger *ledger, const struct meter_event *event)
{
    switch (event->kind) {
    case METER_HELD_BACK:
        on_held_back(ledger_account(ledger, event->rank), event);
        break;
    case METER_CONNECTION:
        on_connection(ledger_account(ledger, event->rank), event);
        break;
    case METER_USAGE:
        ledger->accounts[event->rank].peaks[(unsigned)event->usage.kind % USAGE_KIND_COUNT] =
            event->usage.amount;
        break;
    case METER_POOL:
        on_pool(ledger, event);
        break;
    case METER_ALGORITHM:
        on_algorithm(ledger, event);
        break;
    case METER_LINK:
        on_link(ledger, event);
        break;
    case METER_TRAFFIC:
        on_traffic(ledger, event);
        break;
    default:
        break;
    }
}

static void finish_pools(struct ledger *ledger, uint32_t rank)
{
    struct map *pools = &ledger->accounts[rank].pools;
    struct pool_account *pool = NULL;
    for (size_t cursor = 0; (pool = map_next(pools, &cursor)) != NULL;) {
        struct timeline_series out = {
            .name = pool->name, .rank = rank, .limit = pool->limit > 0 ? (double)pool->limit : 0};
        series_finish(&pool->series, ledger->horizon_ns, &out);
        ledger->sink.on_series(ledger->sink.context, &out);
    }
    ledger_free_entries(pools);
}

/* A transfer's bytes are spread evenly over its time, so a step may seem to be more than full. */
static void finish_link(struct ledger *ledger, struct link_account *link)
{
    struct timeline_series out = {.name = link->name, .limit = link->bytes_per_ns * NS_PER_SECOND};
    series_finish(link->series, ledger->horizon_ns, &out);
    for (size_t i = 0; i < out.count; i++) {
        double share = link->series->values[i] / (link->bytes_per_ns * (double)out.step_ns);
        link->series->values[i] = share < 1 ? (float)share : 1;
    }
    ledger->sink.on_series(ledger->sink.context, &out);
    free(link->series);
}

void resources_finish(struct ledger *ledger)
{
    for (uint32_t rank = 0; rank < ledger->board->job.rank_count; rank++) {
        finish_pools(ledger, rank);
        ledger_free_entries(&ledger->accounts[rank].peers);
    }
    for (size_t i = 0; i < ledger->link_count && ledger->sink.on_series != NULL; i++) {
        finish_link(ledger, &ledger->links[i]);
    }
    free(ledger->links);
    free(ledger->late);
    free(ledger->algorithms);
}
