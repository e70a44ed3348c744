/* Chooses the address that the tcp BTL listens on. */
#ifndef HANGAR_TCP_LISTENER_H
#define HANGAR_TCP_LISTENER_H

#include <netinet/in.h>

#include "engine/base/params.h"

/* Returns a non-blocking listening socket and its address, or -1. */
int tcp_listen(const struct tcp_params *params, uint32_t rank, struct sockaddr_in *address,
               struct hangar_error *error);

/* A non-blocking socket with the options that the parameters ask for, or -1. */
int tcp_socket(const struct tcp_params *params);
void tcp_configure_socket(int fd, const struct tcp_params *params);

#endif
