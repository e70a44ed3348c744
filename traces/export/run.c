#include "traces/export/run.h"

#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"

void *export_grow(void *items, size_t *capacity, size_t count, size_t more, size_t item_bytes)
{
    if (items != NULL && count + more <= *capacity) {
        return items;
    }
    *capacity = max_size(2 * (count + more), 16);
    return memory_resize(items, *capacity, item_bytes);
}

int export_compare(const uint64_t *a, const uint64_t *b, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (a[i] != b[i]) {
            return a[i] < b[i] ? -1 : 1;
        }
    }
    return 0;
}

static uint64_t key_of(uint32_t rank, uint32_t thread)
{
    return (uint64_t)rank << 32 | thread;
}

/* ---- Gathering. ---- */

static size_t first_block(const struct trace_index *blocks, uint64_t key)
{
    size_t low = 0;
    for (size_t high = blocks->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (key_of(blocks->entries[middle].rank, blocks->entries[middle].thread) < key) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static struct export_lane *open_lane(struct export_run *run, uint32_t rank, uint32_t thread)
{
    const struct trace_index *index = &run->trace->blocks;
    struct export_lane *lane = memory_zeroed(1, sizeof(*lane));
    size_t count = 0;
    size_t capacity = 0;
    for (size_t i = first_block(index, key_of(rank, thread)); i < index->count; i++) {
        const struct trace_entry *entry = &index->entries[i];
        if (entry->rank != rank || entry->thread != thread || entry->stream != STREAM_CALLS) {
            break;
        }
        lane->blocks = export_grow(lane->blocks, &capacity, count, 1, sizeof(*lane->blocks));
        lane->blocks[count++] = entry->block;
    }
    lane->rank = rank;
    lane->thread = thread;
    stream_reader_init(&lane->stream, run->trace->fd, lane->blocks, count, &run->stream_error);
    map_put(&run->lanes_by_thread, key_of(rank, thread), lane);
    return lane;
}

static bool is_poll(enum call_kind kind)
{
    return kind == CALL_MPI_TEST || kind == CALL_MPI_TESTANY || kind == CALL_MPI_TESTALL ||
           kind == CALL_MPI_TESTSOME || kind == CALL_MPI_IPROBE || kind == CALL_MPI_IMPROBE ||
           kind == CALL_MPI_REQUEST_GET_STATUS;
}

/* Returns whether the call was a repeat of the lane's last, which then stands for it too. */
static bool merge_poll(struct export_lane *lane, const struct timeline_call *call,
                       const struct call *recorded)
{
    struct export_call *last = lane->call_count > 0 ? &lane->calls[lane->call_count - 1] : NULL;
    if (last == NULL || !is_poll(call->kind) || last->kind != call->kind ||
        last->site != call->site || last->end_ns != call->begin_ns ||
        last->argument_count != recorded->argument_count ||
        memcmp(&lane->arguments[last->first_argument], recorded->arguments,
               last->argument_count * sizeof(int64_t)) != 0) {
        return false;
    }
    last->count++;
    last->end_ns = call->end_ns;
    last->unfinished = call->unfinished;
    return true;
}

static void append_call(struct export_lane *lane, const struct timeline_call *call,
                        const struct call *recorded)
{
    lane->calls =
        export_grow(lane->calls, &lane->call_capacity, lane->call_count, 1, sizeof(*lane->calls));
    lane->calls[lane->call_count++] = (struct export_call){
        .ordinal = call->ordinal,
        .begin_ns = call->begin_ns,
        .end_ns = call->end_ns,
        .count = 1,
        .first_argument = lane->argument_count,
        .argument_count = recorded->argument_count,
        .comm = call->comm,
        .root = call->root,
        .kind = call->kind,
        .site = call->site,
        .unfinished = call->unfinished,
    };
    lane->arguments = export_grow(lane->arguments, &lane->argument_capacity, lane->argument_count,
                                  recorded->argument_count, sizeof(int64_t));
    for (size_t i = 0; i < recorded->argument_count; i++) {
        lane->arguments[lane->argument_count++] = recorded->arguments[i];
    }
}

/* Past the end of its stream a thread can only repeat its last poll, which the reader still has. */
static void on_call(void *context, const struct timeline_call *call)
{
    static const int64_t nothing;
    struct export_run *run = context;
    struct export_lane *lane = map_get(&run->lanes_by_thread, key_of(call->rank, call->thread));
    lane = lane != NULL ? lane : open_lane(run, call->rank, call->thread);
    call_read(&lane->recorded, &lane->stream);
    struct call recorded = lane->recorded.call;
    if (recorded.kind != call->kind || recorded.argument_count == 0) {
        recorded = (struct call){.arguments = &nothing};
    }
    if (!merge_poll(lane, call, &recorded)) {
        append_call(lane, call, &recorded);
        run->call_count++;
    }
    run->end_ns = max_size(run->end_ns, call->end_ns);
}

static void on_message(void *context, const struct timeline_message *message)
{
    struct export_run *run = context;
    run->messages = export_grow(run->messages, &run->message_capacity, run->message_count, 1,
                                sizeof(*run->messages));
    run->messages[run->message_count++] = *message;
}

static void on_series(void *context, const struct timeline_series *series)
{
    struct export_run *run = context;
    struct timeline_series copy = *series;
    copy.name = memory_copy_text(series->name);
    copy.values = memory_copy(series->values, series->count * sizeof(float));
    run->series =
        export_grow(run->series, &run->series_capacity, run->series_count, 1, sizeof(copy));
    run->series[run->series_count++] = copy;
}

static void on_member(void *context, const struct timeline_member *member)
{
    struct export_run *run = context;
    struct export_group *group = map_get(&run->groups, member->comm);
    if (group == NULL) {
        group = memory_zeroed(1, sizeof(*group) + member->comm_size * sizeof(uint64_t));
        group->size = member->comm_size;
        memset(group->ranks, 0xff, group->size * sizeof(uint64_t));
        map_put(&run->groups, member->comm, group);
    }
    if (member->comm_rank < group->size && group->ranks[member->comm_rank] == UINT64_MAX) {
        group->ranks[member->comm_rank] = member->rank;
        group->joined_count++;
    }
}

struct timeline_sink export_run_begin(struct export_run *run, const struct trace *trace)
{
    *run = (struct export_run){.trace = trace};
    return (struct timeline_sink){run, on_call, on_message, on_series, on_member};
}

static int compare_lanes(const void *left, const void *right)
{
    const struct export_lane *a = *(const struct export_lane *const *)left;
    const struct export_lane *b = *(const struct export_lane *const *)right;
    return export_compare((uint64_t[]){a->rank, a->thread}, (uint64_t[]){b->rank, b->thread}, 2);
}

static int compare_series(const void *left, const void *right)
{
    const struct timeline_series *a = left;
    const struct timeline_series *b = right;
    int order = export_compare((uint64_t[]){a->kind, a->rank}, (uint64_t[]){b->kind, b->rank}, 2);
    return order != 0 ? order : strverscmp(a->name, b->name);
}

void export_run_finish(struct export_run *run)
{
    run->lane_count = run->lanes_by_thread.count;
    run->lanes = (struct export_lane **)memory_zeroed(run->lane_count + 1, sizeof(void *));
    for (size_t i = 0, cursor = 0; i < run->lane_count; i++) {
        run->lanes[i] = map_next(&run->lanes_by_thread, &cursor);
        stream_reader_fini(&run->lanes[i]->stream);
    }
    qsort((void *)run->lanes, run->lane_count, sizeof(void *), compare_lanes);
    if (run->series_count > 0) {
        qsort(run->series, run->series_count, sizeof(*run->series), compare_series);
    }
}

void export_run_free(struct export_run *run)
{
    for (size_t i = 0; i < run->lane_count; i++) {
        free(run->lanes[i]->calls);
        free(run->lanes[i]->arguments);
        free(run->lanes[i]->blocks);
        free(run->lanes[i]->recorded.arguments);
        free(run->lanes[i]);
    }
    for (size_t i = 0; i < run->series_count; i++) {
        free((void *)run->series[i].name);
        free((void *)run->series[i].values);
    }
    struct export_group *group = NULL;
    for (size_t cursor = 0; (group = map_next(&run->groups, &cursor)) != NULL;) {
        free(group);
    }
    map_clear(&run->groups);
    free((void *)run->lanes);
    free(run->messages);
    free(run->series);
    map_clear(&run->lanes_by_thread);
    json_decref(run->replayed);
    json_decref(run->summary);
    json_decref(run->diagnosis);
    json_decref(run->full_diagnosis);
}

/* ---- Reading. ---- */

const char *export_run_times(const struct export_run *run)
{
    return json_string_value(json_object_get(run->summary, "times"));
}

static size_t first_lane(const struct export_run *run, uint64_t key)
{
    size_t low = 0;
    for (size_t high = run->lane_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (key_of(run->lanes[middle]->rank, run->lanes[middle]->thread) < key) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

size_t export_lane_index(const struct export_run *run, uint32_t rank, uint32_t thread)
{
    bool known = map_get(&run->lanes_by_thread, key_of(rank, thread)) != NULL;
    return first_lane(run, key_of(rank, known ? thread : 0));
}

size_t export_call_index(const struct export_lane *lane, uint64_t ordinal)
{
    size_t low = 0;
    for (size_t high = lane->call_count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        if (lane->calls[middle].ordinal <= ordinal) {
            low = middle;
        } else {
            high = middle;
        }
    }
    return low;
}

struct call export_call_recorded(const struct export_lane *lane, const struct export_call *call)
{
    return (struct call){.kind = call->kind,
                         .site = call->site,
                         .arguments = &lane->arguments[call->first_argument],
                         .argument_count = call->argument_count};
}

const json_t *export_site(const struct export_run *run, uint32_t site)
{
    const json_t *frames = json_object_get(json_array_get(run->trace->sites, site), "frames");
    return json_is_object(json_array_get(frames, 0)) ? json_array_get(frames, 0) : NULL;
}

void export_site_format(const struct export_run *run, uint32_t site, char text[EXPORT_TEXT_BYTES])
{
    const json_t *place = export_site(run, site);
    const char *file = json_string_value(json_object_get(place, "file"));
    int length = file == NULL ? 0 : (int)min_size(strlen(basename(file)), EXPORT_TEXT_BYTES - 32);
    text[0] = '\0';
    while (length > 0 && (basename(file)[length] & 0xc0) == 0x80) {
        length--; /* Not in the middle of a character. */
    }
    if (length > 0) {
        snprintf(text, EXPORT_TEXT_BYTES, "%.*s:%lld", length, basename(file),
                 json_integer_value(json_object_get(place, "line")));
    }
    for (; *text != '\0'; text++) {
        if ((unsigned char)*text < ' ' || *text == '\x7f') {
            *text = '?';
        }
    }
}
