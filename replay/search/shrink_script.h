/* A trace's calls as a program that needs no forcing, and what ties them to each other.
 *
 * Outcomes are folded into the calls: a test that succeeded is a wait, one that failed is gone, a
 * started persistent request is a non-blocking call, and a wildcard knows what it matched. Calls
 * that only make sense together, such as a send and its receive, form a unit. */
#ifndef HANGAR_SEARCH_SHRINK_SCRIPT_H
#define HANGAR_SEARCH_SHRINK_SCRIPT_H

#include "engine/base/map.h"
#include "replay/search/shrink_forms.h"
#include "traces/reader.h"

/* The values that a trace holds for these constants of mpi.h. */
enum {
    SCRIPT_PROC_NULL = -1,
    SCRIPT_ANY_SOURCE = -2,
    SCRIPT_ANY_TAG = -1,
    SCRIPT_ROOT = -3,
    SCRIPT_UNDEFINED = -32766,
    SCRIPT_BYTE = 0x4c00010d,
};

/* A growing array. All zeroes is empty. */
struct pointers {
    void **items;
    size_t count, capacity;
};

void pointers_add(struct pointers *list, void *item);
void pointers_clear(struct pointers *list);
void pointers_free_all(struct pointers *list);

static inline void *pointers_last(const struct pointers *list)
{
    return list->count > 0 ? list->items[list->count - 1] : NULL;
}

/* One rank's neighbours in a graph, as members of its team. */
struct neighbours {
    const int64_t *members;
    size_t count;
};

/* The members of a communicator or group. */
struct team {
    uint64_t id; /* The same on every member, for a communicator. */
    size_t size;
    const uint32_t *ranks;
    const int64_t *dimensions; /* Of a grid. */
    size_t dimension_count;
    const struct team *remote; /* The other group of an inter-communicator. */
    struct neighbours sources, destinations;
};

/* Those whom a peer or a root names. */
static inline const struct team *team_peers(const struct team *team)
{
    return team != NULL && team->remote != NULL ? team->remote : team;
}

/* Where a rank of the job is in the team, or -1. */
int64_t team_find(const struct team *team, int64_t rank);

/* The rank in the job of a member, or -1 if there is no such member. */
int64_t team_member(const struct team *team, int64_t member);

struct step {
    struct call call;
    const struct form *form;
    struct strand *strand;
    size_t index;     /* In the script's steps. */
    uint64_t repeats; /* Of a poll. */
    uint64_t turn;    /* Orders the steps of a rank's threads. */
    int64_t result;   /* Of a step of synchronisation. */

    struct step **makers;      /* For each argument, what made the object that it names, or NULL. */
    struct pointers followers; /* Its waits, and the like. */
    struct step *needs;        /* Such as the send that a probe saw. */
    struct step *started;      /* Of a persistent request: its latest start. */
    bool generalised;          /* It stands for the start of such a request. */
    struct strand *child;
    const struct team *team, *made;
    const struct team *bridge; /* Through which a leader reaches the other group's. */
    int64_t color;             /* With which a split would make `made`. */
    char makes;                /* As its form does, unless it made nothing. */

    bool matched; /* A wildcard, which took this source and tag. */
    int64_t source, tag;

    struct step *leader; /* Of its unit, while units are being joined. */
    size_t unit;         /* SIZE_MAX for a frame or a follower, which is in none. */

    bool opaque;    /* Not understood, so kept as it is. */
    bool idle;      /* A poll that was still failing when the job ended. */
    bool finished;  /* Its request has been completed. */
    bool cancelled; /* In time. */
    bool loose_end; /* Unmatched, unreleased or unfinished when the job ended. */
    bool required;  /* The failure is here. */
};

/* One thread. */
struct strand {
    uint32_t rank, id;
    struct step *creator;
    struct pointers steps;
    bool cut_short; /* It was still there when the job ended. */

    /* While the script is being made. */
    struct pointers recorded, polls, idle, held, made[FORM_OBJECT_KINDS];
    size_t next_recorded, next_poll;
    uint64_t wildcard_count;
};

struct unit {
    struct pointers steps;
    double lateness; /* From 0 to 1: how near the end its last step is. */
};

struct script {
    const struct trace *trace;
    uint32_t rank_count;
    struct pointers *strands; /* For each rank, by id. */
    struct pointers steps;
    struct unit *units; /* Earliest first. */
    size_t unit_count;
    const char *opaque_call; /* The name of a call that is not understood, or NULL. */
    struct map wildcards;    /* By script_wildcard_key(): a record of what it matched. */
    struct pointers owned;   /* Freed with the script. */
};

/* The trace must outlive the script. Free the script either way. */
bool script_load(struct script *script, const struct trace *trace, struct hangar_error *error);
void script_free(struct script *script);

struct strand *script_strand(const struct script *script, int64_t rank, int64_t id);

/* The team whose member a peer, root or leader field names. */
static inline const struct team *step_peers(const struct step *step, char letter)
{
    return team_peers(letter == 'l' ? step->bridge : step->team);
}

/* ---- For the files that make a script. ---- */

void *script_alloc(struct script *script, size_t count, size_t item_bytes);

/* A step with its own copy of the arguments. */
struct step *script_new_step(struct script *script, struct strand *strand, const struct call *call);

static inline uint64_t script_wildcard_key(uint32_t rank, int64_t thread, int64_t ordinal)
{
    return hash_mix(hash_mix(hash_mix(1, rank), (uint64_t)thread), (uint64_t)ordinal);
}

/* shrink_read.c: fills each strand's `recorded` and `polls`. */
bool script_read(struct script *script, struct hangar_error *error);

/* shrink_link.c: makes steps and units of those. */
void script_link(struct script *script);

#endif
