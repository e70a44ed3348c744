#include "cli/capture/logs.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#include "cli/support/whole_file.h"
#include "engine/base/memory.h"
#include "traces/format.h"

struct path capture_folder_of(const char *trace_path)
{
    struct path folder;
    snprintf(folder.text, sizeof(folder.text), "%s.ranks", trace_path);
    return folder;
}

static int open_in(const struct path *folder, const char *name)
{
    return open(path_in(folder->text, name).text, O_RDONLY | O_CLOEXEC);
}

int capture_logs_open(const struct path *folder, uint32_t rank, uint32_t thread)
{
    char name[32];
    snprintf(name, sizeof(name), "%u.%u", rank, thread);
    return open_in(folder, name);
}

static bool read_head(const struct path *folder, struct thread_log *log)
{
    struct capture_head *head = &log->head;
    struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
    int fd = capture_logs_open(folder, log->rank, log->thread);
    if (fd < 0) {
        return false;
    }
    bool whole = pread(fd, head, sizeof(*head), 0) == sizeof(*head);
    log->process = fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK ? lock.l_pid : 0;
    close(fd);
    head->library[sizeof(head->library) - 1] = head->version[sizeof(head->version) - 1] = '\0';
    head->host[sizeof(head->host) - 1] = head->program[sizeof(head->program) - 1] = '\0';
    return whole && head->magic == CAPTURE_MAGIC && head->rank_count <= TRACE_MAX_RANKS &&
           head->window_bytes <= CAPTURE_MOST_WINDOW_BYTES;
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

/* Another rank may end the job before rank 0 has begun its log. */
static uint32_t count_ranks(const struct path *folder)
{
    struct thread_log log = {0};
    bool found = read_head(folder, &log);
    DIR *listing = found ? NULL : opendir(folder->text);
    for (struct dirent *file; listing != NULL && !found && (file = readdir(listing)) != NULL;) {
        log.rank = (uint32_t)strtoul(file->d_name, NULL, 10);
        found = read_head(folder, &log);
    }
    if (listing != NULL) {
        closedir(listing);
    }
    return found ? log.head.rank_count : 0;
}

struct capture_logs capture_logs_read(const struct path *folder)
{
    struct capture_logs logs = {.folder = *folder, .rank_count = count_ranks(folder)};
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

size_t capture_logs_count(const struct capture_logs *logs, enum capture_state state)
{
    size_t count = 0;
    for (size_t i = 0; i < logs->count; i++) {
        count += logs->threads[i].head.state == state;
    }
    return count;
}

const struct thread_log *capture_logs_first_gap(const struct capture_logs *logs)
{
    for (const struct thread_log *log = logs->threads; log < logs->threads + logs->count; log++) {
        if (capture_has_gap(&log->head)) {
            return log;
        }
    }
    return NULL;
}

bool capture_logs_stood_still(const struct capture_logs *before, const struct capture_logs *after)
{
    bool still = before->count == after->count;
    for (size_t i = 0; still && i < after->count; i++) {
        const struct capture_head *old = &before->threads[i].head, *now = &after->threads[i].head;
        still =
            old->used_bytes == now->used_bytes && old->state == now->state && now->lost_errno == 0;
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
