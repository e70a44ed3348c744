/* Progressive filling: all rates rise together, and those that cross a full link stop there. */
#include "sim/net/maxmin.h"

#include <math.h>

#include "sim/core/base.h"

/* Links that fill within this factor of each other are settled in one round. */
#define LEVEL_TOLERANCE 1.0001

struct sim_link {
    double bytes_per_ns;
    struct sim_hop **hops;
    size_t hop_count, hop_capacity;
    bool is_affected;
    /* Within a solution. */
    double spare_bytes_per_ns;
    size_t unsettled_count;
};

static struct sim_link **affected;
static size_t affected_count, affected_capacity;

struct sim_link *sim_link_create(double bytes_per_ns)
{
    struct sim_link *link = sim_alloc(sizeof *link);
    link->bytes_per_ns = bytes_per_ns;
    return link;
}

static void affect(struct sim_link *link)
{
    if (!link->is_affected) {
        link->is_affected = true;
        affected = sim_grow(affected, &affected_capacity, affected_count, sizeof(void *));
        affected[affected_count++] = link;
    }
}

static double lower(double a, double b)
{
    return a < b ? a : b;
}

double sim_share_join(struct sim_share *share)
{
    double bytes_per_ns = INFINITY;
    for (struct sim_hop *hop = share->hops; hop < share->hops + share->hop_count; hop++) {
        struct sim_link *link = hop->link;
        link->hops = sim_grow(link->hops, &link->hop_capacity, link->hop_count, sizeof(void *));
        hop->share = share;
        hop->index = link->hop_count++;
        link->hops[hop->index] = hop;
        affect(link);
        bytes_per_ns = lower(bytes_per_ns, link->bytes_per_ns / (double)link->hop_count);
    }
    return bytes_per_ns;
}

void sim_share_leave(struct sim_share *share)
{
    for (struct sim_hop *hop = share->hops; hop < share->hops + share->hop_count; hop++) {
        struct sim_link *link = hop->link;
        struct sim_hop *last = link->hops[--link->hop_count];
        link->hops[hop->index] = last;
        last->index = hop->index;
        affect(link);
    }
}

bool sim_share_is_contended(const struct sim_share *share)
{
    for (size_t i = 0; i < share->hop_count; i++) {
        if (share->hops[i].link->hop_count > 1) {
            return true;
        }
    }
    return false;
}

/* Empties a link, and draws in the others that its shares cross. */
static void unsettle(struct sim_link *link)
{
    link->spare_bytes_per_ns = link->bytes_per_ns;
    link->unsettled_count = link->hop_count;
    for (size_t i = 0; i < link->hop_count; i++) {
        struct sim_share *share = link->hops[i]->share;
        for (size_t k = 0; !share->is_unsettled && k < share->hop_count; k++) {
            affect(share->hops[k].link);
        }
        share->is_unsettled = true;
    }
}

static double full_at(const struct sim_link *link)
{
    return link->unsettled_count == 0 ? INFINITY
                                      : link->spare_bytes_per_ns / (double)link->unsettled_count;
}

/* Forgets the links that are settled, and returns the rate at which the next one fills. */
static double next_level(void)
{
    double level = INFINITY;
    size_t kept = 0;
    for (size_t i = 0; i < affected_count; i++) {
        struct sim_link *link = affected[i];
        link->is_affected = link->unsettled_count > 0;
        if (link->is_affected) {
            affected[kept++] = link;
            level = lower(level, full_at(link));
        }
    }
    affected_count = kept;
    return level;
}

static void settle(const struct sim_link *link, double level,
                   void (*set_rate)(struct sim_share *, double))
{
    for (size_t i = 0; i < link->hop_count; i++) {
        struct sim_share *share = link->hops[i]->share;
        if (!share->is_unsettled) {
            continue;
        }
        share->is_unsettled = false;
        for (size_t k = 0; k < share->hop_count; k++) {
            share->hops[k].link->spare_bytes_per_ns -= level;
            share->hops[k].link->unsettled_count--;
        }
        set_rate(share, level);
    }
}

void sim_shares_solve(void (*set_rate)(struct sim_share *share, double bytes_per_ns))
{
    for (size_t i = 0; i < affected_count; i++) {
        unsettle(affected[i]);
    }
    while (affected_count > 0) {
        double level = next_level();
        for (size_t i = 0; i < affected_count; i++) {
            if (full_at(affected[i]) <= level * LEVEL_TOLERANCE) {
                settle(affected[i], level, set_rate);
            }
        }
    }
}
