/* Completion queues and their channels. */
#ifndef HANGAR_SIM_VERBS_CQ_H
#define HANGAR_SIM_VERBS_CQ_H

#include "sim/verbs/device.h"

enum sim_cq_arming {
    SIM_CQ_UNARMED,
    SIM_CQ_ARMED_FOR_SOLICITED,
    SIM_CQ_ARMED,
};

struct sim_cq {
    struct ibv_cq verbs;
    struct sim_object object;
    struct sim_process *process;
    struct sim_ring completions;
    enum sim_cq_arming arming;
    struct sim_event_source notices;
};

static inline struct sim_cq *sim_cq_of(const struct ibv_cq *cq)
{
    return container_of(cq, struct sim_cq, verbs);
}

/* False if the queue is full. It then loses the completion, and raises an asynchronous event. */
bool sim_cq_add(struct ibv_cq *cq, const struct ibv_wc *completion, bool is_solicited);

int sim_cq_poll(struct ibv_cq *cq, int capacity, struct ibv_wc *completions);
int sim_cq_request_notice(struct ibv_cq *cq, int solicited_only);

#endif
