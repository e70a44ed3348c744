#include "engine/coll/schedule.h"

#include <stdlib.h>

#include "engine/base/memory.h"

enum step_kind {
    STEP_SEND,
    STEP_RECV,
    STEP_WAIT,
    STEP_COPY,
    STEP_COMBINE,
    STEP_CONTINUE
};

struct step {
    enum step_kind kind;
    int32_t peer;
    union {
        struct {
            struct coll_buffer from, to;
        };
        struct {
            coll_continuation *next;
            void *argument;
        };
    };
};

const struct coll_type coll_byte = {
    .packed_bytes = 1, .extent_bytes = 1, .grain_bytes = 1, .span = {0, 1}};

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
    const struct coll_team *team = &schedule->team;
    if (member >= team->size) {
        return team->remote_first + member - team->size;
    }
    return team->comm_ranks != NULL ? team->comm_ranks[member] : team->first + member;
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

void coll_schedule_then(struct coll_schedule *schedule, coll_continuation *next, void *argument)
{
    schedule_wait(schedule);
    append(schedule, (struct step){.kind = STEP_CONTINUE, .next = next, .argument = argument});
}

struct coll_buffer schedule_scratch(struct coll_schedule *schedule, size_t count,
                                    const struct coll_type *type)
{
    size_t index = schedule->memory_count++;
    if ((index & (index - 1)) == 0) {
        schedule->memories = memory_resize(schedule->memories, 2 * index + 1, sizeof(void *));
    }
    return coll_buffer_create(count, type, &schedule->memories[index]);
}

void *coll_schedule_memory(struct coll_schedule *schedule, size_t bytes)
{
    return schedule_scratch(schedule, bytes, &coll_byte).base;
}

/* ---- Running. ---- */

static void copy(struct coll_schedule *schedule, struct coll_buffer from, struct coll_buffer to)
{
    size_t bytes = coll_copy(from, to);
    if (bytes < buffer_bytes(from)) {
        schedule->own_block.bytes = bytes;
        schedule->own_block.sent_bytes = buffer_bytes(from);
        schedule->own_block.error = HANGAR_ERR_TRUNCATED;
    }
}

static void continue_with(struct coll_schedule *schedule, coll_continuation *next, void *argument)
{
    if (schedule->own_block.error == HANGAR_OK) {
        enum hangar_status status = next(schedule, argument);
        schedule->own_block.error = status != HANGAR_OK ? status : schedule->own_block.error;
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
            coll_combine(&schedule->op, step->from, step->to);
            break;
        case STEP_CONTINUE:
            continue_with(schedule, step->next, step->argument);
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
    for (size_t i = 0; i < schedule->memory_count; i++) {
        free(schedule->memories[i]);
    }
    free(schedule->memories);
    free(schedule->steps);
    free(schedule);
}
