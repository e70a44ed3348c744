#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "sim/core/base.h"
#include "sim/core/pacing.h"
#include "sim/io/descriptor.h"

#define MAX_COUNT (UINT64_MAX - 1)

struct counter {
    struct sim_file file;
    uint64_t count;
    bool is_semaphore;
};

static struct counter *counter_of(struct sim_file *file)
{
    return container_of(file, struct counter, file);
}

static int poll_counter(struct sim_file *file)
{
    uint64_t count = counter_of(file)->count;
    return (count > 0 ? POLLIN : 0) | (count < MAX_COUNT ? POLLOUT : 0);
}

static ssize_t read_counter(struct sim_file *file, struct sim_buffer *to, int flags)
{
    (void)flags;
    struct counter *counter = counter_of(file);
    if (to->remaining < sizeof counter->count) {
        return -EINVAL;
    }
    if (counter->count == 0) {
        return -EAGAIN;
    }
    uint64_t taken = counter->is_semaphore ? 1 : counter->count;
    counter->count -= taken;
    sim_buffer_put(to, &taken, sizeof taken);
    sim_file_notify(file, POLLOUT);
    return sizeof taken;
}

static ssize_t write_counter(struct sim_file *file, struct sim_buffer *from)
{
    struct counter *counter = counter_of(file);
    uint64_t added = UINT64_MAX;
    struct sim_buffer rest = *from;
    if (rest.remaining >= sizeof added) {
        sim_buffer_take(&rest, &added, sizeof added);
    }
    if (added > MAX_COUNT - counter->count) {
        return added == UINT64_MAX ? -EINVAL : -EAGAIN;
    }
    from->remaining = 0;
    counter->count += added;
    sim_file_notify(file, POLLIN);
    return sizeof added;
}

static void destroy_counter(struct sim_file *file)
{
    free(counter_of(file));
}

static const struct sim_file_ops counter_ops = {
    .poll = poll_counter, .destroy = destroy_counter, .read = read_counter, .write = write_counter};

SIM_EXPORT int eventfd(unsigned count, int flags)
{
    if (!sim_call_begin()) {
        return SIM_REAL(eventfd)(count, flags);
    }
    struct counter *counter = sim_alloc(sizeof *counter);
    sim_file_init(&counter->file, &counter_ops);
    counter->count = count;
    counter->is_semaphore = (flags & EFD_SEMAPHORE) != 0;
    return sim_fd_open(&counter->file, flags);
}

SIM_EXPORT int eventfd_read(int fd, eventfd_t *value)
{
    return read(fd, value, sizeof *value) == sizeof *value ? 0 : -1;
}

SIM_EXPORT int eventfd_write(int fd, eventfd_t value)
{
    return write(fd, &value, sizeof value) == sizeof value ? 0 : -1;
}
