/* read(), write() and their relatives. */
#include <errno.h>
#include <limits.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <unistd.h>

#include "sim/core/base.h"
#include "sim/io/descriptor.h"

/* What _FORTIFY_SOURCE turns the plain calls into. */
_Noreturn void __chk_fail(void);
ssize_t __read_chk(int fd, void *data, size_t bytes, size_t capacity);
ssize_t __recv_chk(int fd, void *data, size_t bytes, size_t capacity, int flags);
ssize_t __recvfrom_chk(int fd, void *data, size_t bytes, size_t capacity, int flags,
                       __SOCKADDR_ARG from, socklen_t *from_bytes);

static int check_socket(int fd, int flags, size_t piece_count)
{
    const struct sim_file *file = sim_fd_file(fd);
    if (file == NULL) {
        return -EBADF;
    }
    if (file->ops->socket == NULL) {
        return -ENOTSOCK;
    }
    if (piece_count > IOV_MAX) {
        return -EMSGSIZE;
    }
    return (flags & (MSG_OOB | MSG_ERRQUEUE | MSG_FASTOPEN)) != 0 ? -EOPNOTSUPP : 0;
}

static ssize_t receive(int fd, const struct iovec *pieces, size_t count, int flags,
                       const char *call)
{
    int error = check_socket(fd, flags, count);
    return sim_result(error != 0 ? error
                                 : sim_fd_read(fd, sim_buffer_over(pieces, count), flags, call));
}

static ssize_t transmit(int fd, const struct iovec *pieces, size_t count, int flags,
                        const char *call)
{
    int error = check_socket(fd, flags, count);
    return sim_result(error != 0 ? error
                                 : sim_fd_write(fd, sim_buffer_over(pieces, count), flags, call));
}

SIM_EXPORT ssize_t read(int fd, void *data, size_t bytes)
{
    if (!sim_fd_call_begin(fd)) {
        return SIM_REAL(read)(fd, data, bytes);
    }
    struct iovec piece = {data, bytes};
    return sim_result(sim_fd_read(fd, sim_buffer_over(&piece, 1), 0, "read"));
}

SIM_EXPORT ssize_t write(int fd, const void *data, size_t bytes)
{
    if (!sim_fd_call_begin(fd)) {
        return SIM_REAL(write)(fd, data, bytes);
    }
    struct iovec piece = {(void *)data, bytes};
    return sim_result(sim_fd_write(fd, sim_buffer_over(&piece, 1), 0, "write"));
}

SIM_EXPORT ssize_t readv(int fd, const struct iovec *pieces, int count)
{
    if (!sim_fd_call_begin(fd)) {
        return SIM_REAL(readv)(fd, pieces, count);
    }
    if (count < 0 || count > IOV_MAX) {
        return sim_result(-EINVAL);
    }
    return sim_result(sim_fd_read(fd, sim_buffer_over(pieces, (size_t)count), 0, "readv"));
}

SIM_EXPORT ssize_t writev(int fd, const struct iovec *pieces, int count)
{
    if (!sim_fd_call_begin(fd)) {
        return SIM_REAL(writev)(fd, pieces, count);
    }
    if (count < 0 || count > IOV_MAX) {
        return sim_result(-EINVAL);
    }
    return sim_result(sim_fd_write(fd, sim_buffer_over(pieces, (size_t)count), 0, "writev"));
}

SIM_EXPORT ssize_t recv(int fd, void *data, size_t bytes, int flags)
{
    if (!sim_fd_call_begin(fd)) {
        return SIM_REAL(recv)(fd, data, bytes, flags);
    }
    return receive(fd, &(struct iovec){data, bytes}, 1, flags, "recv");
}

SIM_EXPORT ssize_t send(int fd, const void *data, size_t bytes, int flags)
{
    if (!sim_fd_call_begin(fd)) {
        return SIM_REAL(send)(fd, data, bytes, flags);
    }
    return transmit(fd, &(struct iovec){(void *)data, bytes}, 1, flags, "send");
}

SIM_EXPORT ssize_t recvfrom(int fd, void *data, size_t bytes, int flags, __SOCKADDR_ARG from,
                            socklen_t *from_bytes)
{
    if (!sim_fd_call_begin(fd)) {
        return SIM_REAL(recvfrom)(fd, data, bytes, flags, from, from_bytes);
    }
    if (from_bytes != NULL) {
        *from_bytes = 0; /* A stream names no sender. */
    }
    return receive(fd, &(struct iovec){data, bytes}, 1, flags, "recvfrom");
}

SIM_EXPORT ssize_t sendto(int fd, const void *data, size_t bytes, int flags,
                          __CONST_SOCKADDR_ARG to, socklen_t to_bytes)
{
    if (!sim_fd_call_begin(fd)) {
        return SIM_REAL(sendto)(fd, data, bytes, flags, to, to_bytes);
    }
    return transmit(fd, &(struct iovec){(void *)data, bytes}, 1, flags, "sendto");
}

SIM_EXPORT ssize_t recvmsg(int fd, struct msghdr *message, int flags)
{
    if (!sim_fd_call_begin(fd)) {
        return SIM_REAL(recvmsg)(fd, message, flags);
    }
    message->msg_namelen = 0;
    message->msg_controllen = 0;
    message->msg_flags = 0;
    return receive(fd, message->msg_iov, message->msg_iovlen, flags, "recvmsg");
}

SIM_EXPORT ssize_t sendmsg(int fd, const struct msghdr *message, int flags)
{
    if (!sim_fd_call_begin(fd)) {
        return SIM_REAL(sendmsg)(fd, message, flags);
    }
    if (message->msg_controllen != 0) {
        return sim_result(-EOPNOTSUPP);
    }
    return transmit(fd, message->msg_iov, message->msg_iovlen, flags, "sendmsg");
}

/* EINVAL is how Linux tells a caller to fall back on read() and write(). */
SIM_EXPORT ssize_t sendfile(int to, int from, off_t *offset, size_t bytes)
{
    if (sim_fd_call_begin(to) || sim_fd_call_begin(from)) {
        return sim_result(-EINVAL);
    }
    return SIM_REAL(sendfile)(to, from, offset, bytes);
}
SIM_ALIAS(sendfile64, sendfile);

static size_t checked(size_t bytes, size_t capacity)
{
    if (bytes > capacity) {
        __chk_fail();
    }
    return bytes;
}

SIM_EXPORT ssize_t __read_chk(int fd, void *data, size_t bytes, size_t capacity)
{
    return read(fd, data, checked(bytes, capacity));
}

SIM_EXPORT ssize_t __recv_chk(int fd, void *data, size_t bytes, size_t capacity, int flags)
{
    return recv(fd, data, checked(bytes, capacity), flags);
}

SIM_EXPORT ssize_t __recvfrom_chk(int fd, void *data, size_t bytes, size_t capacity, int flags,
                                  __SOCKADDR_ARG from, socklen_t *from_bytes)
{
    return recvfrom(fd, data, checked(bytes, capacity), flags, from, from_bytes);
}
