/* Copies between the processes of one host, and what they cost. */
#include <errno.h>
#include <sys/uio.h>

#include "sim/core/base.h"
#include "sim/core/buffer.h"
#include "sim/core/image.h"
#include "sim/core/pacing.h"
#include "sim/ipc/ipc.h"

#define COPY_START_NS 100
#define COPY_BYTES_PER_NS 10
#define SYSTEM_CALL_NS 500

void sim_spend_on_copy(size_t bytes)
{
    sim_spend_ns(COPY_START_NS + bytes / COPY_BYTES_PER_NS);
}

static void copy_run(const struct sim_process *other, struct sim_buffer *own, struct iovec theirs,
                     bool reading)
{
    for (size_t done = 0; done < theirs.iov_len;) {
        struct iovec ours = sim_buffer_next(own, theirs.iov_len - done);
        char *address = (char *)theirs.iov_base + done;
        if (reading) {
            sim_image_read(other->image, ours.iov_base, address, ours.iov_len);
        } else {
            sim_image_write(other->image, address, ours.iov_base, ours.iov_len);
        }
        done += ours.iov_len;
    }
}

/* The time passes first, since the other process may end during it. */
static ssize_t copy_across(pid_t pid, struct sim_buffer own, struct sim_buffer remote, bool reading)
{
    size_t bytes = sim_min(own.remaining, remote.remaining);
    sim_spend_ns(SYSTEM_CALL_NS + bytes / COPY_BYTES_PER_NS);
    const struct sim_process *other = sim_process_find(pid);
    if (other == NULL || other->has_ended || other->host != sim_self->process->host) {
        return -ESRCH;
    }
    while (own.remaining > 0 && remote.remaining > 0) {
        copy_run(other, &own, sim_buffer_next(&remote, own.remaining), reading);
    }
    return (ssize_t)bytes;
}

static ssize_t cross_memory_call(bool reading, pid_t pid, const struct iovec *own, size_t own_count,
                                 const struct iovec *remote, size_t remote_count,
                                 unsigned long flags)
{
    if (!sim_call_begin()) {
        return (reading ? SIM_REAL(process_vm_readv) : SIM_REAL(process_vm_writev))(
            pid, own, own_count, remote, remote_count, flags);
    }
    return sim_result(flags != 0 ? -EINVAL
                                 : copy_across(pid, sim_buffer_over(own, own_count),
                                               sim_buffer_over(remote, remote_count), reading));
}

SIM_EXPORT ssize_t process_vm_readv(pid_t pid, const struct iovec *own, unsigned long own_count,
                                    const struct iovec *remote, unsigned long remote_count,
                                    unsigned long flags)
{
    return cross_memory_call(true, pid, own, own_count, remote, remote_count, flags);
}

SIM_EXPORT ssize_t process_vm_writev(pid_t pid, const struct iovec *own, unsigned long own_count,
                                     const struct iovec *remote, unsigned long remote_count,
                                     unsigned long flags)
{
    return cross_memory_call(false, pid, own, own_count, remote, remote_count, flags);
}
