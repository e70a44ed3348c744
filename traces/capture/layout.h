/* What the ranks of a captured job leave in their folder, for `hangar` to make a trace of.
 *
 * Each thread has a file RANK.THREAD: a head, then entries. An entry is a type, a count and that
 * many values, each an unsigned LEB128 number; the values are zigzag-coded. Only one version of
 * Hangar ever reads a folder, so none of this is part of the trace format. */
#ifndef HANGAR_CAPTURE_LAYOUT_H
#define HANGAR_CAPTURE_LAYOUT_H

#include <fcntl.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

#define CAPTURE_FOLDER_VARIABLE "HANGAR_CAPTURE"
#define CAPTURE_PRELOAD_VARIABLE "HANGAR_CAPTURE_PRELOAD" /* LD_PRELOAD before the choice. */
#define CAPTURE_REFUSAL_FILE "refusal"
#define CAPTURE_MAGIC UINT64_C(0x3170616372676e68)

enum {
    CAPTURE_HEAD_BYTES = 4096
};

enum capture_state {
    CAPTURE_OUTSIDE,
    CAPTURE_INSIDE,  /* Its last call has not returned. */
    CAPTURE_POLLING, /* Its last call was a test or probe that found nothing. */
    CAPTURE_ENDED,   /* The thread has exited, or MPI_Finalize has returned. */
};

enum capture_btl {
    CAPTURE_SELF,
    CAPTURE_VADER,
    CAPTURE_TCP,
    CAPTURE_BTLS
};

static inline const char *capture_btl_name(enum capture_btl btl)
{
    return btl == CAPTURE_SELF ? "self" : btl == CAPTURE_VADER ? "vader" : "tcp";
}

/* Only its thread writes it. The process holds a lock on thread 0's file for as long as it lives.
 */
struct capture_head {
    _Atomic(uint64_t) magic;      /* Set last. */
    _Atomic(uint64_t) used_bytes; /* Of whole entries. */
    _Atomic(uint64_t) failed_polls;
    _Atomic(uint32_t) state;
    _Atomic(int32_t) lost_errno;      /* Why the log stops early, or 0. */
    _Atomic(uint64_t) returned_bytes; /* What `used_bytes` was when a call last returned. */
    uint64_t born_at,
        ended_at; /* In thread 0's log: before this one's first call, after its exit. */
    uint64_t largest_send_bytes, last_send_bytes;
    uint32_t rank_count, concurrent;
    uint64_t eager_limits[CAPTURE_BTLS]; /* On rank 0. It is 0 for a BTL not known to be in use. */
    char library[16], version[64], host[128], program[256];
};

enum capture_entry {
    ENTRY_CALL,    /* The fields below, the buffers' addresses, the arguments */
    ENTRY_OUTCOME, /* enum outcome_record, and its fields */
    ENTRY_SITE,    /* The thread's next site, from 1: an address in a file, that file's path */
    ENTRY_RETRACT, /* The call before it turned out to do nothing that a replay needs */
};

enum capture_call_field {
    CAPTURE_KIND,
    CAPTURE_SITE,
    CAPTURE_GAP_NS,
    CAPTURE_MAKES_REQUEST,
    CAPTURE_BUFFER_COUNT,
    CAPTURE_CALL_FIELDS
};

/* Leaves word of why a program is not captured. The first to do so is heard. */
static inline void capture_refuse(const char *folder, const char *program, const char *reason)
{
    char path[4096];
    snprintf(path, sizeof(path), "%s/" CAPTURE_REFUSAL_FILE, folder);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd >= 0) {
        dprintf(fd, "%s was not captured: %s", program, reason);
        close(fd);
    }
}

#endif
