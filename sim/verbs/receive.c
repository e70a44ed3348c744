#include "sim/verbs/receive.h"

#include <errno.h>
#include <stdlib.h>

#include "sim/core/base.h"
#include "sim/core/pacing.h"
#include "sim/verbs/qp.h"

void sim_receive_queue_init(struct sim_receive_queue *queue, uint32_t depth, uint32_t max_pieces)
{
    *queue = (struct sim_receive_queue){.runs.element_bytes = sizeof(struct sim_receive) +
                                                              max_pieces * sizeof(struct ibv_sge),
                                        .depth = sim_queue_depth(depth),
                                        .max_pieces = max_pieces};
    list_init(&queue->starved);
}

void sim_receive_queue_drop_oldest(struct sim_receive_queue *queue)
{
    struct sim_receive *run = sim_ring_at(&queue->runs, 0);
    queue->posted--;
    if (run->repeats == 0) {
        sim_ring_pop(&queue->runs);
        return;
    }
    run->repeats--;
    run->id += run->id_step;
    run->pieces[0].addr += run->address_step;
}

void sim_receive_queue_clear(struct sim_receive_queue *queue)
{
    sim_ring_free(&queue->runs);
    queue->posted = 0;
}

static bool extend_run(struct sim_receive *run, const struct ibv_recv_wr *request)
{
    const struct ibv_sge *first = run->pieces;
    const struct ibv_sge *next = request->sg_list;
    if (run->piece_count != 1 || request->num_sge != 1 || first->length != next->length ||
        first->lkey != next->lkey) {
        return false;
    }
    if (run->repeats == 0) {
        run->id_step = request->wr_id - run->id;
        run->address_step = next->addr - first->addr;
    }
    uint32_t steps = run->repeats + 1;
    bool follows = request->wr_id == run->id + steps * run->id_step &&
                   next->addr == first->addr + steps * run->address_step;
    run->repeats += follows;
    return follows;
}

static void start_run(struct sim_receive *run, const struct ibv_recv_wr *request)
{
    *run = (struct sim_receive){.id = request->wr_id, .piece_count = (uint32_t)request->num_sge};
    for (uint32_t i = 0; i < run->piece_count; i++) {
        run->pieces[i] = request->sg_list[i];
    }
}

static int post_one(struct sim_receive_queue *queue, const struct ibv_recv_wr *request)
{
    if (queue->posted >= queue->depth) {
        return ENOMEM;
    }
    if ((uint32_t)request->num_sge > queue->max_pieces) {
        return EINVAL;
    }
    struct sim_ring *runs = &queue->runs;
    if (runs->count == 0 || !extend_run(sim_ring_at(runs, runs->count - 1), request)) {
        start_run(sim_ring_push(runs), request);
    }
    queue->posted++;
    if (!list_empty(&queue->starved)) {
        sim_requesters_resume(&queue->starved);
    }
    return 0;
}

int sim_receive_queue_post(struct sim_receive_queue *queue, struct ibv_recv_wr *request,
                           struct ibv_recv_wr **refused)
{
    for (; request != NULL; request = request->next) {
        int error = post_one(queue, request);
        if (error != 0) {
            *refused = request;
            sim_call_was_fruitless();
            return error;
        }
    }
    return 0;
}

static void destroy_srq(struct sim_object *object)
{
    struct sim_srq *srq = container_of(object, struct sim_srq, object);
    sim_pd_of(srq->verbs.pd)->object.users--;
    sim_receive_queue_clear(&srq->queue);
    free(srq);
}

static bool is_valid_depth(uint32_t depth)
{
    return depth > 0 && depth <= (uint32_t)sim_device_limits.max_srq_wr;
}

SIM_EXPORT struct ibv_srq *ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *wanted)
{
    sim_call_begin();
    struct ibv_srq_attr *sizes = &wanted->attr;
    if (!is_valid_depth(sizes->max_wr) ||
        sizes->max_sge > (uint32_t)sim_device_limits.max_srq_sge ||
        !sim_device_has_room(pd->context, SIM_OBJECT_SRQ)) {
        return sim_verbs_fail(EINVAL);
    }
    struct sim_srq *srq = sim_alloc(sizeof *srq);
    srq->verbs =
        (struct ibv_srq){.context = pd->context, .srq_context = wanted->srq_context, .pd = pd};
    srq->limit = sizes->srq_limit;
    sim_receive_queue_init(&srq->queue, sizes->max_wr, sim_max(sizes->max_sge, 1));
    sizes->max_wr = srq->queue.depth;
    sizes->max_sge = srq->queue.max_pieces;
    sim_object_add(&srq->object, pd->context, SIM_OBJECT_SRQ, destroy_srq);
    sim_pd_of(pd)->object.users++;
    return &srq->verbs;
}

SIM_EXPORT int ibv_modify_srq(struct ibv_srq *verbs, struct ibv_srq_attr *wanted, int mask)
{
    sim_call_begin();
    struct sim_srq *srq = sim_srq_of(verbs);
    bool resizes = (mask & IBV_SRQ_MAX_WR) != 0;
    bool arms = (mask & IBV_SRQ_LIMIT) != 0;
    uint32_t needed = sim_max(srq->limit, srq->queue.posted);
    if ((resizes && (!is_valid_depth(wanted->max_wr) || wanted->max_wr < needed)) ||
        (arms && wanted->srq_limit > srq->queue.depth)) {
        return sim_verbs_result(EINVAL);
    }
    srq->queue.depth = resizes ? sim_queue_depth(wanted->max_wr) : srq->queue.depth;
    srq->limit = arms ? wanted->srq_limit : srq->limit;
    return 0;
}

SIM_EXPORT int ibv_query_srq(struct ibv_srq *verbs, struct ibv_srq_attr *attributes)
{
    sim_call_begin();
    const struct sim_srq *srq = sim_srq_of(verbs);
    *attributes = (struct ibv_srq_attr){srq->queue.depth, srq->queue.max_pieces, srq->limit};
    sim_call_was_fruitless();
    return 0;
}

SIM_EXPORT int ibv_destroy_srq(struct ibv_srq *srq)
{
    sim_call_begin();
    return sim_object_destroy(&sim_srq_of(srq)->object, "ibv_destroy_srq");
}

int sim_srq_post(struct ibv_srq *srq, struct ibv_recv_wr *request, struct ibv_recv_wr **refused)
{
    sim_call_begin();
    return sim_receive_queue_post(&sim_srq_of(srq)->queue, request, refused);
}

void sim_srq_check_limit(struct sim_srq *srq)
{
    if (srq->queue.posted < srq->limit) {
        srq->limit = 0;
        sim_object_report(&srq->object, (struct ibv_async_event){{.srq = &srq->verbs},
                                                                 IBV_EVENT_SRQ_LIMIT_REACHED});
    }
}
