/* The protocol half of the runtime client. */
#include "engine/runtime/client.h"

#include <stdlib.h>
#include <string.h>

#include "engine/base/defect.h"
#include "engine/base/gate.h"
#include "engine/base/lock.h"
#include "engine/base/memory.h"
#include "engine/base/notes.h"
#include "engine/runtime/channel.h"
#include "engine/runtime/modex.h"

struct request {
    struct list node;
    uint32_t id;
    runtime_callback *callback;
    void *argument;
};

struct runtime {
    struct inbox_source source;
    struct board_rank *record;
    uint32_t rank_count;
    struct reactor reactor;
    struct inbox *inbox;
    struct gate_thread *thread;
    struct waiter stop; /* The progress thread's one wait. */

    struct lock lock; /* Guards the rest. Never held across a callback. */
    struct runtime_channel channel;
    struct modex own_keys;
    struct list requests, handlers;
    uint32_t last_request;
    bool job_ended;
};

/* A blocking call, waiting for its callback. */
struct answer {
    struct waiter waiter;
    struct wait reason;
    enum hangar_status status;
    void *value;
    size_t value_bytes;
};

static void finish_requests(struct list *requests, enum hangar_status status,
                            const struct runtime_event *reply)
{
    struct list *node = NULL;
    while ((node = list_pop_front(requests)) != NULL) {
        struct request *request = container_of(node, struct request, node);
        if (request->callback != NULL) {
            request->callback(status, reply != NULL ? reply->payload : NULL,
                              reply != NULL ? reply->payload_bytes : 0, request->argument);
        }
        free(request);
    }
}

static void on_reply(struct runtime *runtime, const struct runtime_event *reply, bool found)
{
    struct list answered;
    list_init(&answered);
    lock_acquire(&runtime->lock);
    list_for_each (node, &runtime->requests) {
        if (container_of(node, struct request, node)->id == reply->event.channel) {
            list_remove(node);
            list_push_back(&answered, node);
        }
    }
    lock_release(&runtime->lock);
    finish_requests(&answered, found ? HANGAR_OK : HANGAR_ERR_NOT_FOUND, reply);
}

static void on_job_event(struct runtime *runtime, enum runtime_job_event event, int32_t rank)
{
    struct list abandoned;
    list_init(&abandoned);
    lock_acquire(&runtime->lock);
    runtime->job_ended = true; /* From here on the list of handlers does not change. */
    list_splice(&abandoned, &runtime->requests);
    lock_release(&runtime->lock);
    list_for_each (node, &runtime->handlers) {
        struct runtime_handler *handler = container_of(node, struct runtime_handler, node);
        if (handler->handle(handler, event, rank)) {
            break;
        }
    }
    finish_requests(&abandoned, HANGAR_ERR_JOB_ENDED, NULL);
}

static void on_hanging_up(struct runtime *runtime)
{
    lock_acquire(&runtime->lock);
    runtime->job_ended = true;
    lock_release(&runtime->lock);
}

static void discard_event(struct inbox_event *event)
{
    free(container_of(event, struct runtime_event, event));
}

static void handle_event(struct inbox_source *source, struct inbox_event *event)
{
    struct runtime *runtime = container_of(source, struct runtime, source);
    uint32_t type = RUNTIME_DONE + event->kind;
    gate_fault_pause(FAULT_STALL_RUNTIME, FAULT_ANY);
    if (type == RUNTIME_DONE || type == RUNTIME_NOT_FOUND) {
        on_reply(runtime, container_of(event, struct runtime_event, event), type == RUNTIME_DONE);
    } else if (type == RUNTIME_HANGING_UP) {
        on_hanging_up(runtime);
    } else {
        on_job_event(runtime,
                     type == RUNTIME_PEER_ABORTED ? RUNTIME_EVENT_ABORTED : RUNTIME_EVENT_DIED,
                     event->peer);
    }
    discard_event(event);
}

static void ask(struct runtime *runtime, struct runtime_header header, const char *key,
                runtime_callback *callback, void *argument)
{
    lock_acquire(&runtime->lock);
    bool job_ended = runtime->job_ended;
    if (!job_ended) {
        struct request *request = memory_alloc(sizeof(*request));
        header.request = ++runtime->last_request;
        *request =
            (struct request){.id = header.request, .callback = callback, .argument = argument};
        list_push_back(&runtime->requests, &request->node);
        runtime_channel_send(&runtime->channel, header, key, NULL, 0);
    }
    lock_release(&runtime->lock);
    if (job_ended && callback != NULL) {
        callback(HANGAR_ERR_JOB_ENDED, NULL, 0, argument);
    }
}

static void tell(struct runtime *runtime, enum runtime_message_type type)
{
    lock_acquire(&runtime->lock);
    runtime_channel_send(&runtime->channel, (struct runtime_header){.type = type}, NULL, NULL, 0);
    lock_release(&runtime->lock);
}

static void describe_answer(struct waiter *waiter, struct wait *wait)
{
    *wait = container_of(waiter, struct answer, waiter)->reason;
}

static void on_answer(enum hangar_status status, const void *value, size_t value_bytes,
                      void *argument)
{
    struct answer *answer = argument;
    answer->status = status;
    if (status == HANGAR_OK && value_bytes != answer->value_bytes) {
        answer->status = HANGAR_ERR_PROTOCOL;
    } else if (status == HANGAR_OK && value_bytes > 0) {
        memcpy(answer->value, value, value_bytes);
    }
    waiter_signal(&answer->waiter);
}

void runtime_add_handler(struct runtime *runtime, struct runtime_handler *handler)
{
    lock_acquire(&runtime->lock);
    if (!runtime->job_ended) {
        list_push_back(&runtime->handlers, &handler->node);
    }
    lock_release(&runtime->lock);
}

enum hangar_status runtime_put(struct runtime *runtime, const char *key, const void *value,
                               size_t value_bytes)
{
    char padded[RUNTIME_KEY_BYTES] = {0};
    if (strlen(key) >= sizeof(padded) || value_bytes > RUNTIME_MAX_PAYLOAD_BYTES - sizeof(padded)) {
        return HANGAR_ERR_INVALID;
    }
    note_text(padded, sizeof(padded), key);
    lock_acquire(&runtime->lock);
    enum hangar_status status = modex_add(&runtime->own_keys, padded, "", 0);
    if (status == HANGAR_OK) {
        runtime_channel_send(&runtime->channel, (struct runtime_header){.type = RUNTIME_PUT},
                             padded, value, value_bytes);
    }
    lock_release(&runtime->lock);
    return status;
}

void runtime_commit(struct runtime *runtime)
{
    runtime->record->published = true;
    tell(runtime, RUNTIME_COMMIT);
}

void runtime_get_async(struct runtime *runtime, int32_t rank, const char *key,
                       runtime_callback *callback, void *argument)
{
    char padded[RUNTIME_KEY_BYTES] = {0};
    note_text(padded, sizeof(padded), key);
    ask(runtime, (struct runtime_header){.type = RUNTIME_GET, .rank = (uint32_t)rank}, padded,
        callback, argument);
}

enum hangar_status runtime_get(struct runtime *runtime, int32_t rank, const char *key, void *value,
                               size_t value_bytes)
{
    gate_fault_pause(FAULT_DELAY_MODEX, rank);
    if (gate_fault(FAULT_MODEX, rank) != NULL) {
        return HANGAR_AGAIN;
    }
    struct answer answer = {
        .reason = {.kind = WAIT_MODEX, .peer = rank}, .value = value, .value_bytes = value_bytes};
    note_text(answer.reason.text, sizeof(answer.reason.text), key);
    waiter_init(&answer.waiter, describe_answer);
    runtime_get_async(runtime, rank, key, on_answer, &answer);
    inbox_wait(NULL, &answer.waiter);
    return answer.status;
}

void runtime_fence_async(struct runtime *runtime, runtime_callback *callback, void *argument)
{
    gate_fact(FACT_FENCE,
              (int64_t[FACT_MAX_FIELDS]){++runtime->record->fences, runtime->rank_count});
    ask(runtime, (struct runtime_header){.type = RUNTIME_FENCE}, NULL, callback, argument);
}

enum hangar_status runtime_fence(struct runtime *runtime, struct inbox *inbox)
{
    struct answer answer = {.reason = {.kind = WAIT_FENCE, .fence = runtime->record->fences + 1}};
    waiter_init(&answer.waiter, describe_answer);
    runtime_fence_async(runtime, on_answer, &answer);
    inbox_wait(inbox, &answer.waiter);
    return answer.status;
}

void runtime_abort(struct runtime *runtime)
{
    tell(runtime, RUNTIME_ABORT);
}

static void *run_progress_thread(void *argument)
{
    struct runtime *runtime = argument;
    inbox_wait(runtime->inbox, &runtime->stop);
    return NULL;
}

struct runtime *runtime_start(const struct world_place *place, struct hangar_error *error)
{
    static const char *const event_names[] = {"the launcher's reply",    "the launcher's refusal",
                                              "word of an abort",        "word of a death",
                                              "the launcher's farewell", NULL};
    const struct job *job = &place->board->job;
    struct runtime *runtime = memory_zeroed(1, sizeof(*runtime));
    runtime->source =
        (struct inbox_source){SOURCE_RUNTIME, "runtime", event_names, handle_event, discard_event};
    runtime->record = board_rank(place->board, place->rank);
    runtime->rank_count = job->rank_count;
    lock_init(&runtime->lock, "runtime lock", true);
    list_init(&runtime->requests);
    list_init(&runtime->handlers);
    if (reactor_init(&runtime->reactor, error) != HANGAR_OK) {
        goto err_free;
    }
    runtime->inbox = inbox_create(&runtime->reactor.wire, 0);
    inbox_add_source(runtime->inbox, &runtime->source);
    if (runtime_channel_open(&runtime->channel, job, &runtime->reactor, runtime->inbox,
                             &runtime->source, error) != HANGAR_OK) {
        goto err_fini_reactor;
    }
    runtime_channel_send(&runtime->channel,
                         (struct runtime_header){.type = RUNTIME_HELLO, .rank = place->rank}, NULL,
                         job->secret, JOB_SECRET_BYTES);
    inbox_start(runtime->inbox);
    waiter_init_idle(&runtime->stop);
    runtime->thread = gate_service_start(SERVICE_RUNTIME, "runtime", run_progress_thread, runtime);
    runtime->stop.thread = runtime->thread;
    return runtime;

err_fini_reactor:
    inbox_destroy(runtime->inbox);
    reactor_fini(&runtime->reactor);
err_free:
    free(runtime);
    return NULL;
}

static void tear_down(struct runtime *runtime)
{
    struct list abandoned;
    list_init(&abandoned);
    lock_acquire(&runtime->lock);
    list_splice(&abandoned, &runtime->requests);
    modex_clear(&runtime->own_keys);
    lock_fini(&runtime->lock);
    lock_release(&runtime->lock);
    finish_requests(&abandoned, HANGAR_ERR_JOB_ENDED, NULL);
}

void runtime_stop(struct runtime *runtime)
{
    struct answer answer = {0};
    waiter_init(&answer.waiter, describe_answer);
    ask(runtime, (struct runtime_header){.type = RUNTIME_BYE}, NULL, on_answer, &answer);
    inbox_wait(NULL, &answer.waiter);

    bool too_soon = defect_is_on(gate_place(), DEFECT_PMIX_FINALIZE);
    if (too_soon) {
        tear_down(runtime);
    }
    waiter_signal(&runtime->stop);
    gate_service_join(runtime->thread);
    if (!too_soon) {
        tear_down(runtime);
    }
    inbox_stop(runtime->inbox);
    runtime_channel_close(&runtime->channel);
    inbox_destroy(runtime->inbox);
    reactor_fini(&runtime->reactor);
    free(runtime);
}
