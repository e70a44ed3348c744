/* The ledger's totals, as docs/predict.md describes them. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"
#include "replay/measure/accounts.h"

#define NS_PER_SECOND 1e9

enum {
    MOST_LINKS = 32
};

struct ranked {
    double weight;
    size_t index;
};

static double seconds(uint64_t ns)
{
    return (double)ns / NS_PER_SECOND;
}

static int heaviest_first(const void *a, const void *b)
{
    const struct ranked *first = a;
    const struct ranked *second = b;
    if (first->weight != second->weight) {
        return first->weight > second->weight ? -1 : 1;
    }
    return first->index < second->index ? -1 : 1;
}

static json_t *rank_to_json(const struct ledger *ledger, uint32_t rank)
{
    const struct account *account = &ledger->accounts[rank];
    const struct board *board = ledger->board;
    uint64_t end_ns = account->end_ns != 0 ? account->end_ns : ledger->end_ns;
    uint64_t total_ns = max_size(end_ns - account->begin_ns, account->mpi_ns);
    const int64_t *peaks = account->peaks;
    json_int_t buffer_bytes = peaks[USAGE_REGISTERED] + peaks[USAGE_POOLS];
    return json_pack("{si ss sfsfsfsf sfsfsf sIsI sisI sIsIsI}", "rank", (int)rank, "host",
                     board_host(board, board_rank(board, rank)->host)->name, "seconds",
                     seconds(total_ns), "compute_seconds", seconds(total_ns - account->mpi_ns),
                     "transfer_seconds", seconds(account->transfers.length), "waiting_seconds",
                     seconds(account->mpi_ns - account->transfers.length), "credit_seconds",
                     seconds(account->delayed_ns[DELAY_CREDIT]), "pool_seconds",
                     seconds(account->delayed_ns[DELAY_POOL]), "connect_seconds",
                     seconds(account->delayed_ns[DELAY_CONNECTION]), "messages",
                     (json_int_t)account->messages, "bytes", (json_int_t)account->bytes,
                     "connections", (int)account->most_connections, "queue_pairs",
                     (json_int_t)peaks[USAGE_QUEUE_PAIRS], "pinned_bytes",
                     (json_int_t)peaks[USAGE_PINNED], "buffer_bytes", buffer_bytes, "heap_bytes",
                     (json_int_t)peaks[USAGE_HEAP]);
}

static json_t *links_to_json(const struct ledger *ledger)
{
    struct ranked *order = memory_zeroed(ledger->link_count + 1, sizeof(*order));
    for (size_t i = 0; i < ledger->link_count; i++) {
        double busy_ns = (double)ledger->links[i].bytes / ledger->links[i].bytes_per_ns;
        order[i] = (struct ranked){busy_ns / (double)max_size(ledger->end_ns, 1), i};
    }
    qsort(order, ledger->link_count, sizeof(*order), heaviest_first);
    json_t *links = json_array();
    for (size_t i = 0; i < min_size(ledger->link_count, MOST_LINKS); i++) {
        const struct link_account *link = &ledger->links[order[i].index];
        json_array_append_new(links, json_pack("{ss sI sf sf}", "name", link->name, "bytes",
                                               (json_int_t)link->bytes, "bytes_per_second",
                                               link->bytes_per_ns * NS_PER_SECOND, "utilisation",
                                               order[i].weight));
    }
    free(order);
    return links;
}

static json_t *calls_to_json(const struct ledger *ledger)
{
    struct ranked order[CALL_KIND_COUNT];
    size_t count = 0;
    for (size_t kind = CALL_FIRST_MPI; kind < CALL_KIND_COUNT; kind++) {
        if (ledger->calls[kind].count > 0) {
            order[count++] = (struct ranked){seconds(ledger->calls[kind].ns), kind};
        }
    }
    qsort(order, count, sizeof(*order), heaviest_first);
    json_t *calls = json_array();
    for (size_t i = 0; i < count; i++) {
        json_array_append_new(calls,
                              json_pack("{ss sI sf}", "name", call_name(order[i].index), "count",
                                        (json_int_t)ledger->calls[order[i].index].count, "seconds",
                                        order[i].weight));
    }
    return calls;
}

/* As the parameter that would force it spells it. */
static json_t *algorithm_name(const struct algorithm_account *algorithm)
{
    char parameter[64];
    snprintf(parameter, sizeof(parameter), "coll_tuned_%s_algorithm", algorithm->operation);
    const struct param *param = param_find(parameter);
    const char *name = param != NULL ? param->names : "";
    for (int32_t number = 0; number < algorithm->number && strchr(name, ',') != NULL; number++) {
        name = strchr(name, ',') + 1;
    }
    return json_stringn(name, strcspn(name, ","));
}

static json_t *algorithms_to_json(const struct ledger *ledger)
{
    json_t *algorithms = json_array();
    for (size_t i = 0; i < ledger->algorithm_count; i++) {
        const struct algorithm_account *algorithm = &ledger->algorithms[i];
        json_array_append_new(algorithms, json_pack("{ss so sI}", "operation", algorithm->operation,
                                                    "algorithm", algorithm_name(algorithm), "count",
                                                    (json_int_t)algorithm->calls));
    }
    return algorithms;
}

json_t *totals_to_json(const struct ledger *ledger)
{
    json_t *ranks = json_array();
    json_int_t messages = 0;
    json_int_t bytes = 0;
    for (uint32_t rank = 0; rank < ledger->board->job.rank_count; rank++) {
        json_array_append_new(ranks, rank_to_json(ledger, rank));
        messages += (json_int_t)ledger->accounts[rank].messages;
        bytes += (json_int_t)ledger->accounts[rank].bytes;
    }
    return json_pack("{sf sIsI so so so so}", "seconds", seconds(ledger->end_ns), "messages",
                     messages, "bytes", bytes, "ranks", ranks, "links", links_to_json(ledger),
                     "calls", calls_to_json(ledger), "algorithms", algorithms_to_json(ledger));
}
