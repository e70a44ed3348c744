/* A part of a script, renumbered into a job of its own. */
#ifndef HANGAR_SEARCH_SHRINK_DRAFT_H
#define HANGAR_SEARCH_SHRINK_DRAFT_H

#include "replay/search/shrink_script.h"

enum {
    DRAFT_EARLY_USES = 6 /* So many seeds in a row try each use that a fault may be moved to. */
};

/* What can be left out of a draft. */
enum aspect {
    ASPECT_RANKS,
    ASPECT_UNITS,
    ASPECT_FAULTS,
    ASPECT_TIMINGS,    /* A fault's `nth` and `at`. Without them the seed picks an early use. */
    ASPECT_CHANCES,    /* A fault's `p` and `times`. Without them it strikes once. */
    ASPECT_PARAMETERS, /* Those that differ from their defaults. */
    ASPECT_DEFECTS,
    ASPECT_PINS, /* By step: a wildcard asks for just what it matched. */
    ASPECT_COUNT
};

struct selection {
    bool *kept[ASPECT_COUNT];
    size_t counts[ASPECT_COUNT];
    /* For each rank of a wait cycle the next, else -1. A gap in the cycle is closed with it. */
    const int64_t *awaited;
};

/* ---- shrink_select.c ---- */

/* Keeps everything, except parameters that have their defaults anyway. */
void selection_init(struct selection *selection, const struct script *script,
                    const int64_t *awaited);
void selection_copy(struct selection *copy, const struct selection *selection);
void selection_free(struct selection *selection);

/* Which steps stay, by index: the selected units, and all that they cannot do without. */
bool *selection_close(const struct selection *selection, const struct script *script);

/* The member of the step's team that its peer or root now is; -1 if that rank is gone, and
 * INT64_MAX if the argument is a constant such as MPI_ANY_SOURCE. */
int64_t selection_peer(const struct selection *selection, const struct step *step,
                       struct field field);

/* ---- shrink_draft.c ---- */

struct draft_call {
    struct call call;
    const struct step *origin;  /* NULL for a call that the program did not make. */
    const struct step **makers; /* For each argument, as in a step. */
};

struct draft_thread {
    const struct strand *origin;
    uint32_t rank, id;
    struct pointers calls;
};

struct draft {
    const struct script *script;
    const struct selection *selection;
    bool *alive;        /* By step. */
    int64_t *new_ranks; /* -1 for one that is gone. */
    uint32_t rank_count;
    struct pointers threads; /* By rank and id. */
    size_t call_count;       /* Of those with an origin. */
    size_t pinned_count, wildcard_count;
    bool has_rendezvous; /* Threads meet at a barrier that the program did not have. */
    uint64_t hash;       /* Of the calls and of what was kept of the settings. */
};

void draft_make(struct draft *draft, const struct script *script,
                const struct selection *selection);
void draft_free(struct draft *draft);

/* The number that a thread of the script has in the draft, or -1. */
int64_t draft_thread_id(const struct draft *draft, const struct strand *strand);

/* ---- shrink_write.c ---- */

/* The value that a parameter has when nothing sets it. */
void draft_default(const struct param *param, char text[PARAM_TEXT_BYTES]);

/* The script's header, for the ranks and settings that are left. */
json_t *draft_header(const struct draft *draft, uint64_t seed);

/* A trace with calls alone, for an unforced replay. */
bool draft_write(const struct draft *draft, uint64_t seed, const char *path,
                 struct hangar_error *error);

#endif
