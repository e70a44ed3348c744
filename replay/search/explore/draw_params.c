/* The techniques that set parameters. A correct program must finish with any value drawn here, so
 * ob1's ceiling on requests, retry counts and the finer fields of a queue are left alone. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "engine/base/memory.h"
#include "replay/search/explore/dice.h"

#define KIB UINT64_C(1024)

enum {
    NAME_BYTES = 64,
    SIMULATED_CALLS_PER_MPI_CALL = 200 /* More than most need, connections included. */
};

static bool is_pinned(const struct dice *dice, const char *name)
{
    return params_given(dice->job->pinned, name);
}

/* Sets btl_`btl`_`what` in every second run. */
static void maybe_set(struct dice *dice, const char *btl, const char *what, uint64_t least,
                      uint64_t most)
{
    char name[NAME_BYTES];
    snprintf(name, sizeof(name), "btl_%s_%s", btl, what);
    if (dice_one_in(dice, 2)) {
        dice_set(dice, name, dice_scale(dice, least, most));
    }
}

static void for_each_btl(struct dice *dice, void (*draw)(struct dice *dice, const char *btl))
{
    struct params resolved;
    draw_resolve(dice->draw, dice->job->stated, &resolved);
    char *rest = resolved.btl;
    for (const char *btl = NULL; (btl = strsep(&rest, ", ")) != NULL;) {
        draw(dice, btl);
    }
}

void draw_synchronous(struct dice *dice)
{
    uint64_t which = 1 + dice_below(dice, 3);
    if ((which & 1) != 0) {
        dice_set(dice, "mpi_synchronous_sends", 1);
    }
    if ((which & 2) != 0) {
        dice_set(dice, "mpi_synchronous_collectives", 1);
    }
}

/* Takes get, or both get and put, from a transport that has them. */
static void withhold_rdma(struct dice *dice, const char *btl)
{
    const int64_t put = 2;
    const int64_t get = 4;
    char name[NAME_BYTES];
    snprintf(name, sizeof(name), "btl_%s_flags", btl);
    const struct param *param = param_find(name);
    if (param != NULL) {
        int64_t flags = *(const int64_t *)((const char *)dice->job->stated + param->offset);
        dice_set(dice, name, (uint64_t)(flags & ~(dice_one_in(dice, 2) ? get : get | put)));
    }
}

static void draw_btl_limits(struct dice *dice, const char *btl)
{
    maybe_set(dice, btl, "eager_limit", PARAM_HEADER_ALLOWANCE, 64 * KIB);
    maybe_set(dice, btl, "max_send_size", KIB, 64 * KIB);
    if (dice_one_in(dice, 2)) {
        maybe_set(dice, btl, "rndv_eager_limit", 1, 16 * KIB);
        maybe_set(dice, btl, "rdma_pipeline_send_length", KIB, 64 * KIB);
        maybe_set(dice, btl, "rdma_pipeline_frag_size", 4 * KIB, 256 * KIB);
    }
    if (dice_one_in(dice, 3)) {
        withhold_rdma(dice, btl);
    }
    if (strcmp(btl, "openib") == 0 && dice_one_in(dice, 3)) {
        dice_set(dice, "mpi_leave_pinned", 0);
    }
}

void draw_limits(struct dice *dice)
{
    for_each_btl(dice, draw_btl_limits);
}

/* rdmacm needs the first queue to be per peer. */
static void draw_receive_queues(struct dice *dice)
{
    static const unsigned sizes[] = {256, 4096, 65536};
    bool per_peer =
        is_pinned(dice, "btl_openib_cpc_include") || is_pinned(dice, "btl_openib_cpc_exclude");
    char text[PARAM_TEXT_BYTES] = "";
    size_t used = 0;
    for (size_t i = dice_below(dice, ARRAY_LENGTH(sizes)); i < ARRAY_LENGTH(sizes); i++) {
        per_peer = (per_peer && used == 0) || dice_one_in(dice, 2);
        used += (size_t)snprintf(text + used, sizeof(text) - used, "%s%c,%u,%" PRIu64,
                                 used > 0 ? ":" : "", per_peer ? 'P' : 'S', sizes[i],
                                 dice_scale(dice, per_peer ? 4 : 8, 63));
    }
    dice_set_text(dice, "btl_openib_receive_queues", text);
}

static void draw_btl_pools(struct dice *dice, const char *btl)
{
    bool is_openib = strcmp(btl, "openib") == 0;
    /* With a bound on retries, a short shared queue is an error. */
    if (is_openib && !is_pinned(dice, "btl_openib_ib_rnr_retry")) {
        draw_receive_queues(dice);
    }
    maybe_set(dice, btl, "free_list_max", is_openib ? 8 : 1, is_openib ? 127 : 15);
    maybe_set(dice, btl, "fifo_size", 1, 15);
    maybe_set(dice, btl, "segment_size", 4 * KIB, 256 * KIB);
    maybe_set(dice, btl, "endpoint_cache", 1, KIB);
    /* A real kernel crawls with less than a few segments. */
    uint64_t least_bytes = dice->job->simulated ? 4 * KIB : 128 * KIB;
    maybe_set(dice, btl, "sndbuf", least_bytes, 128 * KIB);
    maybe_set(dice, btl, "rcvbuf", least_bytes, 128 * KIB);
}

void draw_pools(struct dice *dice)
{
    for_each_btl(dice, draw_btl_pools);
    if (dice_one_in(dice, 2)) {
        dice_set(dice, "pml_ob1_send_pipeline_depth", dice_scale(dice, 1, 7));
        dice_set(dice, "pml_ob1_recv_pipeline_depth", dice_scale(dice, 1, 7));
    }
}

/* Setting up every pair of ranks is too slow in a large job. */
void draw_connections(struct dice *dice)
{
    const uint32_t most_ranks = 32;
    switch (dice_below(dice, dice->job->rank_count <= most_ranks ? 4 : 2)) {
    case 0:
        dice_set(dice, "pmix_base_collect_data", 0);
        /* fallthrough */
    case 1:
        dice_set(dice, "pmix_base_async_modex", 1);
        break;
    case 2:
        dice_set(dice, "mpi_add_procs_cutoff", most_ranks + 1);
        break;
    default:
        dice_set(dice, "mpi_preconnect_all", 1);
    }
}

static uint64_t estimate_simulated_calls(const struct explored_job *job)
{
    return (job->survey.calls + job->rank_count) * SIMULATED_CALLS_PER_MPI_CALL;
}

void draw_priorities(struct dice *dice)
{
    uint64_t steps = estimate_simulated_calls(dice->job) / dice->job->rank_count;
    dice_set_text(dice, "sim_thread_order", "priority");
    dice_set(dice, "sim_priority_changes", dice_below(dice, 4));
    dice_set(dice, "sim_priority_steps", dice_scale(dice, 8, min_size(steps, INT32_MAX)));
}

/* A narrow window needs frequent pauses, and one that a sleep protects needs long ones. */
void draw_pauses(struct dice *dice)
{
    uint64_t period = dice_scale(dice, 2, dice_one_in(dice, 2) ? 15 : 511);
    uint64_t longest_us = dice_scale(dice, dice_one_in(dice, 2) ? 1250 : 1, 9999);
    uint64_t pauses = 1 + estimate_simulated_calls(dice->job) / period;
    longest_us = min_size(longest_us, dice_affordable_ns(dice, pauses) / 1000);
    if (longest_us > 0) {
        dice_set(dice, "sim_pause_period", period);
        dice_set(dice, "sim_pause_max_us", longest_us);
    }
}

void draw_wildcards(struct dice *dice)
{
    dice_set(dice, "replay_free_wildcards", 1);
}
