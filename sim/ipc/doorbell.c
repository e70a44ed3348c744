#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

#include "sim/core/base.h"
#include "sim/io/descriptor.h"
#include "sim/ipc/ipc.h"

struct bell {
    struct sim_file file;
    size_t name;
    bool is_ringing;
};

static struct bell **bells; /* By name; NULL once closed. */
static size_t bell_count, bell_capacity;

static struct bell *bell_of(struct sim_file *file)
{
    return container_of(file, struct bell, file);
}

static int poll_bell(struct sim_file *file)
{
    return bell_of(file)->is_ringing ? POLLIN : 0;
}

static ssize_t read_bell(struct sim_file *file, struct sim_buffer *to, int flags)
{
    (void)flags;
    if (!bell_of(file)->is_ringing) {
        return -EAGAIN;
    }
    bell_of(file)->is_ringing = false;
    size_t bytes = sim_min(to->remaining, 1);
    sim_buffer_put(to, "", bytes);
    return (ssize_t)bytes;
}

static void destroy_bell(struct sim_file *file)
{
    bells[bell_of(file)->name] = NULL;
    free(bell_of(file));
}

int sim_doorbell_open(uint64_t *name)
{
    static const struct sim_file_ops ops = {
        .poll = poll_bell, .destroy = destroy_bell, .read = read_bell};
    struct bell *bell = sim_alloc(sizeof *bell);
    sim_file_init(&bell->file, &ops);
    *name = bell->name = bell_count++;
    bells = sim_grow(bells, &bell_capacity, bell->name, sizeof(void *));
    bells[bell->name] = bell;
    return sim_fd_open(&bell->file, O_NONBLOCK | O_CLOEXEC);
}

void sim_doorbell_ring(uint64_t name)
{
    struct bell *bell = name < bell_count ? bells[name] : NULL;
    if (bell != NULL) {
        bell->is_ringing = true;
        sim_file_notify(&bell->file, POLLIN);
    }
}
