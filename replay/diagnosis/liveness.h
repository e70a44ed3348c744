/* Which threads of a snapshot can still move: those that run, and those that wait for them. */
#ifndef HANGAR_DIAGNOSIS_LIVENESS_H
#define HANGAR_DIAGNOSIS_LIVENESS_H

#include "replay/diagnosis/graph.h"
#include "replay/diagnosis/snapshot.h"

/* With all of these false, a thread that is not live is proved to be deadlocked. */
struct liveness_rules {
    bool unread_stays; /* What has left its sender, and has not been handed up, never will be. */
    bool quiescent;    /* Nothing runs, whatever the board says. */
    bool discount_heartbeat; /* A periodic thread will not take up work that it never did. */
    bool pollers_wait;       /* A thread that only polls will go on doing so. */
    bool ran_out_waits;      /* A thread with no more recorded calls will do nothing. */
};

/* All zeroes is ready for use. */
struct liveness {
    const struct snapshot *snapshot;
    struct liveness_rules rules;
    struct graph graph;
    graph_node threads, ranks, any_rank;
    struct rank_traits *traits;
    struct map comms, member_counts, fences; /* From a key or a fence's number to its node. */
};

void liveness_solve(struct liveness *liveness, const struct snapshot *snapshot,
                    struct liveness_rules rules);
void liveness_fini(struct liveness *liveness);

/* False for a thread that is live, and for a service thread that is merely idle. */
bool liveness_is_stuck(const struct liveness *liveness, const struct seen_thread *thread);

/* Whether any thread at all is live, or any rank is starting or exiting. */
bool liveness_has_motion(const struct liveness *liveness);

#endif
