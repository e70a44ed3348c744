/* What passes between a client on the host and its session in the guest.
 *
 *   client <-> server <== one virtio port ==> attendant <-> session <-> command
 *
 * The server greets a client with READY, or with COLD, to which the client answers BOOT. After
 * READY the client sends OPEN and its REQUEST, the session answers STARTED, streams flow both
 * ways, and EXIT comes last. FAILURE may come at any time and ends it. A client that goes away
 * becomes a CLOSE, which kills all that its session started. */
#ifndef HANGAR_CLI_GUEST_MESSAGE_H
#define HANGAR_CLI_GUEST_MESSAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MESSAGE_MAX_BYTES = 32768
};

enum message_kind {
    MESSAGE_COLD,
    MESSAGE_BOOT, /* Holds a struct machine_spec. */
    MESSAGE_READY,
    MESSAGE_FAILURE, /* Holds a sentence. */
    MESSAGE_OPEN,
    MESSAGE_REQUEST, /* Holds a piece of it; an empty one ends it. */
    MESSAGE_STARTED,
    MESSAGE_DATA,     /* Of the stream `number`; an empty one ends it. */
    MESSAGE_MORE,     /* The stream `number` has passed its data on. */
    MESSAGE_UNWANTED, /* Nobody reads the stream `number` any longer. */
    MESSAGE_SIGNAL,   /* `number` is the signal. */
    MESSAGE_EXIT,     /* `number` is the status. Holds how much input was read, a uint64_t. */
    MESSAGE_CLOSE,
};

struct message_header {
    uint32_t session; /* Only on the port. */
    uint32_t kind, number, length_bytes;
};

struct message {
    struct message_header header;
    char bytes[MESSAGE_MAX_BYTES];
};

/* `fd` is a SOCK_SEQPACKET socket, so a message goes whole or not at all. Safe in a handler. */
bool message_send(int fd, enum message_kind kind, uint32_t number, const void *bytes,
                  size_t length_bytes);

/* Waits for one. Returns false when the peer has gone. */
bool message_receive(int fd, struct message *message);

#endif
