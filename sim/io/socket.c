/* The socket calls, for every kind of socket. */
#include "sim/io/socket.h"

#include <errno.h>
#include <netinet/in.h>
#include <string.h>

#include "sim/core/base.h"
#include "sim/core/pacing.h"
#include "sim/io/descriptor.h"
#include "sim/net/host.h"
#include "sim/posix/time.h"

/* NULL, with errno set, unless `fd` is a socket. */
static struct sim_file *find_socket(int fd)
{
    struct sim_file *file = sim_fd_file(fd);
    if (file == NULL || file->ops->socket == NULL) {
        errno = file == NULL ? EBADF : ENOTSOCK;
        return NULL;
    }
    return file;
}

/* The same, for a socket that can bind, listen, accept and connect. */
static struct sim_file *find_network_socket(int fd)
{
    struct sim_file *file = find_socket(fd);
    if (file != NULL && file->ops->socket->connect == NULL) {
        errno = EOPNOTSUPP;
        return NULL;
    }
    return file;
}

void sim_socket_give(void *to, socklen_t *to_bytes, const void *value, size_t bytes)
{
    memcpy(to, value, sim_min(*to_bytes, bytes));
    *to_bytes = (socklen_t)bytes;
}

int sim_socket_name(int family, struct in6_addr address, uint16_t port, void *name)
{
    if (family == AF_INET6) {
        struct sockaddr_in6 ipv6 = {
            .sin6_family = AF_INET6, .sin6_port = htons(port), .sin6_addr = address};
        memcpy(name, &ipv6, sizeof ipv6);
        return sizeof ipv6;
    }
    struct sockaddr_in ipv4 = {.sin_family = AF_INET,
                               .sin_port = htons(port),
                               .sin_addr.s_addr = htonl(sim_address_to_ipv4(address))};
    memcpy(name, &ipv4, sizeof ipv4);
    return sizeof ipv4;
}

SIM_EXPORT int socket(int family, int type, int protocol)
{
    if (!sim_call_begin()) {
        return SIM_REAL(socket)(family, type, protocol);
    }
    if (family == AF_INET && (type & ~SIM_SOCKET_FLAGS) == SOCK_DGRAM) {
        return sim_fd_open(sim_udp_socket_create(), type);
    }
    if (family != AF_INET && (family != AF_INET6 || !sim_host_has_ipv6(sim_self->process->host))) {
        return (int)sim_result(-EAFNOSUPPORT);
    }
    if ((type & ~SIM_SOCKET_FLAGS) != SOCK_STREAM || (protocol != 0 && protocol != IPPROTO_TCP)) {
        return (int)sim_result(-EPROTONOSUPPORT);
    }
    return sim_fd_open(sim_tcp_socket_create(family), type);
}

SIM_EXPORT int bind(int fd, __CONST_SOCKADDR_ARG name, socklen_t bytes)
{
    if (!sim_fd_call_begin(fd)) {
        return SIM_REAL(bind)(fd, name, bytes);
    }
    struct sim_file *file = find_network_socket(fd);
    return file == NULL ? -1
                        : (int)sim_result(file->ops->socket->bind(file, name.__sockaddr__, bytes));
}

SIM_EXPORT int listen(int fd, int backlog)
{
    if (!sim_fd_call_begin(fd)) {
        return SIM_REAL(listen)(fd, backlog);
    }
    struct sim_file *file = find_network_socket(fd);
    return file == NULL ? -1 : (int)sim_result(file->ops->socket->listen(file, backlog));
}

static int give_name(struct sim_file *file, bool of_peer, struct sockaddr *to, socklen_t *bytes)
{
    struct sockaddr_storage name = {0};
    int length = file->ops->socket->get_name(file, of_peer, &name);
    if (length < 0) {
        return length;
    }
    sim_socket_give(to, bytes, &name, (size_t)length);
    return 0;
}

static int accept_waiting(struct sim_file *file, struct sim_file **accepted)
{
    uint64_t deadline_ns = sim_file_deadline_ns(file, 0, file->read_timeout_ns);
    struct sim_file_hold hold;
    sim_file_hold(&hold, file);
    int result;
    do {
        result = file->ops->socket->accept(file, accepted);
    } while (result == -EAGAIN && sim_file_wait(file, POLLIN, "accept", deadline_ns));
    sim_cleanup_pop(sim_self);
    return result;
}

SIM_EXPORT int accept4(int fd, __SOCKADDR_ARG name, socklen_t *bytes, int flags)
{
    if (!sim_fd_call_begin(fd)) {
        return SIM_REAL(accept4)(fd, name, bytes, flags);
    }
    struct sim_file *file = find_network_socket(fd);
    struct sim_file *accepted = NULL;
    if (file == NULL || sim_result(accept_waiting(file, &accepted)) != 0) {
        return -1;
    }
    sim_call_was_fruitful();
    if (name.__sockaddr__ != NULL) {
        give_name(accepted, true, name.__sockaddr__, bytes);
    }
    return sim_fd_open(accepted, flags);
}

SIM_EXPORT int accept(int fd, __SOCKADDR_ARG name, socklen_t *bytes)
{
    return accept4(fd, name, bytes, 0);
}

SIM_EXPORT int connect(int fd, __CONST_SOCKADDR_ARG name, socklen_t bytes)
{
    if (!sim_fd_call_begin(fd)) {
        return SIM_REAL(connect)(fd, name, bytes);
    }
    struct sim_file *file = find_network_socket(fd);
    if (file == NULL) {
        return -1;
    }
    uint64_t deadline_ns = sim_file_deadline_ns(file, 0, file->write_timeout_ns);
    struct sim_file_hold hold;
    sim_file_hold(&hold, file);
    int result;
    do {
        result = file->ops->socket->connect(file, name.__sockaddr__, bytes);
    } while ((result == -EALREADY || (result == -EINPROGRESS && deadline_ns != 0)) &&
             sim_file_wait(file, POLLOUT, "connect", deadline_ns));
    sim_cleanup_pop(sim_self);
    return (int)sim_result(result);
}

SIM_EXPORT int shutdown(int fd, int how)
{
    if (!sim_fd_call_begin(fd)) {
        return SIM_REAL(shutdown)(fd, how);
    }
    if (how != SHUT_RD && how != SHUT_WR && how != SHUT_RDWR) {
        return (int)sim_result(-EINVAL);
    }
    struct sim_file *file = find_socket(fd);
    if (file == NULL) {
        return -1;
    }
    return (int)sim_result(file->ops->socket->shutdown(file, how != SHUT_WR, how != SHUT_RD));
}

SIM_EXPORT int getsockname(int fd, __SOCKADDR_ARG name, socklen_t *bytes)
{
    if (!sim_fd_call_begin(fd)) {
        return SIM_REAL(getsockname)(fd, name, bytes);
    }
    struct sim_file *file = find_socket(fd);
    return file == NULL ? -1 : (int)sim_result(give_name(file, false, name.__sockaddr__, bytes));
}

SIM_EXPORT int getpeername(int fd, __SOCKADDR_ARG name, socklen_t *bytes)
{
    if (!sim_fd_call_begin(fd)) {
        return SIM_REAL(getpeername)(fd, name, bytes);
    }
    struct sim_file *file = find_socket(fd);
    return file == NULL ? -1 : (int)sim_result(give_name(file, true, name.__sockaddr__, bytes));
}

/* NULL unless the option is one of the two timeouts, which every socket has. */
static uint64_t *timeout_option(struct sim_file *file, int level, int option)
{
    if (level != SOL_SOCKET || (option != SO_RCVTIMEO && option != SO_SNDTIMEO)) {
        return NULL;
    }
    return option == SO_RCVTIMEO ? &file->read_timeout_ns : &file->write_timeout_ns;
}

static int get_option(struct sim_file *file, int level, int option, void *value, socklen_t *bytes)
{
    const uint64_t *timeout_ns = timeout_option(file, level, option);
    if (timeout_ns != NULL) {
        struct timeval timeout = sim_timeval_of(*timeout_ns == SIM_NEVER ? 0 : *timeout_ns);
        sim_socket_give(value, bytes, &timeout, sizeof timeout);
        return 0;
    }
    if (level == SOL_SOCKET && option == SO_TYPE) {
        sim_socket_give(value, bytes, &(int){SOCK_STREAM}, sizeof(int));
        return 0;
    }
    const struct sim_socket_ops *ops = file->ops->socket;
    return ops->get_option == NULL ? -ENOPROTOOPT
                                   : ops->get_option(file, level, option, value, bytes);
}

static int set_option(struct sim_file *file, int level, int option, const void *value,
                      socklen_t bytes)
{
    uint64_t *timeout_ns = timeout_option(file, level, option);
    if (bytes < (timeout_ns != NULL ? sizeof(struct timeval) : sizeof(int))) {
        return -EINVAL;
    }
    if (timeout_ns != NULL) {
        *timeout_ns = sim_timeval_ns(value) == 0 ? SIM_NEVER : sim_timeval_ns(value);
        return 0;
    }
    const struct sim_socket_ops *ops = file->ops->socket;
    return ops->set_option == NULL ? 0 : ops->set_option(file, level, option, value, bytes);
}

SIM_EXPORT int getsockopt(int fd, int level, int option, void *value, socklen_t *bytes)
{
    if (!sim_fd_call_begin(fd)) {
        return SIM_REAL(getsockopt)(fd, level, option, value, bytes);
    }
    struct sim_file *file = find_socket(fd);
    return file == NULL ? -1 : (int)sim_result(get_option(file, level, option, value, bytes));
}

SIM_EXPORT int setsockopt(int fd, int level, int option, const void *value, socklen_t bytes)
{
    if (!sim_fd_call_begin(fd)) {
        return SIM_REAL(setsockopt)(fd, level, option, value, bytes);
    }
    struct sim_file *file = find_socket(fd);
    return file == NULL ? -1 : (int)sim_result(set_option(file, level, option, value, bytes));
}
