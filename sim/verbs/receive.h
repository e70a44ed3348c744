/* Receive queues, a queue pair's own or shared. Posting only notes where the buffers are. */
#ifndef HANGAR_SIM_VERBS_RECEIVE_H
#define HANGAR_SIM_VERBS_RECEIVE_H

#include "sim/verbs/memory.h"

/* A receive, and those after it that differ only by equal steps. A program posts hundreds so. */
struct sim_receive {
    uint64_t id;
    uint32_t piece_count, repeats;
    uint64_t id_step, address_step;
    struct ibv_sge pieces[];
};

struct sim_receive_queue {
    struct sim_ring runs;
    uint32_t posted;
    uint32_t depth, max_pieces;
    struct list starved; /* Requesters that retry for ever, parked until a buffer comes. */
};

struct sim_srq {
    struct ibv_srq verbs;
    struct sim_object object;
    struct sim_receive_queue queue;
    uint32_t limit; /* 0 unless it is armed. */
};

static inline struct sim_srq *sim_srq_of(const struct ibv_srq *srq)
{
    return container_of(srq, struct sim_srq, verbs);
}

void sim_receive_queue_init(struct sim_receive_queue *queue, uint32_t depth, uint32_t max_pieces);
int sim_receive_queue_post(struct sim_receive_queue *queue, struct ibv_recv_wr *request,
                           struct ibv_recv_wr **refused);

static inline const struct sim_receive *
sim_receive_queue_oldest(const struct sim_receive_queue *queue)
{
    return sim_ring_at(&queue->runs, 0);
}

void sim_receive_queue_drop_oldest(struct sim_receive_queue *queue);
void sim_receive_queue_clear(struct sim_receive_queue *queue);

int sim_srq_post(struct ibv_srq *srq, struct ibv_recv_wr *request, struct ibv_recv_wr **refused);

/* To be called when a buffer has been taken. */
void sim_srq_check_limit(struct sim_srq *srq);

#endif
