#include "engine/coll/schedule.h"

#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"

enum step_kind {
    STEP_SEND,
    STEP_RECV,
    STEP_WAIT,
    STEP_COPY,
    STEP_COMBINE
};

struct step {
    enum step_kind kind;
    int32_t peer;
    struct coll_buffer from, to;
};

struct scratch {
    struct scratch *next;
    max_align_t bytes[];
};

const struct coll_type coll_byte = {.packed_bytes = 1, .extent_bytes = 1, .grain_bytes = 1};

/* ---- Building. ---- */

struct coll_schedule *coll_schedule_create(const struct coll_team *team, int32_t tag)
{
    struct coll_schedule *schedule = memory_alloc(sizeof *schedule);
    *schedule = (struct coll_schedule){.team = *team, .tag = tag};
    return schedule;
}

static void append(struct coll_schedule *schedule, struct step step)
{
    if (schedule->step_count == schedule->step_capacity) {
        schedule->step_capacity = max_size(16, 2 * schedule->step_capacity);
        schedule->steps = memory_resize(schedule->steps, schedule->step_capacity, sizeof step);
    }
    schedule->steps[schedule->step_count++] = step;
}

static int32_t comm_rank(const struct coll_schedule *schedule, int32_t member)
{
    return schedule->team.comm_ranks != NULL ? schedule->team.comm_ranks[member] : member;
}

void schedule_send(struct coll_schedule *schedule, struct coll_buffer buffer, int32_t peer)
{
    append(schedule,
           (struct step){.kind = STEP_SEND, .peer = comm_rank(schedule, peer), .from = buffer});
}

void schedule_recv(struct coll_schedule *schedule, struct coll_buffer buffer, int32_t peer)
{
    append(schedule,
           (struct step){.kind = STEP_RECV, .peer = comm_rank(schedule, peer), .to = buffer});
}

void schedule_wait(struct coll_schedule *schedule)
{
    append(schedule, (struct step){.kind = STEP_WAIT});
}

void schedule_exchange(struct coll_schedule *schedule, struct coll_buffer send, int32_t to,
                       struct coll_buffer recv, int32_t from)
{
    schedule_recv(schedule, recv, from);
    schedule_send(schedule, send, to);
    schedule_wait(schedule);
}

void schedule_copy(struct coll_schedule *schedule, struct coll_buffer from, struct coll_buffer to)
{
    append(schedule, (struct step){.kind = STEP_COPY, .from = from, .to = to});
}

void schedule_combine(struct coll_schedule *schedule, struct coll_buffer left,
                      struct coll_buffer right)
{
    append(schedule, (struct step){.kind = STEP_COMBINE, .from = left, .to = right});
}

bool schedule_require_pair(struct coll_schedule *schedule)
{
    if (schedule->team.size > 2) {
        schedule->own_block.error = HANGAR_ERR_INVALID;
    }
    return schedule->team.size <= 2;
}

struct coll_buffer schedule_scratch(struct coll_schedule *schedule, size_t count,
                                    const struct coll_type *type)
{
    struct scratch *scratch = memory_alloc(sizeof *scratch + count * type->extent_bytes);
    scratch->next = schedule->scratch;
    schedule->scratch = scratch;
    return (struct coll_buffer){scratch->bytes, count, type};
}

/* ---- Running. ---- */

static void convert(struct coll_buffer from, struct coll_buffer to, size_t bytes)
{
    const struct pml_layout *source = from.type->layout, *target = to.type->layout;
    if (source == NULL && target == NULL) {
        memmove(to.base, from.base, bytes);
    } else if (source == NULL) {
        target->unpack(target, to.base, 0, from.base, bytes);
    } else if (target == NULL) {
        source->pack(source, from.base, 0, to.base, bytes);
    } else {
        char packed[1024];
        for (size_t offset = 0; offset < bytes; offset += sizeof packed) {
            size_t piece_bytes = min_size(sizeof packed, bytes - offset);
            source->pack(source, from.base, offset, packed, piece_bytes);
            target->unpack(target, to.base, offset, packed, piece_bytes);
        }
    }
}

static void copy(struct coll_schedule *schedule, struct coll_buffer from, struct coll_buffer to)
{
    size_t bytes = min_size(buffer_bytes(from), buffer_bytes(to));
    if (bytes < buffer_bytes(from)) {
        schedule->own_block.bytes = bytes;
        schedule->own_block.sent_bytes = buffer_bytes(from);
        schedule->own_block.error = HANGAR_ERR_TRUNCATED;
    }
    if (bytes > 0 && (from.base != to.base || from.type != to.type)) {
        convert(from, to, bytes);
    }
}

static struct pml_message message_of(const struct coll_schedule *schedule,
                                     struct coll_buffer buffer, int32_t peer)
{
    return (struct pml_message){.comm = schedule->team.comm,
                                .base = buffer.base,
                                .bytes = buffer_bytes(buffer),
                                .layout = buffer.type->layout,
                                .peer = peer,
                                .tag = schedule->tag};
}

static bool advance(struct pml_request *batch, void *argument)
{
    struct coll_schedule *schedule = argument;
    bool started = false;
    while (schedule->next_step < schedule->step_count) {
        const struct step *step = &schedule->steps[schedule->next_step++];
        struct pml_message message;
        switch (step->kind) {
        case STEP_SEND:
            message = message_of(schedule, step->from, step->peer);
            pml_batch_send(batch, &message);
            started = true;
            break;
        case STEP_RECV:
            message = message_of(schedule, step->to, step->peer);
            pml_batch_recv(batch, &message);
            started = true;
            break;
        case STEP_WAIT:
            if (started) {
                return true;
            }
            break;
        case STEP_COPY:
            copy(schedule, step->from, step->to);
            break;
        case STEP_COMBINE:
            schedule->op.combine(&schedule->op, step->from.base, step->to.base, step->to.count);
            break;
        }
    }
    return started;
}

struct pml_request *coll_schedule_start(struct coll_schedule *schedule, bool background)
{
    schedule->own_block.source = comm_rank(schedule, schedule->team.rank);
    schedule->own_block.tag = schedule->tag;
    schedule->request = pml_batch_start(schedule->team.comm, advance, schedule, background);
    return schedule->request;
}

void coll_schedule_finish(struct coll_schedule *schedule, struct pml_status *status)
{
    pml_request_release(schedule->request, status);
    if (schedule->own_block.error != HANGAR_OK) {
        *status = schedule->own_block;
    }
    coll_schedule_free(schedule);
}

void coll_schedule_run(struct coll_schedule *schedule, struct pml_status *status)
{
    struct pml_request *request = coll_schedule_start(schedule, false);
    pml_wait_all(&request, 1);
    coll_schedule_finish(schedule, status);
}

void coll_schedule_free(struct coll_schedule *schedule)
{
    while (schedule->scratch != NULL) {
        struct scratch *scratch = schedule->scratch;
        schedule->scratch = scratch->next;
        free(scratch);
    }
    free(schedule->steps);
    free(schedule);
}
