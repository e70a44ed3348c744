/* What the ranks of a captured job leave in their folder, for `hangar` to make a trace of.
 *
 * Each thread has a log of entries. An entry is a type, a count and that many values, each an
 * unsigned LEB128 number; the values are zigzag-coded. Offsets count the bytes of entries.
 *
 * The log's file RANK.THREAD has a head, three windows and then chunks. Entries go to window 0,
 * which is compressed into a chunk whenever it is full. When there is no room for a chunk the log
 * is cut: window 0 stays, and the other two, the tails, take the latest entries in turn.
 *
 * Only one version of Hangar ever reads a folder, so none of this is part of the trace format. */
#ifndef HANGAR_CAPTURE_LAYOUT_H
#define HANGAR_CAPTURE_LAYOUT_H

#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

#define CAPTURE_FOLDER_VARIABLE "HANGAR_CAPTURE"
#define CAPTURE_PRELOAD_VARIABLE "HANGAR_CAPTURE_PRELOAD" /* LD_PRELOAD before the choice. */
#define CAPTURE_CAP_VARIABLE "HANGAR_CAPTURE_MAX_BYTES"   /* For the whole job; 0 for none. */
#define CAPTURE_REFUSAL_FILE "refusal"
#define CAPTURE_MAGIC UINT64_C(0x3470616372676e68)

enum {
    CAPTURE_HEAD_BYTES = 1024,
    CAPTURE_TAILS = 2,
    CAPTURE_WINDOWS = 1 + CAPTURE_TAILS,
    CAPTURE_MOST_WINDOW_BYTES = 64 << 10,
    CAPTURE_CUT_BY_CAP = -1,
};

static inline size_t capture_window_offset(size_t window_bytes, size_t number)
{
    return CAPTURE_HEAD_BYTES + number * window_bytes;
}

/* One zstd frame follows, which holds whole entries. */
struct capture_chunk {
    uint32_t stored_bytes, raw_bytes;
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

/* A place between two calls in a thread's log. Ticks order such moments among a rank's threads. */
struct capture_mark {
    uint64_t offset, tick;
};

/* The one message that a call waits for, which is all that is known if the calls cannot be played.
 */
struct capture_envelope {
    bool known, sends;
    int32_t peer; /* In MPI_COMM_WORLD. */
    int32_t tag;  /* As it is recorded. */
};

/* Only its thread writes it. The process holds a lock on thread 0's file for as long as it lives.
 */
struct capture_head {
    _Atomic(uint64_t) magic;        /* Set last. */
    _Atomic(uint64_t) used_bytes;   /* Of whole entries. */
    _Atomic(uint64_t) packed_bytes; /* Those in chunks. Window 0 begins at this offset. */
    _Atomic(uint64_t) cut_at;       /* Where window 0 ends for good, or 0. */
    _Atomic(uint64_t) tail_starts[CAPTURE_TAILS]; /* 0 until it is used. */
    int32_t cut_reason;                           /* An errno, or CAPTURE_CUT_BY_CAP. */
    uint32_t window_bytes;
    bool clipped; /* An entry in a tail was too large for it. */
    uint64_t calls;
    _Atomic(uint64_t) failed_polls;
    _Atomic(uint32_t) state;
    _Atomic(int32_t) lost_errno;     /* Why the rank's logs stop early, or 0. */
    struct capture_mark born;        /* In thread 0's log: before this one's first call. */
    uint64_t ended_at;               /* In thread 0's log: after this one's exit. */
    struct capture_envelope awaited; /* By its last call. */
    uint64_t largest_send_bytes, last_send_bytes;
    uint64_t max_bytes; /* The job's cap, or 0. */
    uint32_t rank_count, concurrent;
    uint64_t eager_limits[CAPTURE_BTLS]; /* On rank 0. It is 0 for a BTL not known to be in use. */
    char library[16], version[64], host[128], program[256];
};

_Static_assert(sizeof(struct capture_head) <= CAPTURE_HEAD_BYTES, "the windows follow it");

/* Whether entries between the cut and the tails are gone. */
static inline bool capture_has_gap(const struct capture_head *head)
{
    return head->clipped || (head->cut_at != 0 && head->tail_starts[0] > head->cut_at);
}

enum capture_entry {
    ENTRY_CALL,    /* The fields below, the buffers' addresses, the arguments */
    ENTRY_OUTCOME, /* enum outcome_record, and its fields */
    ENTRY_SITE,    /* The fields below, and the path of the site's file */
    ENTRY_RETRACT, /* The call before it turned out to do nothing that a replay needs */
    ENTRY_FOLLOW,  /* The fields below: the next call began after another thread's mark */
    ENTRY_OPEN,    /* The fields below: a request has begun to receive from any source */
    ENTRY_CLOSED,  /* The wildcard of such a request, which is over */
};

enum capture_follow_field {
    CAPTURE_FOLLOWED_THREAD,
    CAPTURE_FOLLOWED_OFFSET,
    CAPTURE_FOLLOWED_TICK,
    CAPTURE_FOLLOWER_TICK,
    CAPTURE_FOLLOW_FIELDS
};

enum capture_open_field {
    CAPTURE_OPEN_WILDCARD,
    CAPTURE_OPEN_REQUEST,
    CAPTURE_OPEN_TAG,
    CAPTURE_OPEN_FIELDS
};

enum capture_call_field {
    CAPTURE_KIND,
    CAPTURE_SITE,
    CAPTURE_GAP_NS,
    CAPTURE_MAKES_REQUEST,
    CAPTURE_BUFFER_COUNT,
    CAPTURE_CALL_FIELDS
};

/* A site is logged before its first use, and again in each tail that uses it. */
enum capture_site_field {
    CAPTURE_SITE_NUMBER, /* Among the thread's, from 1. */
    CAPTURE_SITE_ADDRESS,
    CAPTURE_SITE_FIELDS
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
