#include "engine/base/board.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "engine/base/futex.h"
#include "engine/base/map.h"
#include "engine/base/memory.h"
#include "engine/base/sites.h"

enum {
    CACHE_LINE_BYTES = 64
};

/* Address space, not memory: only the pages that are used exist. */
static uint64_t choose_capacity(void)
{
    uint64_t bytes = (uint64_t)256 << 30;
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
        bytes = min_size(bytes, limit.rlim_cur / 4);
    }
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
        bytes = min_size(bytes, limit.rlim_cur);
    }
    return bytes;
}

struct board *board_map(int fd)
{
    struct stat file;
    if (fstat(fd, &file) != 0) {
        return NULL;
    }
    size_t bytes = (size_t)file.st_size;
    void *board = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, fd, 0);
    if (board == MAP_FAILED) {
        return NULL;
    }
    madvise(board, bytes, MADV_DONTDUMP);
    return board;
}

struct board *board_create(const struct job *job, int *fd)
{
    uint64_t capacity = choose_capacity();
    size_t rank_bytes = job->rank_count * sizeof(struct board_rank);
    size_t host_bytes = job->host_count * sizeof(struct job_host);
    if (capacity < 2 * (sizeof(struct board) + rank_bytes + host_bytes + sites_bytes())) {
        errno = ENOMEM;
        return NULL;
    }
    *fd = memfd_create("hangar-board", MFD_CLOEXEC);
    if (*fd < 0) {
        return NULL;
    }
    struct board *board = ftruncate(*fd, (off_t)capacity) == 0 ? board_map(*fd) : NULL;
    if (board == NULL) {
        int cause = errno;
        close(*fd);
        errno = cause;
        return NULL;
    }
    board->capacity_bytes = capacity;
    board_alloc(board, sizeof(*board));
    board->job = *job;
    board->open = job->forcing == JOB_UNFORCED;
    board->ranks = board_alloc(board, rank_bytes);
    board->hosts = board_alloc(board, host_bytes);
    board->sites = board_alloc(board, sites_bytes());
    return board;
}

void board_unmap(struct board *board)
{
    munmap(board, board->capacity_bytes);
}

board_ref board_alloc(struct board *board, size_t bytes)
{
    bytes = (bytes + CACHE_LINE_BYTES - 1) / CACHE_LINE_BYTES * CACHE_LINE_BYTES;
    board_ref ref = atomic_fetch_add(&board->used_bytes, bytes);
    if (ref + bytes > board->capacity_bytes) {
        static const char message[] = "hangar: the job's shared memory is used up\n";
        (void)!write(STDERR_FILENO, message, sizeof(message) - 1);
        abort();
    }
    return ref;
}

board_ref board_add_text(struct board *board, const char *text)
{
    board_ref copy = board_alloc(board, strlen(text) + 1);
    memcpy((char *)board + copy, text, strlen(text) + 1);
    return copy;
}

void board_push(struct board *board, _Atomic(board_ref) *first, void *record)
{
    board_ref *next = record;
    board_ref seen = *first;
    do {
        *next = seen;
    } while (!atomic_compare_exchange_weak(first, &seen, board_ref_of(board, record)));
}

struct board_thread *board_add_thread(struct board *board, uint32_t rank, uint32_t id,
                                      int32_t parent)
{
    struct board_thread *thread = board_at(board, board_alloc(board, sizeof(*thread)));
    thread->id = id;
    thread->parent = parent;
    for (size_t stream = 0; stream < STREAM_COUNT && board->job.ring_bytes > 0; stream++) {
        thread->rings[stream].bytes = board_alloc(board, board->job.ring_bytes);
    }
    board_push(board, &board_rank(board, rank)->threads, thread);
    return thread;
}

struct board_log *board_add_log(struct board *board, uint32_t rank, uint32_t thread)
{
    struct board_rank *owner = board_rank(board, rank);
    struct board_log *log = board_at(board, board_alloc(board, sizeof(*log)));
    log->thread = thread;
    log->next = owner->logs;
    owner->logs = board_ref_of(board, log);
    owner->logs_unfinished++;
    board->logs_unfinished++;
    return log;
}

uint32_t board_read_wait(const struct board_thread *thread, struct wait *wait)
{
    uint32_t sequence = thread->wait_sequence;
    *wait = thread->wait;
    atomic_thread_fence(memory_order_acquire);
    bool woken = thread->woken != 0 && !wait->polling;
    if (sequence % 2 != 0 || woken || sequence != thread->wait_sequence) {
        *wait = (struct wait){.kind = WAIT_NONE};
    }
    return sequence;
}

void board_wake(struct board_thread *thread)
{
    if (atomic_exchange(&thread->woken, 1) == 0) {
        futex_wake_all(&thread->woken);
    }
}

void board_open_gate(struct board *board)
{
    board->open = true;
    for (uint32_t rank = 0; rank < board->job.rank_count; rank++) {
        board_for_each (struct board_thread, thread, board, board_rank(board, rank)->threads) {
            if (thread->at_gate) {
                board_wake(thread);
            }
        }
    }
}

/* A rank can be killed between folding a fact in and logging it. The digest covers the log. */
static uint64_t thread_digest(const struct board_thread *thread)
{
    bool logged = thread->rings[STREAM_SCHEDULE].written >= thread->digest_position;
    return logged ? thread->digest_after : thread->digest_before;
}

uint64_t board_count_calls(const struct board *board)
{
    uint64_t calls = 0;
    for (uint32_t rank = 0; rank < board->job.rank_count; rank++) {
        board_for_each (struct board_thread, thread, board, board_rank(board, rank)->threads) {
            calls += thread->mpi_calls;
        }
    }
    return calls;
}

uint64_t board_digest(const struct board *board)
{
    uint64_t digest = hash_mix(0, board->job.rank_count);
    for (uint32_t rank = 0; rank < board->job.rank_count; rank++) {
        /* Each thread counts under its number, so the order of the list does not matter. */
        uint64_t threads = 0;
        board_for_each (struct board_thread, thread, board, board_rank(board, rank)->threads) {
            uint64_t chain = thread_digest(thread);
            threads += chain == 0 ? 0 : hash_mix(hash_mix(0, thread->id), chain);
        }
        digest = hash_mix(digest, threads);
    }
    return digest;
}
