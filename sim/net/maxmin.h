/* Max-min fair shares of links: no share can grow without shrinking one that is no larger. */
#ifndef HANGAR_SIM_NET_MAXMIN_H
#define HANGAR_SIM_NET_MAXMIN_H

#include <stdbool.h>
#include <stddef.h>

struct sim_link;

/* One link of a share's route. The caller sets only `link`. */
struct sim_hop {
    struct sim_link *link;
    struct sim_share *share;
    size_t index; /* Among the link's hops. */
};

struct sim_share {
    struct sim_hop *hops;
    size_t hop_count;
    bool is_unsettled; /* Within a solution. */
};

/* A link lasts until the run ends. */
struct sim_link *sim_link_create(double bytes_per_ns);

/* Returns an equal part of the share's most crowded link. Its fair rate is at least that. */
double sim_share_join(struct sim_share *share);
void sim_share_leave(struct sim_share *share);

/* Whether any other share is on one of its links. */
bool sim_share_is_contended(const struct sim_share *share);

/* Gives its fair rate to each share that the joins and leaves since the last call can affect. */
void sim_shares_solve(void (*set_rate)(struct sim_share *share, double bytes_per_ns));

#endif
