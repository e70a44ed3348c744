#include "traces/capture/log.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <zstd.h>

#include "engine/base/memory.h"

enum {
    NUMBER_MAX_BYTES = 10,
    LEAST_WINDOW_BYTES = 4 << 10,
    WINDOWS_PER_CAP = 8,
    COMPRESSION_LEVEL = 1,
};

static size_t window_bytes = CAPTURE_MOST_WINDOW_BYTES;
static _Atomic(int64_t) room_bytes = INT64_MAX; /* What is left of the cap. */

void capture_log_set_cap(uint64_t bytes)
{
    room_bytes = (int64_t)min_size(bytes, INT64_MAX);
    while (window_bytes > LEAST_WINDOW_BYTES && window_bytes * WINDOWS_PER_CAP > bytes) {
        window_bytes /= 2;
    }
}

/* ---- The file. ---- */

static size_t mapped_bytes(void)
{
    return capture_window_offset(window_bytes, CAPTURE_WINDOWS);
}

/* Writing past the limit would raise SIGXFSZ. */
static bool is_past_limit(uint64_t file_bytes)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && file_bytes > limit.rlim_cur;
}

static void *map_reserved(int fd, size_t bytes)
{
    int error = is_past_limit(bytes) ? EFBIG : EINTR;
    while (error == EINTR) {
        error = posix_fallocate(fd, 0, (off_t)bytes);
    }
    if (error != 0) {
        errno = error;
        return NULL;
    }
    void *base = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return base != MAP_FAILED ? base : NULL;
}

static void use_window(struct capture_log *log, size_t number)
{
    log->next = log->window = (uint8_t *)log->head + capture_window_offset(window_bytes, number);
}

bool capture_log_open(struct capture_log *log, const char *path, const struct capture_head *head)
{
    *log = (struct capture_log){.fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666),
                                .chunks_end = mapped_bytes()};
    if (log->fd < 0) {
        return false;
    }
    fcntl(log->fd, F_SETLK, &(struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET});
    log->head = map_reserved(log->fd, mapped_bytes());
    if (log->head == NULL) {
        int error = errno;
        close(log->fd);
        errno = error;
        return false;
    }
    memcpy(log->head, head, sizeof(*head));
    log->head->window_bytes = (uint32_t)window_bytes;
    room_bytes -= (int64_t)mapped_bytes();
    use_window(log, 0);
    return true;
}

/* A short-lived thread gives back the room that it never used. */
void capture_log_close(struct capture_log *log)
{
    size_t kept = CAPTURE_HEAD_BYTES + log->head->used_bytes;
    bool is_short = log->head->packed_bytes == 0 && log->turns == 0;
    munmap(log->head, mapped_bytes());
    if (is_short && ftruncate(log->fd, (off_t)kept) == 0) {
        room_bytes += (int64_t)(mapped_bytes() - kept);
    }
    close(log->fd);
    ZSTD_freeCCtx(log->compressor);
}

/* ---- Chunks. These give 0, an errno, or CAPTURE_CUT_BY_CAP. ---- */

static int write_chunk(struct capture_log *log, const uint8_t *bytes, size_t length)
{
    if (room_bytes < (int64_t)length) {
        return CAPTURE_CUT_BY_CAP;
    }
    if (is_past_limit(log->chunks_end + length)) {
        return EFBIG;
    }
    for (size_t done = 0; done < length;) {
        ssize_t wrote =
            pwrite(log->fd, bytes + done, length - done, (off_t)(log->chunks_end + done));
        if (wrote < 0 && errno != EINTR) {
            return errno;
        }
        done += wrote > 0 ? (size_t)wrote : 0;
    }
    room_bytes -= (int64_t)length;
    log->chunks_end += length;
    return 0;
}

static int pack(struct capture_log *log, const uint8_t *raw, size_t raw_bytes)
{
    struct capture_chunk chunk = {.raw_bytes = (uint32_t)raw_bytes};
    size_t room = ZSTD_compressBound(raw_bytes);
    log->compressor = log->compressor != NULL ? log->compressor : ZSTD_createCCtx();
    uint8_t *bytes = log->compressor != NULL ? malloc(sizeof(chunk) + room) : NULL;
    if (bytes == NULL) {
        return ENOMEM;
    }
    size_t stored = ZSTD_compressCCtx(log->compressor, bytes + sizeof(chunk), room, raw, raw_bytes,
                                      COMPRESSION_LEVEL);
    chunk.stored_bytes = (uint32_t)stored;
    memcpy(bytes, &chunk, sizeof(chunk));
    int failure = ZSTD_isError(stored) ? ENOMEM : write_chunk(log, bytes, sizeof(chunk) + stored);
    free(bytes);
    if (failure == 0) {
        log->head->packed_bytes += raw_bytes;
    }
    return failure;
}

/* ---- Entries. ---- */

/* Leaves window 0 as it is for good, and takes the other two in turn. */
static void turn(struct capture_log *log, int reason)
{
    struct capture_head *head = log->head;
    if (log->turns == 0) {
        head->cut_reason = reason;
        head->cut_at = head->used_bytes;
    }
    size_t tail = log->turns++ % CAPTURE_TAILS;
    head->tail_starts[tail] = head->used_bytes;
    use_window(log, 1 + tail);
}

static void empty_window(struct capture_log *log)
{
    int failure = log->turns == 0 ? pack(log, log->window, (size_t)(log->next - log->window)) : 0;
    if (log->turns == 0 && failure == 0) {
        use_window(log, 0);
    } else {
        turn(log, failure);
    }
}

static uint8_t *put_number(uint8_t *next, uint64_t number)
{
    while (number >= 0x80) {
        *next++ = (uint8_t)(number | 0x80);
        number >>= 7;
    }
    *next++ = (uint8_t)number;
    return next;
}

static uint8_t *put_values(uint8_t *next, const int64_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t doubled = (uint64_t)values[i] << 1;
        next = put_number(next, values[i] < 0 ? ~doubled : doubled);
    }
    return next;
}

struct entry {
    enum capture_entry type;
    const int64_t *first, *rest;
    size_t first_count, rest_count;
};

static size_t most_bytes(const struct entry *entry)
{
    return NUMBER_MAX_BYTES * (2 + entry->first_count + entry->rest_count);
}

static size_t encode(const struct entry *entry, uint8_t *start)
{
    uint8_t *next = put_number(start, entry->type);
    next = put_number(next, entry->first_count + entry->rest_count);
    next = put_values(next, entry->first, entry->first_count);
    return (size_t)(put_values(next, entry->rest, entry->rest_count) - start);
}

static void publish(struct capture_log *log, size_t bytes)
{
    uint64_t used = atomic_load_explicit(&log->head->used_bytes, memory_order_relaxed);
    atomic_store_explicit(&log->head->used_bytes, used + bytes, memory_order_release);
}

static void put_in_window(struct capture_log *log, const struct entry *entry)
{
    size_t length = encode(entry, log->next);
    log->next += length;
    publish(log, length);
}

/* An entry larger than a window is a chunk by itself. Past the cut it loses its last values. */
static void put_oversized(struct capture_log *log, struct entry entry, const uint8_t *bytes,
                          size_t length)
{
    int failure = log->turns == 0 ? pack(log, bytes, length) : 0;
    if (log->turns == 0 && failure == 0) {
        publish(log, length);
        return;
    }
    if (log->turns == 0) {
        turn(log, failure);
    }
    log->head->clipped = true;
    entry.rest_count = window_bytes / NUMBER_MAX_BYTES - 2 - entry.first_count;
    put_in_window(log, &entry);
}

/* The entry may not fit what is left of the window. The program's errno is left alone. */
static void put_with_care(struct capture_log *log, const struct entry *entry)
{
    int programs_errno = errno;
    uint8_t *bytes = memory_alloc(most_bytes(entry));
    size_t length = encode(entry, bytes);
    if (log->next > log->window && length > window_bytes - (size_t)(log->next - log->window)) {
        empty_window(log);
    }
    if (length <= window_bytes) {
        put_in_window(log, entry);
    } else {
        put_oversized(log, *entry, bytes, length);
    }
    free(bytes);
    errno = programs_errno;
}

void capture_log_append(struct capture_log *log, enum capture_entry type, const int64_t *first,
                        size_t first_count, const int64_t *rest, size_t rest_count)
{
    struct entry entry = {type, first, rest, first_count, rest_count};
    if (most_bytes(&entry) <= window_bytes - (size_t)(log->next - log->window)) {
        put_in_window(log, &entry);
    } else {
        put_with_care(log, &entry);
    }
    log->head->calls += (type == ENTRY_CALL) - (type == ENTRY_RETRACT);
}
