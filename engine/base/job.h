/* What the launcher decides before any rank starts. Plain data, kept on the board. */
#ifndef HANGAR_BASE_JOB_H
#define HANGAR_BASE_JOB_H

#include <stdbool.h>
#include <stdint.h>

#include "engine/base/fault.h"
#include "engine/base/params.h"
#include "engine/base/shared.h"

/* Raise it with any change that alters the schedule stream of some run. */
#define HANGAR_PROTOCOL_REVISION 2

/* How a rank on a real kernel finds its place. */
#define JOB_BOARD_FD_VARIABLE "HANGAR_BOARD_FD"
#define JOB_RANK_VARIABLE "HANGAR_RANK"

enum {
    JOB_SECRET_BYTES = 16,
    JOB_HOST_NAME_BYTES = 128
};

enum job_forcing {
    JOB_UNFORCED, /* An ordinary run, or a replay that only takes its calls from the trace. */
    JOB_LOOSE,    /* Calls and outcomes are forced. */
    JOB_EXACT,    /* The schedule too. */
};

struct job_host {
    char name[JOB_HOST_NAME_BYTES];
};

/* Where a simulated job stops for gdb: as a thread begins its `call`th MPI call, or nowhere if 0.
 */
struct job_stop {
    uint32_t rank, thread;
    uint64_t call;
    void (*reach)(void);
};

struct job {
    uint32_t rank_count, host_count;
    uint64_t seed;
    uint8_t secret[JOB_SECRET_BYTES]; /* Proves that a connection comes from this job. */
    uint32_t server_address;          /* The runtime server, in network byte order. */
    uint16_t server_port;             /* Likewise; 0 when a lone rank runs without a launcher. */
    ATOMIC(int64_t) server_bytes;     /* What its records take. The server keeps this up to date. */
    uint32_t ring_bytes; /* Each stream's ring, a power of two; 0 when not recording. */
    enum job_forcing forcing;
    bool played;    /* The calls come from the trace: there is no program. */
    bool polls_on;  /* The trace ends in a livelock, so trailing polls repeat until one succeeds. */
    bool checked;   /* The ranks load the library that looks for data races. */
    bool is_trial;  /* Of a search, which runs it again to report a failure. */
    int trace_fd;   /* Inherited and open for reading in a replay; otherwise -1. */
    uint64_t meter; /* In a measured run, a board_ref to its struct meter; otherwise 0. */
    struct job_stop stop;
    struct params params;
    uint32_t fault_count;
    struct fault faults[FAULT_MAX_COUNT];
    uint64_t defects; /* A bit for each enum defect. */
};

/* Whether a caller that gives this secret and rank is of the job. Takes the same time wherever a
 * guess goes wrong. */
static inline bool job_admits(const struct job *job, const uint8_t secret[JOB_SECRET_BYTES],
                              uint32_t rank)
{
    uint8_t difference = 0;
    for (size_t i = 0; i < JOB_SECRET_BYTES; i++) {
        difference |= secret[i] ^ job->secret[i];
    }
    return difference == 0 && rank < job->rank_count;
}

#endif
