/* A first pass over a captured job's logs: its call sites, and how each thread ends. */
#ifndef HANGAR_CLI_CAPTURE_SURVEY_H
#define HANGAR_CLI_CAPTURE_SURVEY_H

#include <jansson.h>

#include "cli/capture/cursor.h"
#include "cli/capture/handovers.h"
#include "engine/base/calls.h"
#include "engine/base/map.h"

/* A receive from any source that had not completed, so the log lacks what it matched. */
struct open_receive {
    int64_t wildcard, request, tag;
    uint32_t site;
};

struct thread_survey {
    struct map sites; /* The trace's number for each of the thread's own. */
    enum call_kind last_kind;
    char last_name[48];
    uint32_t last_site;
    uint64_t last_offset;
    int64_t last_source; /* What its last call receives from, or -1. */
    struct map awaited;  /* The ordinals of its own requests that its last call takes. */
    struct map starts;   /* By ordinal, the offset at which a persistent request last started. */
    struct map open_receives;   /* By wildcard. */
    struct handovers handovers; /* Of thread 0: the whole rank's. */
};

struct capture_survey {
    const struct capture_logs *logs;
    struct thread_survey *threads; /* As the logs have them. */
    json_t *sites;                 /* The trace's table. */
    json_t *incomplete;            /* For each thread that has one: its first call by name. */
    uint64_t calls;
};

struct capture_survey capture_survey_make(const struct capture_logs *logs);
void capture_survey_free(struct capture_survey *survey);

/* The call at the cursor, with no places. Its arguments are the cursor's. */
struct call capture_survey_call(const struct thread_survey *thread,
                                const struct log_cursor *cursor);

/* Adds the function, file and line of a site. */
void capture_survey_add_place(const struct capture_survey *survey, uint32_t site, json_t *entry);

/* A new object with the rank and thread, and the name and place of that thread's last call. */
json_t *capture_survey_describe(const struct capture_survey *survey, size_t index);

#endif
