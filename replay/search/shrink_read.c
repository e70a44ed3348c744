/* Reads each thread's calls, and sorts its outcomes by what they belong to. */
#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"
#include "engine/base/sites.h"
#include "replay/search/shrink_script.h"
#include "traces/records.h"

struct reading {
    struct script *script;
    struct strand *strand;
    struct stream_reader calls, outcomes;
    struct record_history history;
    uint64_t turn;
    struct pointers sleeps; /* For each recorded one, the step that it is part of, or NULL. */
    struct pointers lengths;
};

static struct strand *strand_for(struct script *script, uint32_t rank, uint32_t id)
{
    struct strand *strand = script_strand(script, rank, id);
    if (strand == NULL) {
        strand = script_alloc(script, 1, sizeof(*strand));
        *strand = (struct strand){.rank = rank, .id = id, .cut_short = true};
        pointers_add(&script->strands[rank], strand);
    }
    return strand;
}

static struct record *keep_record(struct script *script, const struct record *record)
{
    return memcpy(script_alloc(script, 1, sizeof(*record)), record, sizeof(*record));
}

/* Puts aside the outcomes up to the next step of synchronisation, and gives that. */
static bool next_sync(struct reading *reading, struct record *record)
{
    struct script *script = reading->script;
    while (record_read(&reading->history, &reading->outcomes, OUTCOME_RECORD_COUNT, record)) {
        if (record->kind == OUTCOME_SYNC) {
            return true;
        }
        if (record->kind == OUTCOME_FOUND || record->kind == OUTCOME_NOTHING_FOUND) {
            pointers_add(&reading->strand->polls, keep_record(script, record));
        } else if (record->kind == OUTCOME_SLEEP) {
            pointers_add(&reading->lengths, (void *)(intptr_t)record->fields[0]);
        } else if (record->kind == OUTCOME_WILDCARD) {
            uint64_t key =
                script_wildcard_key(reading->strand->rank, record->fields[0], record->fields[1]);
            map_remove(&script->wildcards, key);
            map_put(&script->wildcards, key, keep_record(script, record));
        }
    }
    return false;
}

static int turns_taken_by(const struct step *step)
{
    enum call_kind kind = step->call.kind;
    if (step->form->role != ROLE_SYNC || kind == CALL_MUTEX_UNLOCK || kind == CALL_RWLOCK_UNLOCK) {
        return 0;
    }
    return kind == CALL_COND_WAIT ? 3 : 1;
}

static void take_turns(struct reading *reading, struct step *step)
{
    struct record record;
    for (int i = turns_taken_by(step); i > 0 && next_sync(reading, &record); i--) {
        reading->turn += (uint64_t)record.fields[0] + 1;
        step->result = record.fields[1];
    }
    step->turn = reading->turn;
    if (step->call.kind == CALL_THREAD_CREATE && step->result > reading->strand->id &&
        step->result < BOARD_FIRST_SERVICE_THREAD) {
        struct strand *child =
            strand_for(reading->script, reading->strand->rank, (uint32_t)step->result);
        step->child = child->creator == NULL ? child : NULL;
        child->creator = child->creator == NULL ? step : child->creator;
    }
}

static bool repeats_poll(const struct step *last, const struct call *call)
{
    return last->form->polls && last->call.kind == call->kind && last->call.site == call->site &&
           last->call.argument_count == call->argument_count &&
           memcmp(last->call.arguments, call->arguments, call->argument_count * sizeof(int64_t)) ==
               0;
}

/* Noise matters only as a thread's last call, which may be what failed. */
static void add_call(struct reading *reading, const struct call *call, uint64_t repeats)
{
    struct pointers *recorded = &reading->strand->recorded;
    struct step *last = pointers_last(recorded);
    if (last != NULL && last->form->role == ROLE_NOISE) {
        recorded->count--;
        last = pointers_last(recorded);
    }
    if (last != NULL && repeats_poll(last, call)) {
        last->repeats += repeats + 1;
        return;
    }
    struct step *step = script_new_step(reading->script, reading->strand, call);
    step->repeats = repeats;
    take_turns(reading, step);
    pointers_add(recorded, step);
    reading->strand->cut_short = call->kind != CALL_EXIT && call->kind != CALL_THREAD_EXIT;
}

/* A step gets the length of the sleeps in a row that it stands for. Those between polls go. */
static void add_sleep(struct reading *reading, const struct call *call)
{
    struct step *last = pointers_last(&reading->strand->recorded);
    if (last == NULL || (last->call.kind != CALL_SLEEP && !last->form->polls)) {
        struct call timed = {CALL_SLEEP, call->site, .arguments = (int64_t[]){0},
                             .argument_count = 1};
        add_call(reading, &timed, 0);
        last = pointers_last(&reading->strand->recorded);
    }
    pointers_add(&reading->sleeps, last->call.kind == CALL_SLEEP ? last : NULL);
}

/* Being late is often what a hang needs, so a thread's last sleep is in the first guess. */
static void time_sleeps(struct reading *reading)
{
    const int64_t longest_ns = INT64_MAX / 4;
    struct step *latest = NULL;
    for (size_t i = 0; i < min_size(reading->sleeps.count, reading->lengths.count); i++) {
        int64_t ns = (intptr_t)reading->lengths.items[i];
        struct step *step = reading->sleeps.items[i];
        if (step != NULL && ns > 0 && ns < longest_ns - step->call.arguments[0]) {
            *(int64_t *)step->call.arguments += ns;
            latest = step;
        }
    }
    if (latest != NULL) {
        latest->loose_end = true;
    }
    pointers_clear(&reading->sleeps);
    pointers_clear(&reading->lengths);
}

static void read_calls(struct reading *reading)
{
    struct call_reader reader = {0};
    struct field fields[FORM_MAX_FIELDS];
    while (call_read(&reader, &reading->calls)) {
        struct call call = reader.call;
        bool is_mpi = call.kind >= CALL_FIRST_MPI;
        if ((form_split(&call, fields) < 0 && call.kind != CALL_SLEEP) ||
            (is_mpi && !call_is_well_formed_mpi(&call))) {
            stream_reject(&reading->calls, "a call with the wrong arguments");
            break;
        }
        call.site &= ~(uint32_t)SITE_RECORDED;
        if (call.kind == CALL_SLEEP) {
            add_sleep(reading, &call);
        } else if (is_mpi || form_of(call.kind)->role != ROLE_NOISE) {
            add_call(reading, &call, reader.repeats);
        }
        reader.repeats = 0;
    }
    free(reader.arguments);
    for (struct record rest; next_sync(reading, &rest);) {
    }
}

static void open_stream(struct stream_reader *reader, struct script *script,
                        const struct trace_entry *entries, size_t count, enum stream stream,
                        struct hangar_error *error)
{
    struct board_block *blocks = script_alloc(script, count, sizeof(*blocks));
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        if (entries[i].stream == stream) {
            blocks[found++] = entries[i].block;
        }
    }
    stream_reader_init(reader, script->trace->fd, blocks, found, error);
}

static bool read_thread(struct script *script, const struct trace_entry *entries, size_t count,
                        struct hangar_error *error)
{
    struct reading reading = {.script = script,
                              .strand = strand_for(script, entries->rank, entries->thread)};
    open_stream(&reading.calls, script, entries, count, STREAM_CALLS, error);
    open_stream(&reading.outcomes, script, entries, count, STREAM_OUTCOMES, error);
    read_calls(&reading);
    time_sleeps(&reading);
    bool sound = !reading.calls.failed && !reading.outcomes.failed;
    stream_reader_fini(&reading.calls);
    stream_reader_fini(&reading.outcomes);
    return sound;
}

static int by_id(const void *a, const void *b)
{
    uint32_t first = (*(struct strand *const *)a)->id, second = (*(struct strand *const *)b)->id;
    return (first > second) - (first < second);
}

bool script_read(struct script *script, struct hangar_error *error)
{
    const struct trace_index *index = &script->trace->blocks;
    for (size_t first = 0, end = 0; first < index->count; first = end) {
        const struct trace_entry *entry = &index->entries[first];
        while (end < index->count && index->entries[end].rank == entry->rank &&
               index->entries[end].thread == entry->thread) {
            end++;
        }
        if (entry->thread < BOARD_FIRST_SERVICE_THREAD &&
            !read_thread(script, entry, end - first, error)) {
            return false;
        }
    }
    for (uint32_t rank = 0; rank < script->rank_count; rank++) {
        strand_for(script, rank, 0);
        qsort((void *)script->strands[rank].items, script->strands[rank].count, sizeof(void *),
              by_id);
    }
    return true;
}
