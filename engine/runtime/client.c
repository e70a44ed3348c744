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
    const struct board *board;
    struct board_rank *record;
    uint32_t rank_count;
    struct service progress;
    bool has_collected; /* Set before other threads can call. */

    struct lock lock; /* Guards the rest. Never held across a callback. */
    struct runtime_channel channel;
    char (*own_keys)[RUNTIME_KEY_BYTES];
    size_t own_key_count;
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

static enum hangar_status take_value(const struct answer *answer, const void *value,
                                     size_t value_bytes)
{
    if (value_bytes != answer->value_bytes) {
        return HANGAR_ERR_PROTOCOL;
    }
    if (value_bytes > 0) {
        memcpy(answer->value, value, value_bytes);
    }
    return HANGAR_OK;
}

static void on_answer(enum hangar_status status, const void *value, size_t value_bytes,
                      void *argument)
{
    struct answer *answer = argument;
    answer->status = status == HANGAR_OK ? take_value(answer, value, value_bytes) : status;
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

static enum hangar_status claim_key(struct runtime *runtime, const char key[RUNTIME_KEY_BYTES])
{
    for (size_t i = 0; i < runtime->own_key_count; i++) {
        if (strcmp(runtime->own_keys[i], key) == 0) {
            return HANGAR_ERR_EXISTS;
        }
    }
    runtime->own_keys =
        memory_resize(runtime->own_keys, runtime->own_key_count + 1, RUNTIME_KEY_BYTES);
    memcpy(runtime->own_keys[runtime->own_key_count++], key, RUNTIME_KEY_BYTES);
    return HANGAR_OK;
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
    enum hangar_status status = claim_key(runtime, padded);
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

/* Which ranks share the server's board depends on the world. */
static const struct modex_entry *find_collected(const struct runtime *runtime, int32_t rank,
                                                const char *key)
{
    if (!runtime->has_collected) {
        return NULL;
    }
    char padded[RUNTIME_KEY_BYTES] = {0};
    note_text(padded, sizeof(padded), key);
    const struct modex_entry *entry = modex_find(runtime->board, (uint32_t)rank, padded);
    return gate_choose(CHOICE_KEY_COLLECTED, entry != NULL) ? entry : NULL;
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
    const struct modex_entry *entry = find_collected(runtime, rank, key);
    if (entry != NULL) {
        return take_value(&answer, entry->value, entry->value_bytes);
    }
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
    if (answer.reason.fence == 1) {
        runtime->has_collected =
            answer.status == HANGAR_OK && runtime->board->job.params.collect_data;
    }
    return answer.status;
}

void runtime_abort(struct runtime *runtime)
{
    tell(runtime, RUNTIME_ABORT);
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
    runtime->board = place->board;
    runtime->record = board_rank(place->board, place->rank);
    runtime->rank_count = job->rank_count;
    lock_init(&runtime->lock, "runtime lock", true);
    list_init(&runtime->requests);
    list_init(&runtime->handlers);
    if (service_init(&runtime->progress, &runtime->source, error) != HANGAR_OK) {
        goto err_free;
    }
    if (runtime_channel_open(&runtime->channel, job, &runtime->progress, &runtime->source, error) !=
        HANGAR_OK) {
        goto err_fini_service;
    }
    runtime_channel_send(&runtime->channel,
                         (struct runtime_header){.type = RUNTIME_HELLO, .rank = place->rank}, NULL,
                         job->secret, JOB_SECRET_BYTES);
    service_start(&runtime->progress, SERVICE_RUNTIME, "runtime");
    return runtime;

err_fini_service:
    service_fini(&runtime->progress);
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
    free(runtime->own_keys);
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
    service_stop(&runtime->progress);
    if (!too_soon) {
        tear_down(runtime);
    }
    runtime_channel_close(&runtime->channel);
    service_fini(&runtime->progress);
    free(runtime);
}
