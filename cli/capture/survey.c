#include "cli/capture/survey.h"

#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"
#include "replay/diagnosis/field.h"
#include "replay/diagnosis/symbols.h"

/* At most this much follows the last call of a thread that waits or polls. */
enum {
    OUTCOME_OF_POLL_BYTES = 4
};

struct site_finder {
    struct symbols symbols;
    struct map numbers; /* By a hash of the path and the address. */
};

static void copy_letters(char *text, size_t capacity, const int64_t *letters, size_t count)
{
    count = min_size(count, capacity - 1);
    for (size_t i = 0; i < count; i++) {
        text[i] = (char)letters[i];
    }
    text[count] = '\0';
}

static void *number_site(json_t *table, struct site_finder *finder, const struct log_cursor *cursor)
{
    uint64_t key = 0;
    for (size_t i = CAPTURE_SITE_ADDRESS; i < cursor->count; i++) {
        key = hash_mix(key, (uint64_t)cursor->values[i]);
    }
    if (map_get(&finder->numbers, key) == NULL) {
        struct path path;
        copy_letters(path.text, sizeof(path.text), cursor->values + CAPTURE_SITE_FIELDS,
                     cursor->count - CAPTURE_SITE_FIELDS);
        map_put(&finder->numbers, key, (void *)json_array_size(table));
        json_t *frames = symbols_resolve(&finder->symbols, path.text,
                                         (uint64_t)cursor->values[CAPTURE_SITE_ADDRESS]);
        json_array_append_new(table, json_pack("{so}", "frames", frames));
    }
    return map_get(&finder->numbers, key);
}

struct call capture_survey_call(const struct thread_survey *thread, const struct log_cursor *cursor)
{
    const int64_t *fields = cursor->values;
    size_t skipped = CAPTURE_CALL_FIELDS + (size_t)fields[CAPTURE_BUFFER_COUNT];
    uintptr_t site = (uintptr_t)map_get(&thread->sites, (uint64_t)fields[CAPTURE_SITE]);
    return (struct call){.kind = (enum call_kind)fields[CAPTURE_KIND],
                         .site = (uint32_t)site,
                         .gap_ns = (uint64_t)fields[CAPTURE_GAP_NS],
                         .arguments = fields + skipped,
                         .argument_count = cursor->count - skipped};
}

void capture_survey_add_place(const struct capture_survey *survey, uint32_t site, json_t *entry)
{
    const json_t *frames = json_object_get(json_array_get(survey->sites, site), "frames");
    json_object_update(entry, json_array_get(frames, 0));
}

json_t *capture_survey_describe(const struct capture_survey *survey, size_t index)
{
    const struct thread_log *log = &survey->logs->threads[index];
    const struct thread_survey *thread = &survey->threads[index];
    json_t *entry =
        json_pack("{sIsI}", "rank", (json_int_t)log->rank, "thread", (json_int_t)log->thread);
    field_set_string(entry, "call",
                     thread->last_kind == CALL_MPI_UNSUPPORTED ? thread->last_name
                     : thread->last_kind != CALL_NONE          ? call_name(thread->last_kind)
                                                               : "");
    capture_survey_add_place(survey, thread->last_site, entry);
    return entry;
}

/* Gives `value` to the ordinal of each of its thread's requests that the call takes. 0 removes. */
static void note_requests(struct map *map, const struct call *call, uint64_t requests,
                          uint64_t value)
{
    struct call_argument arguments[CALL_MAX_PARAMETERS];
    for (int i = 0, count = call_split_mpi(call, arguments); i < count; i++) {
        for (size_t j = 0; arguments[i].meaning == CALL_MEANS_REQUEST && j < arguments[i].count;
             j++) {
            uint64_t age = (uint64_t)arguments[i].values[j];
            if (age > 0 && age <= requests && value != 0) {
                map_put(map, requests - age, (void *)(uintptr_t)value);
            } else if (age > 0 && age <= requests) {
                map_remove(map, requests - age);
            }
        }
    }
}

static int64_t source_of(const struct call *call)
{
    struct call_argument arguments[CALL_MAX_PARAMETERS];
    for (int i = 0, count = call_split_mpi(call, arguments); i < count; i++) {
        if (strncmp(arguments[i].name, "source", (size_t)arguments[i].name_length) == 0) {
            return arguments[i].values[0];
        }
    }
    return -1;
}

static void note_last_call(struct thread_survey *thread, const struct call *call, uint64_t offset)
{
    thread->last_kind = call->kind;
    thread->last_site = call->site;
    thread->last_offset = offset;
    if (call->kind == CALL_MPI_UNSUPPORTED && call->argument_count >= 2) {
        copy_letters(thread->last_name, sizeof(thread->last_name), call->arguments + 2,
                     call->argument_count - 2);
    }
}

static void note_call(struct thread_survey *thread, const struct log_cursor *cursor,
                      uint64_t requests)
{
    struct call call = capture_survey_call(thread, cursor);
    note_last_call(thread, &call, cursor->offset);
    if (call.kind == CALL_MPI_START || call.kind == CALL_MPI_STARTALL) {
        note_requests(&thread->starts, &call, requests, cursor->offset);
    } else if (call.kind == CALL_MPI_REQUEST_FREE) {
        note_requests(&thread->starts, &call, requests, 0);
    }
    if (cursor->head->used_bytes - cursor->end_offset <= OUTCOME_OF_POLL_BYTES) {
        map_clear(&thread->awaited);
        note_requests(&thread->awaited, &call, requests, true);
        thread->last_source = source_of(&call);
    }
}

/* A receive that another thread completed stays among its own thread's. */
static void note_other_entry(struct thread_survey *thread, const struct thread_log *log,
                             const struct log_cursor *cursor)
{
    const int64_t *values = cursor->values;
    if (cursor->type == ENTRY_FOLLOW) {
        handovers_add(&(thread - log->thread)->handovers, log->thread, cursor->offset, values);
    } else if (cursor->type == ENTRY_OPEN || cursor->type == ENTRY_CLOSED) {
        free(map_remove(&thread->open_receives, (uint64_t)values[CAPTURE_OPEN_WILDCARD]));
    }
    if (cursor->type == ENTRY_OPEN) {
        struct open_receive open = {values[CAPTURE_OPEN_WILDCARD], values[CAPTURE_OPEN_REQUEST],
                                    values[CAPTURE_OPEN_TAG], thread->last_site};
        map_put(&thread->open_receives, (uint64_t)open.wildcard, memory_copy(&open, sizeof(open)));
    }
}

static void survey_thread(struct capture_survey *survey, size_t index, struct site_finder *finder)
{
    const struct thread_log *log = &survey->logs->threads[index];
    struct thread_survey *thread = &survey->threads[index];
    struct log_cursor cursor;
    uint64_t requests = 0;
    bool complete = true;
    thread->last_source = -1;
    for (log_cursor_open(&cursor, survey->logs, log); log_cursor_next(&cursor);) {
        if (cursor.type == ENTRY_SITE) {
            map_put(&thread->sites, (uint64_t)cursor.values[CAPTURE_SITE_NUMBER],
                    number_site(survey->sites, finder, &cursor));
        } else if (cursor.type == ENTRY_CALL) {
            note_call(thread, &cursor, requests);
            if (complete && thread->last_kind == CALL_MPI_UNSUPPORTED) {
                complete = false;
                json_array_append_new(survey->incomplete, capture_survey_describe(survey, index));
            }
            requests += cursor.values[CAPTURE_MAKES_REQUEST] != 0;
        } else if (!cursor.follows_gap) {
            note_other_entry(thread, log, &cursor);
        }
    }
    log_cursor_close(&cursor);
    survey->calls += log->head.calls;
}

struct capture_survey capture_survey_make(const struct capture_logs *logs)
{
    struct capture_survey survey = {
        .logs = logs,
        .threads = memory_zeroed(logs->count + 1, sizeof(struct thread_survey)),
        .sites = json_pack("[{s[]}]", "frames"),
        .incomplete = json_array()};
    struct site_finder finder = {0};
    for (size_t i = 0; i < logs->count; i++) {
        survey_thread(&survey, i, &finder);
        size_t first = i - logs->threads[i].thread;
        if (i + 1 == logs->count || logs->threads[i + 1].thread == 0) {
            handovers_finish(&survey.threads[first].handovers, &logs->threads[first],
                             logs->threads[i].thread + 1);
        }
    }
    symbols_fini(&finder.symbols);
    map_clear(&finder.numbers);
    return survey;
}

void capture_survey_free(struct capture_survey *survey)
{
    for (size_t i = 0; i < survey->logs->count; i++) {
        struct thread_survey *thread = &survey->threads[i];
        struct open_receive *open = NULL;
        for (size_t cursor = 0; (open = map_next(&thread->open_receives, &cursor)) != NULL;) {
            free(open);
        }
        map_clear(&thread->open_receives);
        map_clear(&thread->sites);
        map_clear(&thread->awaited);
        map_clear(&thread->starts);
        free(thread->handovers.steps);
    }
    free(survey->threads);
    json_decref(survey->sites);
    json_decref(survey->incomplete);
}
