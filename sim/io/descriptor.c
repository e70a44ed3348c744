#include "sim/io/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "sim/core/base.h"
#include "sim/core/pacing.h"

#define MAX_REAL_FDS (1 << 20)

struct entry {
    struct sim_file *file;
    bool close_on_exec;
};

/* Indexed by slot: the order in which the numbers were reserved. */
struct table {
    struct entry *entries;
    size_t capacity;
    size_t first_free; /* No slot below this is free. */
};

static int *fd_of_slot;
static size_t slot_count, slot_capacity;
static uint32_t *slot_of_fd; /* Plus one; 0 for a number that is not simulated. */
static size_t fd_capacity;
static int placeholder_fd;
static int real_fd_limit;
static int next_unreal_fd; /* The kernel never gives these, so they need no reserving. */

static void close_all(void *state)
{
    struct table *table = state;
    for (size_t slot = 0; slot < table->capacity; slot++) {
        if (table->entries[slot].file != NULL) {
            sim_file_release(table->entries[slot].file);
        }
    }
    free(table->entries);
}

static struct sim_local tables = {.bytes = sizeof(struct table), .release = close_all};

static size_t add_slot(int fd)
{
    fd_of_slot = sim_grow(fd_of_slot, &slot_capacity, slot_count, sizeof *fd_of_slot);
    slot_of_fd = sim_grow(slot_of_fd, &fd_capacity, (size_t)fd, sizeof *slot_of_fd);
    fd_of_slot[slot_count] = fd;
    slot_of_fd[fd] = (uint32_t)slot_count + 1;
    return slot_count++;
}

void sim_descriptors_init(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = sim_min(limit.rlim_max, MAX_REAL_FDS);
    setrlimit(RLIMIT_NOFILE, &limit);
    real_fd_limit = next_unreal_fd = (int)limit.rlim_cur;
    do { /* This also fills any standard descriptor that came closed. */
        placeholder_fd = SIM_REAL(open)("/dev/null", O_PATH | O_CLOEXEC);
    } while (placeholder_fd >= 0 && placeholder_fd <= STDERR_FILENO);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        add_slot(fd);
    }
}

/* Half of the real table is left for real files. */
static size_t reserve_slot(int lowest)
{
    int fd = -1;
    if (slot_count < (size_t)real_fd_limit / 2) {
        fd = SIM_REAL(fcntl)(placeholder_fd, F_DUPFD_CLOEXEC, lowest);
    }
    return add_slot(fd >= 0 ? fd : next_unreal_fd++);
}

bool sim_fd_is_simulated(int fd)
{
    return (size_t)fd < fd_capacity && slot_of_fd[fd] != 0;
}

bool sim_fd_call_begin(int fd)
{
    return sim_call_begin() && sim_fd_is_simulated(fd);
}

static struct table *own_table(void)
{
    return sim_local(sim_self->process, &tables);
}

static struct entry *entry_at(struct table *table, size_t slot)
{
    if (slot >= table->capacity) {
        table->entries = sim_grow(table->entries, &table->capacity, slot, sizeof(struct entry));
    }
    return &table->entries[slot];
}

struct sim_file *sim_fd_file(int fd)
{
    return sim_fd_is_simulated(fd) ? entry_at(own_table(), slot_of_fd[fd] - 1)->file : NULL;
}

bool *sim_fd_close_on_exec(int fd)
{
    return &entry_at(own_table(), slot_of_fd[fd] - 1)->close_on_exec;
}

static int install(struct sim_file *file, int flags, size_t slot)
{
    struct entry *entry = entry_at(own_table(), slot);
    struct sim_file *replaced = entry->file;
    *entry = (struct entry){file, (flags & O_CLOEXEC) != 0};
    file->is_nonblocking |= (flags & O_NONBLOCK) != 0;
    if (replaced != NULL) {
        sim_file_release(replaced);
    }
    return fd_of_slot[slot];
}

int sim_fd_open_from(struct sim_file *file, int flags, int lowest)
{
    struct table *table = own_table();
    while (table->first_free < slot_count && entry_at(table, table->first_free)->file != NULL) {
        table->first_free++;
    }
    for (size_t slot = table->first_free; slot < slot_count; slot++) {
        if (fd_of_slot[slot] >= lowest && entry_at(table, slot)->file == NULL) {
            return install(file, flags, slot);
        }
    }
    return install(file, flags, reserve_slot(lowest));
}

int sim_fd_open(struct sim_file *file, int flags)
{
    return sim_fd_open_from(file, flags, 0);
}

int sim_fd_open_at(struct sim_file *file, int flags, int fd)
{
    if (!sim_fd_is_simulated(fd)) {
        bool is_taken = SIM_REAL(fcntl)(fd, F_GETFD) >= 0;
        if (is_taken || SIM_REAL(dup3)(placeholder_fd, fd, O_CLOEXEC) < 0) {
            sim_file_release(file);
            return is_taken ? -EBUSY : -EBADF;
        }
        add_slot(fd);
    }
    return install(file, flags, slot_of_fd[fd] - 1);
}

int sim_fd_close(int fd)
{
    struct sim_file *file = sim_fd_file(fd);
    if (file == NULL) {
        return -EBADF;
    }
    struct table *table = own_table();
    size_t slot = slot_of_fd[fd] - 1;
    table->entries[slot].file = NULL;
    table->first_free = sim_min(table->first_free, slot);
    sim_file_release(file);
    return 0;
}
