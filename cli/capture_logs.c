#include "cli/capture_logs.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "engine/base/memory.h"
#include "traces/format.h"
#include "traces/records.h"

struct path capture_folder_of(const char *trace_path)
{
    struct path folder;
    snprintf(folder.text, sizeof(folder.text), "%s.ranks", trace_path);
    return folder;
}

static int open_in(const struct path *folder, const char *name)
{
    char path[2 * PATH_MAX];
    snprintf(path, sizeof(path), "%s/%s", folder->text, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

static int open_log(const struct path *folder, uint32_t rank, uint32_t thread)
{
    char name[32];
    snprintf(name, sizeof(name), "%u.%u", rank, thread);
    return open_in(folder, name);
}

/* ---- Heads. ---- */

static bool read_head(const struct path *folder, struct thread_log *log)
{
    struct capture_head *head = &log->head;
    struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
    int fd = open_log(folder, log->rank, log->thread);
    if (fd < 0) {
        return false;
    }
    bool whole = pread(fd, head, sizeof(*head), 0) == sizeof(*head);
    log->process = fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK ? lock.l_pid : 0;
    close(fd);
    head->library[sizeof(head->library) - 1] = head->version[sizeof(head->version) - 1] = '\0';
    head->host[sizeof(head->host) - 1] = head->program[sizeof(head->program) - 1] = '\0';
    return whole && head->magic == CAPTURE_MAGIC && head->rank_count <= TRACE_MAX_RANKS;
}

static void read_rank(struct capture_logs *logs, uint32_t rank)
{
    struct thread_log log = {.rank = rank};
    for (; read_head(&logs->folder, &log) && log.head.rank_count == logs->rank_count;
         log.thread++) {
        logs->threads = memory_resize(logs->threads, logs->count + 1, sizeof(log));
        memcpy(&logs->threads[logs->count++], &log, sizeof(log));
        if (log.thread == 0) {
            logs->ranks_seen++;
            logs->ranks_alive += log.process != 0;
            logs->ranks_ended += log.head.state == CAPTURE_ENDED;
        }
    }
}

struct capture_logs capture_logs_read(const struct path *folder)
{
    struct capture_logs logs = {.folder = *folder};
    struct thread_log first = {0};
    logs.rank_count = read_head(folder, &first) ? first.head.rank_count : 0;
    for (uint32_t rank = 0; rank < logs.rank_count; rank++) {
        read_rank(&logs, rank);
    }
    return logs;
}

void capture_logs_free(struct capture_logs *logs)
{
    free(logs->threads);
    logs->threads = NULL;
    logs->count = 0;
}

/* Only what a rank may have written. */
void capture_logs_remove(const struct path *folder)
{
    DIR *listing = opendir(folder->text);
    for (struct dirent *file; listing != NULL && (file = readdir(listing)) != NULL;) {
        if (file->d_name[strspn(file->d_name, "0123456789.")] == '\0' ||
            strcmp(file->d_name, CAPTURE_REFUSAL_FILE) == 0) {
            unlinkat(dirfd(listing), file->d_name, 0);
        }
    }
    if (listing != NULL) {
        closedir(listing);
    }
    rmdir(folder->text);
}

bool capture_logs_stood_still(const struct capture_logs *before, const struct capture_logs *after)
{
    bool still = before->count == after->count;
    for (size_t i = 0; still && i < after->count; i++) {
        const struct capture_head *old = &before->threads[i].head, *new = &after->threads[i].head;
        still =
            old->used_bytes == new->used_bytes && old->state == new->state &&new->lost_errno == 0;
    }
    return still;
}

bool capture_logs_all_wait(const struct capture_logs *before, const struct capture_logs *after)
{
    uint32_t waiting = 0, last_counted = UINT32_MAX;
    for (size_t i = 0; i < min_size(before->count, after->count); i++) {
        const struct thread_log *log = &after->threads[i];
        bool waits = log->head.state == CAPTURE_INSIDE ||
                     log->head.failed_polls != before->threads[i].head.failed_polls ||
                     (log->thread == 0 && log->head.state == CAPTURE_ENDED);
        if (waits && log->rank != last_counted) {
            last_counted = log->rank;
            waiting++;
        }
    }
    return waiting == after->rank_count && after->ranks_ended < after->rank_count;
}

void capture_logs_refusal(const struct path *folder, char *text, size_t capacity)
{
    int fd = open_in(folder, CAPTURE_REFUSAL_FILE);
    ssize_t length = fd >= 0 ? read(fd, text, capacity - 1) : 0;
    text[length > 0 ? length : 0] = '\0';
    if (fd >= 0) {
        close(fd);
    }
}

/* ---- Entries. ---- */

enum {
    RELEASE_BYTES = 16 << 20
};

void log_cursor_open(struct log_cursor *cursor, const struct capture_logs *logs,
                     const struct thread_log *log)
{
    *cursor = (struct log_cursor){.reader.error = &cursor->error};
    struct stat file;
    int fd = open_log(&logs->folder, log->rank, log->thread);
    if (fd < 0) {
        return;
    }
    size_t bytes = fstat(fd, &file) == 0 && file.st_size > CAPTURE_HEAD_BYTES
                       ? CAPTURE_HEAD_BYTES + min_size(log->head.used_bytes,
                                                       (size_t)file.st_size - CAPTURE_HEAD_BYTES)
                       : 0;
    uint8_t *mapping = mmap(NULL, bytes, PROT_READ, MAP_SHARED, fd, 0);
    close(fd);
    if (mapping != MAP_FAILED) {
        cursor->mapping = mapping;
        cursor->mapped_bytes = bytes;
        cursor->reader.next = mapping + CAPTURE_HEAD_BYTES;
        cursor->reader.end = mapping + bytes;
    }
}

void log_cursor_close(struct log_cursor *cursor)
{
    if (cursor->mapping != NULL) {
        munmap(cursor->mapping, cursor->mapped_bytes);
    }
    free(cursor->values);
}

static bool is_whole(const struct log_cursor *cursor)
{
    const int64_t *values = cursor->values;
    switch (cursor->type) {
    case ENTRY_CALL:
        return cursor->count > CAPTURE_CALL_FIELDS &&
               call_name((enum call_kind)values[CAPTURE_KIND]) != NULL &&
               (uint64_t)values[CAPTURE_BUFFER_COUNT] <= CALL_MAX_PLACES &&
               cursor->count > CAPTURE_CALL_FIELDS + (size_t)values[CAPTURE_BUFFER_COUNT];
    case ENTRY_OUTCOME:
        return cursor->count > 0 && cursor->count <= 1 + RECORD_FIELDS &&
               (uint64_t)values[0] < OUTCOME_RECORD_COUNT;
    default:
        return cursor->type == ENTRY_SITE && cursor->count > 0;
    }
}

/* What has been read is given back as it goes, so a long log takes little memory. */
static void note_offset(struct log_cursor *cursor)
{
    uint64_t offset = (uint64_t)(cursor->reader.next - cursor->mapping) - CAPTURE_HEAD_BYTES;
    if (offset / RELEASE_BYTES != cursor->offset / RELEASE_BYTES) {
        madvise(cursor->mapping, offset - offset % RELEASE_BYTES, MADV_DONTNEED);
    }
    cursor->offset = offset;
}

static bool read_entry(struct log_cursor *cursor)
{
    struct stream_reader *reader = &cursor->reader;
    uint64_t count = 0, number = 0;
    if (reader->next == reader->end) {
        return false;
    }
    note_offset(cursor);
    if (!stream_read_number(reader, &cursor->type) || !stream_read_number(reader, &count) ||
        count > (uint64_t)(reader->end - reader->next)) {
        return false;
    }
    if (count > cursor->capacity) {
        cursor->values = memory_resize(cursor->values, count, sizeof(int64_t));
        cursor->capacity = count;
    }
    for (cursor->count = 0; cursor->count < count && stream_read_number(reader, &number);) {
        cursor->values[cursor->count++] = (int64_t)(number % 2 != 0 ? ~(number / 2) : number / 2);
    }
    return cursor->count == count;
}

bool log_cursor_next(struct log_cursor *cursor)
{
    while (read_entry(cursor) && is_whole(cursor)) {
        if (cursor->reader.next == cursor->reader.end || *cursor->reader.next != ENTRY_RETRACT) {
            return true;
        }
        read_entry(cursor);
    }
    return false;
}
