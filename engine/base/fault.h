/* Faults that a job can be given, and how --fault spells them. A fault point asks the gate whether
 * one strikes: see gate_fault(). */
#ifndef HANGAR_BASE_FAULT_H
#define HANGAR_BASE_FAULT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "engine/base/status.h"

enum fault_kind {
    FAULT_EMPTY_POOL,
    FAULT_REGISTRATION,
    FAULT_MODEX,
    FAULT_DELAY,
    FAULT_DELAY_CONNECT,
    FAULT_DELAY_MODEX,
    FAULT_STALL,
    FAULT_STALL_RUNTIME,
    FAULT_STALE_MEMORY,
    FAULT_EAGAIN,
    FAULT_SHORT_WRITE,
    FAULT_STRAY,
    FAULT_ALLOC,
    FAULT_KILL,
    FAULT_CUT,
    FAULT_RESET,
    FAULT_QP_ERROR,
    FAULT_KIND_COUNT
};

enum {
    FAULT_MAX_COUNT = 16, /* In one job. */
    FAULT_TEXT_BYTES = 192,
    FAULT_ANY = -1
};

struct fault_type {
    const char *name, *meaning;
    const char *use; /* What `nth` counts. */
    bool has_peer;
    bool fatal;          /* Even a correct program on a correct library does not survive it. */
    uint64_t default_ns; /* How long it lasts; 0 if it takes no `for`. */
};

extern const struct fault_type fault_types[FAULT_KIND_COUNT];

/* Each rank counts its own uses. One is struck if it is the nth or later, comes at or after `at_ns`
 * and wins the draw, until `times` have been. */
struct fault {
    enum fault_kind kind;
    int32_t rank, peer; /* Or FAULT_ANY. */
    uint64_t nth, times;
    uint64_t at_ns, for_ns;
    double probability;
    uint64_t seed; /* Of the draws. */
};

/* `seed` is for a text that gives none. */
enum hangar_status fault_parse(const char *text, uint64_t seed, struct fault *fault,
                               struct hangar_error *error);

/* Writes what fault_parse() reads back, whatever its `seed`. */
void fault_format(const struct fault *fault, char text[FAULT_TEXT_BYTES]);

#endif
