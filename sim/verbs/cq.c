#include "sim/verbs/cq.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "sim/core/base.h"
#include "sim/core/pacing.h"
#include "sim/core/scheduler.h"
#include "sim/net/host.h"
#include "sim/verbs/explain.h"

struct channel {
    struct ibv_comp_channel verbs;
    struct sim_object object;
    struct sim_event_queue *notices;
};

static struct channel *channel_of(const struct ibv_comp_channel *channel)
{
    return container_of(channel, struct channel, verbs);
}

static void destroy_channel(struct sim_object *object)
{
    struct channel *channel = container_of(object, struct channel, object);
    sim_events_close(channel->notices);
    free(channel);
}

SIM_EXPORT struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context)
{
    sim_call_begin();
    struct channel *channel = sim_alloc(sizeof *channel);
    channel->notices = sim_events_open(sim_explain_channel, &channel->verbs);
    channel->verbs = (struct ibv_comp_channel){.context = context, .fd = channel->notices->fd};
    sim_object_add(&channel->object, context, SIM_OBJECT_CHANNEL, destroy_channel);
    return &channel->verbs;
}

SIM_EXPORT int ibv_destroy_comp_channel(struct ibv_comp_channel *channel)
{
    sim_call_begin();
    return channel->refcnt > 0
               ? EBUSY
               : sim_object_destroy(&channel_of(channel)->object, "ibv_destroy_comp_channel");
}

static void destroy_cq(struct sim_object *object)
{
    struct sim_cq *cq = container_of(object, struct sim_cq, object);
    if (cq->verbs.channel != NULL) {
        sim_events_withdraw(channel_of(cq->verbs.channel)->notices, &cq->notices, NULL);
        cq->verbs.channel->refcnt--;
    }
    sim_polls_forget(object->device->process, &cq->verbs);
    sim_ring_free(&cq->completions);
    free(cq);
}

static bool is_valid_depth(int depth)
{
    return depth > 0 && depth <= sim_device_limits.max_cqe;
}

SIM_EXPORT struct ibv_cq *ibv_create_cq(struct ibv_context *context, int depth, void *cq_context,
                                        struct ibv_comp_channel *channel, int vector)
{
    sim_call_begin();
    if (!is_valid_depth(depth) || vector < 0 || vector >= context->num_comp_vectors ||
        (channel != NULL && channel->context != context) ||
        !sim_device_has_room(context, SIM_OBJECT_CQ)) {
        return sim_verbs_fail(EINVAL);
    }
    struct sim_cq *cq = sim_alloc(sizeof *cq);
    cq->verbs = (struct ibv_cq){.context = context,
                                .channel = channel,
                                .cq_context = cq_context,
                                .cqe = (int)sim_queue_depth((uint32_t)depth)};
    cq->process = sim_device_of(context)->process;
    cq->completions.element_bytes = sizeof(struct ibv_wc);
    sim_object_add(&cq->object, context, SIM_OBJECT_CQ, destroy_cq);
    if (channel != NULL) {
        channel->refcnt++;
    }
    return &cq->verbs;
}

SIM_EXPORT int ibv_resize_cq(struct ibv_cq *cq, int depth)
{
    sim_call_begin();
    if (!is_valid_depth(depth) || (uint32_t)depth < sim_cq_of(cq)->completions.count) {
        return sim_verbs_result(EINVAL);
    }
    cq->cqe = (int)sim_queue_depth((uint32_t)depth);
    return 0;
}

SIM_EXPORT int ibv_destroy_cq(struct ibv_cq *verbs)
{
    sim_call_begin();
    struct sim_cq *cq = sim_cq_of(verbs);
    if (cq->object.users == 0) {
        sim_events_await_acknowledgement(&cq->notices, "ibv_destroy_cq");
    }
    return sim_object_destroy(&cq->object, "ibv_destroy_cq");
}

static void give_notice(struct sim_cq *cq)
{
    cq->arming = SIM_CQ_UNARMED;
    if (cq->verbs.channel != NULL) {
        struct sim_event *notice = sim_alloc(sizeof *notice);
        notice->source = &cq->notices;
        sim_events_post(channel_of(cq->verbs.channel)->notices, notice);
    }
}

bool sim_cq_add(struct ibv_cq *verbs, const struct ibv_wc *completion, bool is_solicited)
{
    struct sim_cq *cq = sim_cq_of(verbs);
    if (cq->completions.count >= (uint32_t)verbs->cqe) {
        sim_object_report(&cq->object, (struct ibv_async_event){{.cq = verbs}, IBV_EVENT_CQ_ERR});
        return false;
    }
    *(struct ibv_wc *)sim_ring_push(&cq->completions) = *completion;
    bool is_urgent = is_solicited || completion->status != IBV_WC_SUCCESS;
    if (cq->arming >= (is_urgent ? SIM_CQ_ARMED_FOR_SOLICITED : SIM_CQ_ARMED)) {
        give_notice(cq);
    }
    sim_stir(cq->process);
    return true;
}

static void charge_for_receives(const struct ibv_wc *completions, int count)
{
    for (int i = 0; i < count && sim_self != NULL; i++) {
        if (completions[i].status == IBV_WC_SUCCESS && (completions[i].opcode & IBV_WC_RECV) != 0) {
            const struct spec_machine *machine = sim_host_machine(sim_self->process->host);
            size_t bytes = completions[i].opcode == IBV_WC_RECV ? completions[i].byte_len : 0;
            sim_spend_ns(machine->receive_overhead_ns +
                         sim_host_time_ns(bytes, machine->copy_bytes_per_ns));
        }
    }
}

int sim_cq_poll(struct ibv_cq *verbs, int capacity, struct ibv_wc *completions)
{
    sim_call_begin();
    struct sim_ring *ring = &sim_cq_of(verbs)->completions;
    int count = 0;
    for (; count < capacity && ring->count > 0; count++) {
        completions[count] = *(struct ibv_wc *)sim_ring_pop(ring);
    }
    if (count > 0) {
        sim_call_was_fruitful();
        charge_for_receives(completions, count);
    } else {
        sim_call_polled((struct sim_wait){"ibv_poll_cq", sim_explain_cq, verbs});
    }
    return count;
}

int sim_cq_request_notice(struct ibv_cq *verbs, int solicited_only)
{
    sim_call_begin();
    struct sim_cq *cq = sim_cq_of(verbs);
    if (cq->arming != SIM_CQ_ARMED) {
        cq->arming = solicited_only ? SIM_CQ_ARMED_FOR_SOLICITED : SIM_CQ_ARMED;
    }
    return 0;
}

SIM_EXPORT int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq,
                                void **cq_context)
{
    sim_call_begin();
    struct sim_event *notice = sim_events_take(channel_of(channel)->notices, "ibv_get_cq_event");
    if (notice == NULL) {
        return -1;
    }
    *cq = &container_of(notice->source, struct sim_cq, notices)->verbs;
    *cq_context = (*cq)->cq_context;
    free(notice);
    return 0;
}

SIM_EXPORT void ibv_ack_cq_events(struct ibv_cq *cq, unsigned count)
{
    sim_call_begin();
    cq->comp_events_completed += count;
    sim_events_acknowledge(&sim_cq_of(cq)->notices, count);
}
