#include "cli/guest/message.h"

#include <errno.h>
#include <sys/socket.h>

bool message_send(int fd, enum message_kind kind, uint32_t number, const void *bytes,
                  size_t length_bytes)
{
    struct message_header header = {0, kind, number, (uint32_t)length_bytes};
    struct iovec parts[] = {{&header, sizeof(header)}, {(void *)bytes, length_bytes}};
    struct msghdr packet = {.msg_iov = parts, .msg_iovlen = 2};
    ssize_t sent = 0;
    while ((sent = sendmsg(fd, &packet, MSG_NOSIGNAL)) < 0 && errno == EINTR) {
    }
    return sent >= 0;
}

/* A peer that closed with messages unread shows as one ECONNRESET, ahead of its last words. */
bool message_receive(int fd, struct message *message)
{
    ssize_t got = 0;
    while ((got = recv(fd, message, sizeof(*message), 0)) < 0 &&
           (errno == EINTR || errno == ECONNRESET)) {
    }
    return got >= (ssize_t)sizeof(message->header) &&
           (size_t)got == sizeof(message->header) + message->header.length_bytes;
}
