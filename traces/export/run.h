/* A played trace, gathered in memory: its timeline, joined with the arguments of its calls. */
#ifndef HANGAR_EXPORT_RUN_H
#define HANGAR_EXPORT_RUN_H

#include "engine/base/map.h"
#include "traces/reader.h"
#include "traces/records.h"
#include "traces/timeline.h"

enum {
    EXPORT_TEXT_BYTES = 256
};

struct export_call {
    uint64_t ordinal, begin_ns, end_ns;
    uint64_t count; /* Equal polls in a row, with no time between them, are one call. */
    size_t first_argument, argument_count;
    uint64_t comm; /* With `root`, as in struct timeline_call. */
    int32_t root;
    enum call_kind kind;
    uint32_t site;
    bool unfinished;
};

/* The members of a communicator. */
struct export_group {
    uint32_t size, joined_count;
    uint64_t ranks[]; /* In the world; UINT64_MAX for one that never joined. */
};

/* One thread of the program's. */
struct export_lane {
    uint32_t rank, thread;
    struct export_call *calls;
    size_t call_count, call_capacity;
    int64_t *arguments;
    size_t argument_count, argument_capacity;
    struct board_block *blocks;
    struct stream_reader stream;
    struct call_reader recorded;
};

struct export_run {
    const struct trace *trace;
    struct export_lane **lanes; /* By rank and thread. */
    struct timeline_message *messages;
    struct timeline_series *series; /* Pools by rank, then links. */
    size_t lane_count, message_count, series_count, call_count;
    size_t message_capacity, series_capacity;
    uint64_t end_ns;
    struct map lanes_by_thread;
    struct map groups; /* By a call's `comm`. */
    struct hangar_error stream_error;

    /* The caller gives these, and the run frees them. */
    json_t *replayed; /* The result of the simulation. */
    json_t *summary;  /* What --json says of the export. Its "times" says where they come from. */
    json_t *diagnosis, *full_diagnosis;
};

/* The run fills as the sink is called, and can be read once it is finished. */
struct timeline_sink export_run_begin(struct export_run *run, const struct trace *trace);
void export_run_finish(struct export_run *run);
void export_run_free(struct export_run *run);

const char *export_run_times(const struct export_run *run);

/* The index of a thread's lane. One of the engine's own has none, and is given the first of its
 * rank, which has one if it sent or received. */
size_t export_lane_index(const struct export_run *run, uint32_t rank, uint32_t thread);

/* The index of the last call that is no later than `ordinal`. */
size_t export_call_index(const struct export_lane *lane, uint64_t ordinal);

struct call export_call_recorded(const struct export_lane *lane, const struct export_call *call);

/* The innermost frame of a site, or NULL. */
const json_t *export_site(const struct export_run *run, uint32_t site);

/* Writes "file:line" with no control characters; nothing if the trace does not say. */
void export_site_format(const struct export_run *run, uint32_t site, char text[EXPORT_TEXT_BYTES]);

/* Makes room for `more` items after the `count` that an array has. */
void *export_grow(void *items, size_t *capacity, size_t count, size_t more, size_t item_bytes);

/* For qsort: -1, 0 or 1 by the first place in which two lists of keys differ. */
int export_compare(const uint64_t *a, const uint64_t *b, size_t count);

static inline bool export_is_matched(const struct timeline_message *message)
{
    return message->receiver.posted_ns != TIMELINE_NEVER;
}

static inline const char *export_call_name(enum call_kind kind)
{
    return call_name(kind) != NULL ? call_name(kind) : "unknown call";
}

#endif
