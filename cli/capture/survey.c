#include "cli/capture/survey.h"

#include <stdlib.h>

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

json_t *capture_survey_describe(const struct capture_survey *survey, size_t index)
{
    const struct thread_log *log = &survey->logs->threads[index];
    const struct thread_survey *thread = &survey->threads[index];
    const json_t *site = json_array_get(survey->sites, thread->last_site);
    json_t *entry =
        json_pack("{sIsI}", "rank", (json_int_t)log->rank, "thread", (json_int_t)log->thread);
    field_set_string(entry, "call",
                     thread->last_kind == CALL_MPI_UNSUPPORTED ? thread->last_name
                     : thread->last_kind != CALL_NONE          ? call_name(thread->last_kind)
                                                               : "");
    json_object_update(entry, json_array_get(json_object_get(site, "frames"), 0));
    return entry;
}

static void note_awaited(struct thread_survey *thread, const struct call *call, uint64_t requests)
{
    struct call_argument arguments[CALL_MAX_PARAMETERS];
    for (int i = 0, count = call_split_mpi(call, arguments); i < count; i++) {
        for (size_t j = 0; arguments[i].meaning == CALL_MEANS_REQUEST && j < arguments[i].count;
             j++) {
            uint64_t age = (uint64_t)arguments[i].values[j];
            if (age > 0 && age <= requests) {
                map_put(&thread->awaited, requests - age, thread);
            }
        }
    }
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

static void survey_thread(struct capture_survey *survey, size_t index, struct site_finder *finder)
{
    const struct thread_log *log = &survey->logs->threads[index];
    struct thread_survey *thread = &survey->threads[index];
    struct log_cursor cursor;
    uint64_t requests = 0;
    bool complete = true;
    for (log_cursor_open(&cursor, survey->logs, log); log_cursor_next(&cursor);) {
        if (cursor.type == ENTRY_SITE) {
            map_put(&thread->sites, (uint64_t)cursor.values[CAPTURE_SITE_NUMBER],
                    number_site(survey->sites, finder, &cursor));
        } else if (cursor.type == ENTRY_CALL) {
            struct call call = capture_survey_call(thread, &cursor);
            note_last_call(thread, &call, cursor.offset);
            if (log->head.used_bytes - cursor.end_offset <= OUTCOME_OF_POLL_BYTES) {
                map_clear(&thread->awaited);
                note_awaited(thread, &call, requests);
            }
            if (complete && call.kind == CALL_MPI_UNSUPPORTED) {
                complete = false;
                json_array_append_new(survey->incomplete, capture_survey_describe(survey, index));
            }
            requests += cursor.values[CAPTURE_MAKES_REQUEST] != 0;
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
    }
    symbols_fini(&finder.symbols);
    map_clear(&finder.numbers);
    return survey;
}

void capture_survey_free(struct capture_survey *survey)
{
    for (size_t i = 0; i < survey->logs->count; i++) {
        map_clear(&survey->threads[i].sites);
        map_clear(&survey->threads[i].awaited);
    }
    free(survey->threads);
    json_decref(survey->sites);
    json_decref(survey->incomplete);
}
