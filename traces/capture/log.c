#include "traces/capture/log.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum {
    WINDOW_BYTES = 256 << 10,
    NUMBER_MAX_BYTES = 10
};

static void *map_reserved(int fd, size_t offset, size_t bytes)
{
    struct rlimit limit;
    bool too_large = getrlimit(RLIMIT_FSIZE, &limit) == 0 && offset + bytes > limit.rlim_cur;
    int error = too_large ? EFBIG : EINTR;
    while (error == EINTR) {
        error = posix_fallocate(fd, (off_t)offset, (off_t)bytes);
    }
    if (error != 0) {
        errno = error;
        return NULL;
    }
    void *base = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)offset);
    return base != MAP_FAILED ? base : NULL;
}

bool capture_log_open(struct capture_log *log, const char *path)
{
    *log = (struct capture_log){.fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666)};
    if (log->fd < 0) {
        return false;
    }
    fcntl(log->fd, F_SETLK, &(struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET});
    log->head = map_reserved(log->fd, 0, CAPTURE_HEAD_BYTES);
    if (log->head == NULL) {
        int error = errno;
        close(log->fd);
        errno = error;
    }
    return log->head != NULL;
}

static void drop_window(struct capture_log *log)
{
    if (log->window != NULL) {
        munmap(log->window, log->window_bytes);
    }
    log->window = NULL;
    log->window_offset = log->window_bytes = 0;
}

void capture_log_close(struct capture_log *log)
{
    drop_window(log);
    munmap(log->head, CAPTURE_HEAD_BYTES);
    close(log->fd);
}

static bool move_window(struct capture_log *log, size_t position, size_t bytes)
{
    if (log->head->lost_errno != 0) {
        return false;
    }
    drop_window(log);
    size_t offset = position - position % (size_t)getpagesize();
    size_t length = position - offset + bytes + WINDOW_BYTES;
    log->window = map_reserved(log->fd, offset, length);
    if (log->window == NULL) {
        log->head->lost_errno = errno;
        return false;
    }
    log->window_offset = offset;
    log->window_bytes = length;
    return true;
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

void capture_log_append(struct capture_log *log, enum capture_entry type, const int64_t *first,
                        size_t first_count, const int64_t *rest, size_t rest_count)
{
    size_t used = atomic_load_explicit(&log->head->used_bytes, memory_order_relaxed);
    size_t position = CAPTURE_HEAD_BYTES + used;
    size_t most = NUMBER_MAX_BYTES * (2 + first_count + rest_count);
    if (position + most > log->window_offset + log->window_bytes &&
        !move_window(log, position, most)) {
        return;
    }
    uint8_t *start = log->window + (position - log->window_offset);
    uint8_t *next = put_number(put_number(start, type), first_count + rest_count);
    next = put_values(put_values(next, first, first_count), rest, rest_count);
    atomic_store_explicit(&log->head->used_bytes, used + (size_t)(next - start),
                          memory_order_release);
}
