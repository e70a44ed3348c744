/* The tcp BTL's sockets. */
#ifndef HANGAR_TCP_LISTENER_H
#define HANGAR_TCP_LISTENER_H

#include "transports/tcp/interfaces.h"

/* Returns a non-blocking socket that listens at an address of the named interface, and fills in
 * its port; or -1. */
int tcp_listen(const struct tcp_params *params, uint32_t rank, const char *name,
               struct tcp_address *address, struct hangar_error *error);

/* Returns a non-blocking socket that has begun to connect, or -1 with errno set. *error is the
 * errno of a connect that failed at once, or 0. */
int tcp_connect(const struct tcp_params *params, const struct tcp_address *address, int *error);

/* Connects to one of our own listeners, sends what is no handshake, and hangs up. */
void tcp_call_as_stranger(int listener);

/* Sets the options that the parameters ask for. */
void tcp_configure_socket(int fd, const struct tcp_params *params);

#endif
