/* The BTL management layer: which transports reach each peer, and what each is used for. The PML's
 * lock guards it. */
#ifndef HANGAR_BML_BML_H
#define HANGAR_BML_BML_H

#include "engine/base/map.h"
#include "engine/btl/btl.h"

enum {
    BML_MAX_BTLS = 8
};

struct bml_route {
    struct btl_endpoint *endpoint;
    bool eager;     /* It has the lowest latency, so it carries first fragments. */
    uint64_t bytes; /* Of long messages that it has been given. */
};

/* The routes of the highest exclusivity that reach the peer. */
struct bml_peer {
    char *host_name; /* For the log. NULL from orte_hostname_cutoff on. */
    size_t next_eager;
    size_t route_count;
    struct bml_route routes[];
};

struct bml {
    const struct btl_context *context;
    struct btl *btls[BML_MAX_BTLS]; /* By falling exclusivity. */
    size_t btl_count;
    bool closes_together; /* As any of them does. */
    struct map peers;
};

/* Opens the components that the `btl` parameter selects. */
enum hangar_status bml_open(struct bml *bml, const struct btl_context *context,
                            const struct btl_component *const *components,
                            struct hangar_error *error);
void bml_close(struct bml *bml);

/* Sets the peer up on first use. Ends the job if nothing reaches it. */
struct bml_peer *bml_peer(struct bml *bml, int32_t rank);

/* Round-robin over the eager routes. */
struct btl_endpoint *bml_next_eager(struct bml_peer *peer);

/* The route that is furthest behind its share of the bandwidth. Add what it is given to `bytes`. */
struct bml_route *bml_next_bulk(struct bml_peer *peer);

#endif
