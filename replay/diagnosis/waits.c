/* The entries of `waits`. They hold only what a replay in any world reproduces. */
#include <stdlib.h>

#include "engine/base/calls.h"
#include "engine/base/collective_tags.h"
#include "engine/base/memory.h"
#include "replay/diagnosis/field.h"
#include "replay/diagnosis/scene.h"

static const char *name_of(const char *const *names, size_t count, size_t index)
{
    return index < count && names[index] != NULL ? names[index] : "running";
}

static const char *state_name(const struct scene *scene, const struct wait *wait)
{
    static const char *const names[] = {
        [WAIT_SLEEP] = "sleeping",    [WAIT_OPERATIONS] = "operations",
        [WAIT_FENCE] = "fence",       [WAIT_MODEX] = "modex",
        [WAIT_POOL] = "pool",         [WAIT_LOCK] = "lock",
        [WAIT_SIGNAL] = "signal",     [WAIT_JOIN] = "join",
        [WAIT_SYSTEM] = "system",     [WAIT_RECORDED] = "recorded",
        [WAIT_LOG_END] = "trace-end", [WAIT_RAN_OUT] = "trace-end",
    };
    if (wait->polling) {
        return "polling";
    }
    if (wait->kind == WAIT_NONE && scene->ending->kind == ENDING_DEADLOCK) {
        return "system";
    }
    return name_of(names, ARRAY_LENGTH(names), wait->kind);
}

static void set_place(json_t *entry, const char *key, json_t *place)
{
    if (place != NULL) {
        json_object_set_new(entry, key, place);
    }
}

void scene_describe_message(struct scene *scene, json_t *entry,
                            const struct wait_operation *operation)
{
    field_set_flag(entry, "any_source", operation->peer == WAIT_ANY);
    if (operation->peer != WAIT_ANY) {
        field_set_integer(entry, "peer", operation->peer);
    }
    if (operation->peer != WAIT_ANY && operation->comm_peer != operation->peer) {
        field_set_integer(entry, "communicator_peer", operation->comm_peer);
    }
    field_set_flag(entry, "any_tag", operation->tag == WAIT_ANY);
    field_set_string(entry, "collective", collective_tag_name(operation->tag));
    if (operation->tag >= 0) {
        field_set_integer(entry, "tag", operation->tag);
    }
    if (operation->direction != WAIT_PROBE) {
        field_set_integer(entry, "bytes", (int64_t)operation->bytes);
    }
    const struct board_comm *comm = snapshot_comm(&scene->snapshot, operation->comm);
    if (comm != NULL) {
        field_set_bytes(entry, "communicator", comm->name, sizeof(comm->name));
        set_place(entry, "communicator_made_at", stacks_place(&scene->stacks, comm->site));
    }
}

static json_t *engine_place(struct scene *scene, uint32_t site)
{
    json_t *stack = stacks_of_engine(&scene->stacks, &site, 1);
    json_t *place = json_incref(json_array_get(stack, 0));
    json_decref(stack);
    return place;
}

static json_t *describe_operation(struct scene *scene, const struct wait_operation *operation)
{
    static const char *const directions[] = {"send", "synchronous-send", "receive", "probe"};
    static const char *const steps[] = {"unmatched",      "no-descriptor", "in-transport",
                                        "awaiting-match", "sending-data",  "receiving-data"};
    json_t *entry = json_object();
    field_set_string(entry, "direction",
                     name_of(directions, ARRAY_LENGTH(directions), operation->direction));
    scene_describe_message(scene, entry, operation);
    field_set_string(entry, "step", name_of(steps, ARRAY_LENGTH(steps), operation->step));
    field_set_bytes(entry, "transport", operation->transport, sizeof(operation->transport));
    if (operation->direction == WAIT_SEND && operation->step == STEP_AWAITING_MATCH &&
        operation->bytes > operation->eager_bytes) {
        field_set_integer(entry, "eager_bytes", (int64_t)operation->eager_bytes);
        if (operation->device_limit) {
            json_object_set_new(entry, "device_limit", json_true());
        }
    }
    field_set_string(entry, "started_by", call_name(operation->call));
    set_place(entry, "started_at", stacks_place(&scene->stacks, operation->site));
    return entry;
}

static bool rank_is_held_up(const struct scene *scene, int32_t number)
{
    if ((uint32_t)number >= scene->snapshot.rank_count) {
        return false;
    }
    const struct seen_rank *rank = &scene->snapshot.ranks[number];
    bool held_up = rank->exited || rank->phase == PHASE_FINALIZED;
    for (size_t i = 0; i < rank->thread_count; i++) {
        held_up |= scene->snapshot.threads[rank->first_thread + i]->record->stuck;
    }
    return held_up;
}

/* The entry itself takes the fields of the first operation whose peer cannot move. */
static void describe_operations(struct scene *scene, json_t *entry, const struct wait *wait)
{
    uint32_t listed = wait_listed_count(wait);
    uint32_t chief = 0;
    for (uint32_t i = listed; i-- > 0;) {
        chief = rank_is_held_up(scene, wait->operations[i].peer) ? i : chief;
    }
    for (uint32_t i = 0; i < listed; i++) {
        json_t *operation = describe_operation(scene, &wait->operations[i]);
        if (i == chief) {
            json_object_update(entry, operation);
        }
        field_append(entry, "operations", operation);
    }
    field_set_integer(entry, "operation_count", wait->operation_count);
    field_set_flag(entry, "any", wait->any && wait->operation_count > 1);
}

static void describe_wait(struct scene *scene, json_t *entry, const struct seen_thread *thread)
{
    const struct wait *wait = &thread->wait;
    field_set_string(entry, "state", state_name(scene, wait));
    if (wait->kind == WAIT_OPERATIONS) {
        describe_operations(scene, entry, wait);
        return;
    }
    field_set_bytes(entry, "object", wait->text, sizeof(wait->text));
    if (wait->kind == WAIT_MODEX) {
        field_set_integer(entry, "peer", wait->peer);
    }
    if (wait->kind == WAIT_JOIN && wait->thread != WAIT_NOBODY) {
        field_set_integer(entry, "joins", wait->thread);
    }
    if (wait->kind == WAIT_LOCK && wait->thread != WAIT_NOBODY) {
        field_set_integer(entry, "holder", wait->thread);
        field_set_flag(entry, "holder_ended",
                       snapshot_find_thread(&scene->snapshot, thread->rank, wait->thread) == NULL);
        set_place(entry, "held_since", stacks_place(&scene->stacks, wait->held_since_site));
        set_place(entry, "taken_at", engine_place(scene, wait->taken_site));
        set_place(entry, "wanted_at", engine_place(scene, wait->wanted_site));
    }
}

void scene_locate_thread(struct scene *scene, json_t *entry, uint32_t rank,
                         const struct board_thread *thread)
{
    json_t *stack = stacks_of_program(&scene->stacks, rank, thread);
    json_object_update(entry, json_array_get(stack, 0));
    json_object_set_new(entry, "stack", stack);
    if (thread->frame_count > 0) {
        field_append(scene->result, "full_stacks",
                     json_pack("{sIsIso}", "rank", (json_int_t)rank, "thread",
                               (json_int_t)thread->id, "stack",
                               stacks_in_full(&scene->stacks, thread)));
    }
}

static json_t *describe_thread(struct scene *scene, const struct seen_thread *thread)
{
    json_t *entry = json_object();
    field_set_integer(entry, "rank", thread->rank);
    field_set_integer(entry, "thread", thread->id);
    if (thread_is_service(thread)) {
        field_set_bytes(entry, "service", thread->record->name, sizeof(thread->record->name));
    }
    field_set_string(entry, "call", call_name(thread->call));
    scene_locate_thread(scene, entry, thread->rank, thread->record);
    describe_wait(scene, entry, thread);
    return entry;
}

static int compare_threads(const void *left, const void *right)
{
    const struct seen_thread *a = *(const struct seen_thread *const *)left;
    const struct seen_thread *b = *(const struct seen_thread *const *)right;
    if (a->rank != b->rank) {
        return a->rank < b->rank ? -1 : 1;
    }
    return (a->id > b->id) - (a->id < b->id);
}

void scene_add_waits(struct scene *scene, bool everyone)
{
    struct snapshot *snapshot = &scene->snapshot;
    if (snapshot->thread_count > 0) {
        qsort(snapshot->threads, snapshot->thread_count, sizeof(void *), compare_threads);
    }
    for (size_t i = 0; i < snapshot->thread_count; i++) {
        snapshot->threads[i]->index = i;
    }
    json_object_set_new(scene->result, "waits", json_array());
    for (size_t i = 0; i < snapshot->thread_count; i++) {
        const struct seen_thread *thread = snapshot->threads[i];
        if (everyone ? !thread_is_service(thread) : thread->record->stuck) {
            scene->entries[i] = describe_thread(scene, thread);
            field_append(scene->result, "waits", scene->entries[i]);
        }
    }
}
