#include "engine/bml/bml.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/gate.h"
#include "engine/base/memory.h"
#include "engine/base/verbose.h"

static void insert_by_exclusivity(struct bml *bml, struct btl *btl)
{
    assert(bml->btl_count < BML_MAX_BTLS);
    btl->index = bml->btl_count;
    size_t at = bml->btl_count++;
    for (; at > 0 && bml->btls[at - 1]->limits.exclusivity < btl->limits.exclusivity; at--) {
        bml->btls[at] = bml->btls[at - 1];
    }
    bml->btls[at] = btl;
}

static void log_opened(const struct btl *btl)
{
    const struct btl_limits *limits = &btl->limits;
    verbose_log(VERBOSE_BTL, VERBOSE_CHOICES,
                "opened %s: exclusivity %" PRId64 ", eager limit %" PRId64
                ", max send size %" PRId64 "%s%s",
                btl->name, limits->exclusivity, limits->eager_limit, limits->max_send_size,
                (limits->flags & BTL_PUT) != 0 ? ", put" : "",
                (limits->flags & BTL_GET) != 0 ? ", get" : "");
}

enum hangar_status bml_open(struct bml *bml, const struct btl_context *context,
                            const struct btl_component *const *components,
                            struct hangar_error *error)
{
    *bml = (struct bml){.context = context};
    for (; *components != NULL; components++) {
        if (!params_selects(context->params->btl, (*components)->name)) {
            continue;
        }
        struct btl *btl = NULL;
        enum hangar_status status = (*components)->open(context, &btl, error);
        if (status != HANGAR_OK) {
            return status;
        }
        if (btl->disabled != NULL && context->place.rank == 0) {
            fprintf(stderr, "hangar: %s is not used: %s\n", btl->name, btl->disabled);
        }
        bml->closes_together |= btl->closes_together;
        insert_by_exclusivity(bml, btl);
        log_opened(btl);
    }
    return HANGAR_OK;
}

void bml_close(struct bml *bml)
{
    struct bml_peer *peer = NULL;
    for (size_t cursor = 0; (peer = map_next(&bml->peers, &cursor)) != NULL;) {
        free(peer->host_name);
        free(peer);
    }
    map_clear(&bml->peers);
    while (bml->btl_count > 0) {
        struct btl *btl = bml->btls[--bml->btl_count];
        btl->ops->close(btl);
    }
}

static _Noreturn void fail_unreachable(const struct bml *bml, int32_t rank)
{
    const struct world_place *place = &bml->context->place;
    char tried[128] = "";
    for (size_t i = 0; i < bml->btl_count; i++) {
        if (bml->btls[i]->disabled != NULL && rank != (int32_t)place->rank) {
            gate_fail(FAILURE_UNREACHABLE, EXIT_FAILURE,
                      "no transport leads from rank %u to rank %d, since %s is not used: %s",
                      place->rank, rank, bml->btls[i]->name, bml->btls[i]->disabled);
        }
        size_t used = strlen(tried);
        snprintf(tried + used, sizeof(tried) - used, "%s%s", i > 0 ? "," : "", bml->btls[i]->name);
    }
    gate_fail(FAILURE_UNREACHABLE, EXIT_FAILURE,
              "no transport leads from rank %u to rank %d (tried: %s); add %s to --mca btl",
              place->rank, rank, bml->btl_count > 0 ? tried : "none",
              rank == (int32_t)place->rank ? "self" : "one that does, such as tcp,");
}

static void mark_eager_routes(struct bml_peer *peer)
{
    int64_t lowest_us = INT64_MAX;
    for (size_t i = 0; i < peer->route_count; i++) {
        int64_t latency_us = peer->routes[i].endpoint->btl->limits.latency_us;
        lowest_us = latency_us < lowest_us ? latency_us : lowest_us;
    }
    for (size_t i = 0; i < peer->route_count; i++) {
        peer->routes[i].eager = peer->routes[i].endpoint->btl->limits.latency_us == lowest_us;
    }
}

static enum hangar_status offer_peer(struct btl *btl, int32_t rank, struct btl_endpoint **endpoint)
{
    enum {
        LOOKUP_ATTEMPTS = 4
    };
    for (int attempt = 0; attempt < LOOKUP_ATTEMPTS; attempt++) {
        enum hangar_status status = btl->ops->add_peer(btl, rank, endpoint);
        if (status == HANGAR_ERR_JOB_ENDED) {
            gate_stop();
        }
        if (status != HANGAR_AGAIN) {
            return status;
        }
    }
    gate_fail(FAILURE_UNREACHABLE, EXIT_FAILURE, "looking up rank %d's %s address failed %d times",
              rank, btl->name, LOOKUP_ATTEMPTS);
}

static size_t find_routes(struct bml *bml, int32_t rank, struct bml_route routes[BML_MAX_BTLS])
{
    size_t count = 0;
    for (size_t i = 0; i < bml->btl_count; i++) {
        struct btl *btl = bml->btls[i];
        if (count > 0 && btl->limits.exclusivity < routes[0].endpoint->btl->limits.exclusivity) {
            break;
        }
        struct btl_endpoint *endpoint = NULL;
        enum hangar_status status = offer_peer(btl, rank, &endpoint);
        if (status == HANGAR_OK) {
            routes[count++] = (struct bml_route){.endpoint = endpoint};
        } else {
            verbose_log(VERBOSE_BML, VERBOSE_CHOICES, "%s does not reach rank %d", btl->name, rank);
        }
    }
    return count;
}

static void log_route(const struct bml_route *route, int32_t rank)
{
    const struct btl *btl = route->endpoint->btl;
    verbose_log(VERBOSE_BML, VERBOSE_CHOICES, "using %s for %s rank %d, at %" PRId64 " Mbit/s",
                btl->name, route->eager ? "all messages to" : "long messages to", rank,
                btl->limits.bandwidth_mbps);
    if (route->eager) {
        verbose_log(VERBOSE_PML, VERBOSE_CHOICES,
                    "a send to rank %d over %s is eager up to %" PRId64 " bytes", rank, btl->name,
                    btl->limits.eager_limit - PARAM_HEADER_ALLOWANCE);
    }
}

static void name_host(const struct bml *bml, struct bml_peer *peer, int32_t rank)
{
    const struct board *board = bml->context->place.board;
    if (board->job.host_count < bml->context->params->memory.hostname_cutoff) {
        const char *name = board_host(board, board_rank(board, (uint32_t)rank)->host)->name;
        peer->host_name = memory_copy_text(name);
    }
    verbose_log(VERBOSE_BML, VERBOSE_EVENTS, "set up rank %d, on %s", rank,
                peer->host_name != NULL ? peer->host_name : "an unknown host");
}

static struct bml_peer *add_peer(struct bml *bml, int32_t rank)
{
    struct bml_route routes[BML_MAX_BTLS];
    size_t count = find_routes(bml, rank, routes);
    if (count == 0) {
        fail_unreachable(bml, rank);
    }
    struct bml_peer *peer = memory_zeroed(1, sizeof(*peer) + count * sizeof(routes[0]));
    peer->route_count = count;
    memcpy(peer->routes, routes, count * sizeof(routes[0]));
    mark_eager_routes(peer);
    name_host(bml, peer, rank);
    for (size_t i = 0; i < count; i++) {
        log_route(&peer->routes[i], rank);
    }
    map_put(&bml->peers, (uint64_t)rank, peer);
    return peer;
}

struct bml_peer *bml_peer(struct bml *bml, int32_t rank)
{
    struct bml_peer *peer = map_get(&bml->peers, (uint64_t)rank);
    return peer != NULL ? peer : add_peer(bml, rank);
}

struct btl_endpoint *bml_next_eager(struct bml_peer *peer)
{
    for (;;) {
        const struct bml_route *route = &peer->routes[peer->next_eager];
        peer->next_eager = peer->next_eager + 1 < peer->route_count ? peer->next_eager + 1 : 0;
        if (route->eager) {
            return route->endpoint;
        }
    }
}

static uint64_t busy_time(const struct bml_route *route)
{
    return route->bytes / max_size(1, (size_t)route->endpoint->btl->limits.bandwidth_mbps);
}

struct bml_route *bml_next_bulk(struct bml_peer *peer)
{
    struct bml_route *best = &peer->routes[0];
    for (size_t i = 1; i < peer->route_count; i++) {
        best = busy_time(&peer->routes[i]) < busy_time(best) ? &peer->routes[i] : best;
    }
    return best;
}
