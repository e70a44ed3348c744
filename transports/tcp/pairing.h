/* Which of two ranks' interfaces talk to each other. As in Open MPI this goes by their addresses
 * alone, so a pair that leads nowhere can be chosen. */
#ifndef HANGAR_TCP_PAIRING_H
#define HANGAR_TCP_PAIRING_H

#include "transports/tcp/interfaces.h"

struct tcp_pair {
    const struct tcp_interface *local; /* On this rank's card. */
    struct tcp_address remote;
    char remote_name[IFNAMSIZ];
    uint32_t speed_mbps; /* Of the slower end. */
};

/* Returns how many pairs there are. Both ranks find the same ones, in the same order. */
size_t tcp_pair_up(const struct tcp_card *local, const struct tcp_card *remote, bool is_lower_rank,
                   bool share_loopback, struct tcp_pair pairs[TCP_MAX_INTERFACES]);

#endif
