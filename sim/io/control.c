/* Closing, duplicating and configuring descriptors. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "sim/core/base.h"
#include "sim/core/pacing.h"
#include "sim/io/descriptor.h"
#include "sim/io/real_file.h"
#include "sim/io/socket.h"

SIM_EXPORT int close(int fd)
{
    if (!sim_call_begin()) {
        return SIM_REAL(close)(fd);
    }
    return sim_fd_is_simulated(fd) ? (int)sim_result(sim_fd_close(fd)) : sim_real_fd_close(fd);
}

/* A new reference to what a descriptor of either kind refers to; NULL if it is not open. */
static struct sim_file *share(int fd)
{
    if (sim_fd_is_simulated(fd)) {
        struct sim_file *file = sim_fd_file(fd);
        return file == NULL ? NULL : sim_file_retain(file);
    }
    int copy = SIM_REAL(fcntl)(fd, F_DUPFD_CLOEXEC, 0);
    return copy < 0 ? NULL : sim_real_file_create(copy, true);
}

SIM_EXPORT int dup(int fd)
{
    if (!sim_fd_call_begin(fd)) {
        return SIM_REAL(dup)(fd);
    }
    struct sim_file *file = share(fd);
    return (int)sim_result(file == NULL ? -EBADF : sim_fd_open(file, 0));
}

SIM_EXPORT int dup3(int from, int to, int flags)
{
    if (!sim_fd_call_begin(from) && !sim_fd_call_begin(to)) {
        return SIM_REAL(dup3)(from, to, flags);
    }
    if (from == to || (flags & ~O_CLOEXEC) != 0) {
        return (int)sim_result(-EINVAL);
    }
    struct sim_file *file = share(from);
    return (int)sim_result(file == NULL ? -EBADF : sim_fd_open_at(file, flags, to));
}

SIM_EXPORT int dup2(int from, int to)
{
    if (from == to) {
        return fcntl(from, F_GETFD) < 0 ? -1 : to;
    }
    return dup3(from, to, 0);
}

static int control_file(int fd, struct sim_file *file, int command, int value)
{
    switch (command) {
    case F_DUPFD:
    case F_DUPFD_CLOEXEC:
        return sim_fd_open_from(sim_file_retain(file), command == F_DUPFD ? 0 : O_CLOEXEC, value);
    case F_GETFD:
        return *sim_fd_close_on_exec(fd) ? FD_CLOEXEC : 0;
    case F_SETFD:
        *sim_fd_close_on_exec(fd) = (value & FD_CLOEXEC) != 0;
        return 0;
    case F_GETFL:
        return (file->is_nonblocking ? O_NONBLOCK : 0) | (file->ops->write == NULL  ? O_RDONLY
                                                          : file->ops->read == NULL ? O_WRONLY
                                                                                    : O_RDWR);
    case F_SETFL:
        file->is_nonblocking = (value & O_NONBLOCK) != 0;
        if (sim_real_file_fd(file) >= 0) {
            SIM_REAL(fcntl)(sim_real_file_fd(file), F_SETFL, value);
        }
        return 0;
    default:
        return -EINVAL;
    }
}

SIM_EXPORT int fcntl(int fd, int command, ...)
{
    va_list arguments;
    va_start(arguments, command);
    long argument = va_arg(arguments, long);
    va_end(arguments);
    if (!sim_fd_call_begin(fd)) {
        return SIM_REAL(fcntl)(fd, command, argument);
    }
    struct sim_file *file = sim_fd_file(fd);
    return (int)sim_result(file == NULL ? -EBADF : control_file(fd, file, command, (int)argument));
}
SIM_ALIAS(fcntl64, fcntl);

static int query_file(struct sim_file *file, unsigned long request, int *value)
{
    if (request == FIONBIO) {
        file->is_nonblocking = *value != 0;
        return 0;
    }
    if (request == FIONREAD && file->ops->unread_bytes != NULL) {
        *value = (int)file->ops->unread_bytes(file);
        return 0;
    }
    return file->ops->socket != NULL ? sim_interface_query(request, value) : -ENOTTY;
}

SIM_EXPORT int ioctl(int fd, unsigned long request, ...)
{
    va_list arguments;
    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    if (!sim_fd_call_begin(fd)) {
        return SIM_REAL(ioctl)(fd, request, argument);
    }
    struct sim_file *file = sim_fd_file(fd);
    if (file != NULL && sim_real_file_fd(file) >= 0) {
        return SIM_REAL(ioctl)(sim_real_file_fd(file), request, argument);
    }
    return (int)sim_result(file == NULL ? -EBADF : query_file(file, request, argument));
}
