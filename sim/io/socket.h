/* What a file adds in order to be a socket. */
#ifndef HANGAR_SIM_IO_SOCKET_H
#define HANGAR_SIM_IO_SOCKET_H

#include <netinet/in.h>
#include <sys/socket.h>

#include "sim/io/file.h"

#define SIM_SOCKET_FLAGS (SOCK_NONBLOCK | SOCK_CLOEXEC)

/* As with sim_file_ops, none waits, and failures are negated errno values. Only shutdown() and
 * get_name() are required. */
struct sim_socket_ops {
    int (*bind)(struct sim_file *file, const struct sockaddr *name, socklen_t bytes);
    int (*listen)(struct sim_file *file, int backlog);
    int (*accept)(struct sim_file *file, struct sim_file **accepted);
    /* -EINPROGRESS, then -EALREADY until POLLOUT, then the outcome. */
    int (*connect)(struct sim_file *file, const struct sockaddr *name, socklen_t bytes);
    int (*shutdown)(struct sim_file *file, bool receiving, bool sending);
    /* Returns the length of the name. */
    int (*get_name)(struct sim_file *file, bool of_peer, struct sockaddr_storage *name);
    int (*get_option)(struct sim_file *file, int level, int option, void *value, socklen_t *bytes);
    int (*set_option)(struct sim_file *file, int level, int option, const void *value,
                      socklen_t bytes);
};

struct sim_file *sim_tcp_socket_create(int family);

/* Returns the length of the name. An IPv4 address is mapped if `family` is AF_INET6. */
int sim_socket_name(int family, struct in6_addr address, uint16_t port, void *name);

/* The ioctl() requests that ask about an interface. */
int sim_interface_query(unsigned long request, void *argument);

/* Copies a result into the caller's space, cutting it short as the socket calls do. */
void sim_socket_give(void *to, socklen_t *to_bytes, const void *value, size_t bytes);

/* IPv4 only, and only good for finding a route. */
struct sim_file *sim_udp_socket_create(void);

#endif
