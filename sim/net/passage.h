/* The short cut for small packets: each takes its turn on the links of its route, and is no flow.
 */
#ifndef HANGAR_SIM_NET_PASSAGE_H
#define HANGAR_SIM_NET_PASSAGE_H

#include <stddef.h>
#include <stdint.h>

#define SIM_PASSAGE_OWN_LINKS 2

/* The links that a route shares with others. It needs no closing, and zeroed it has none. */
struct sim_passage {
    size_t count;
    union {
        struct sim_turns *own[SIM_PASSAGE_OWN_LINKS];
        struct sim_turns **listed; /* If there are more. */
    };
};

struct sim_passage sim_passage_between(size_t network, size_t from, size_t to);

/* When a packet will have passed every link; or SIM_NEVER, with no turn taken, if that would be
 * after the deadline. */
uint64_t sim_passage_take(const struct sim_passage *passage, uint64_t bytes, uint64_t deadline_ns);

/* Returns when the packets that are ahead of the flow will have passed. */
uint64_t sim_passage_begin_flow(const struct sim_passage *passage);
void sim_passage_end_flow(const struct sim_passage *passage);

#endif
