/* A UD queue pair for small messages, which may be lost. wire->mutex guards it. */
#ifndef HANGAR_OPENIB_DATAGRAMS_H
#define HANGAR_OPENIB_DATAGRAMS_H

#include "transports/openib/port.h"

enum {
    DATAGRAM_BYTES = 88
};

struct datagrams;

/* NULL, with errno set, on failure. */
struct datagrams *datagrams_open(const struct openib_port *port);
void datagrams_close(struct datagrams *datagrams);

uint32_t datagrams_qp_number(const struct datagrams *datagrams);

/* Readable when datagrams_receive() has something. */
int datagrams_fd(const struct datagrams *datagrams);

/* Waits if the send queue is full. A message that the device refuses is lost like any other. */
void datagrams_send(struct datagrams *datagrams, struct ibv_ah *path, uint32_t qp_number,
                    const void *message, size_t bytes);

/* Call it until it returns false. It passes over messages that are not `bytes` long. */
bool datagrams_receive(struct datagrams *datagrams, void *message, size_t bytes);

#endif
