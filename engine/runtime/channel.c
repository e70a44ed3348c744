#include "engine/runtime/channel.h"

#include <errno.h>
#include <event2/buffer.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "engine/base/defect.h"
#include "engine/base/gate.h"
#include "engine/base/memory.h"

/* With the launcher gone there is nobody to report to, or to end this rank. */
static _Noreturn void lose_launcher(void)
{
    _exit(EXIT_FAILURE);
}

static void post(struct runtime_channel *channel, const struct runtime_header *header,
                 const uint8_t *payload)
{
    struct runtime_event *message = memory_alloc(sizeof(*message) + header->payload_bytes);
    message->event = (struct inbox_event){.source = channel->source,
                                          .peer = (int32_t)header->rank,
                                          .channel = header->request,
                                          .kind = header->type - RUNTIME_DONE};
    message->payload_bytes = header->payload_bytes;
    memcpy(message->payload, payload, header->payload_bytes);
    inbox_post(channel->inbox, &message->event);
}

static void on_readable(int fd, void *argument)
{
    struct runtime_channel *channel = argument;
    uint8_t bytes[1024];
    ssize_t count = recv(fd, bytes, sizeof(bytes), MSG_DONTWAIT);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) {
        return;
    }
    if (count <= 0 || evbuffer_add(channel->input, bytes, (size_t)count) != 0) {
        lose_launcher();
    }
    struct runtime_header header;
    const uint8_t *payload = NULL;
    while (runtime_peek_message(channel->input, &header, &payload) == RUNTIME_WHOLE) {
        post(channel, &header, payload);
        evbuffer_drain(channel->input, sizeof(header) + header.payload_bytes);
    }
}

static int connect_to_server(const struct job *job)
{
    struct sockaddr_in server = {
        .sin_family = AF_INET, .sin_port = job->server_port, .sin_addr = {job->server_address}};
    for (;;) {
        int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (fd < 0 || connect(fd, (struct sockaddr *)&server, sizeof(server)) == 0) {
            return fd;
        }
        int cause = errno;
        close(fd);
        errno = cause;
        if (cause != EINTR) {
            return -1;
        }
    }
}

enum hangar_status runtime_channel_open(struct runtime_channel *channel, const struct job *job,
                                        struct service *service, struct inbox_source *source,
                                        struct hangar_error *error)
{
    *channel = (struct runtime_channel){
        .fd = connect_to_server(job), .inbox = service->inbox, .source = source};
    if (channel->fd < 0) {
        return hangar_error_set(error, HANGAR_ERR_SYSTEM, "cannot reach the launcher: %s",
                                strerror(errno));
    }
    channel->splits = defect_is_on(gate_place(), DEFECT_SPLIT_WRITE);
    setsockopt(channel->fd, IPPROTO_TCP, TCP_NODELAY, &(int){!channel->splits}, sizeof(int));
    channel->input = evbuffer_new();
    if (channel->input == NULL) {
        return hangar_error_set(error, HANGAR_ERR_SYSTEM, "cannot watch the launcher's socket");
    }
    reactor_watch(&service->reactor, channel->fd, on_readable, channel);
    return HANGAR_OK;
}

void runtime_channel_close(struct runtime_channel *channel)
{
    evbuffer_free(channel->input);
    close(channel->fd);
}

/* The server always reads, so this may block. Header and payload go in one write: apart, Nagle's
 * algorithm and delayed ACKs would hold the payload back. */
void runtime_channel_send(struct runtime_channel *channel, struct runtime_header header,
                          const char *key, const void *value, size_t value_bytes)
{
    size_t key_bytes = key != NULL ? RUNTIME_KEY_BYTES : 0;
    header.payload_bytes = (uint32_t)(key_bytes + value_bytes);
    struct iovec parts[] = {
        {&header, sizeof(header)}, {(void *)key, key_bytes}, {(void *)value, value_bytes}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = ARRAY_LENGTH(parts)};
    for (size_t left = sizeof(header) + header.payload_bytes; left > 0;) {
        message.msg_iovlen = channel->splits && parts[0].iov_len > 0 ? 1 : ARRAY_LENGTH(parts);
        ssize_t count = sendmsg(channel->fd, &message, MSG_NOSIGNAL);
        if (count < 0 && errno != EINTR) {
            lose_launcher();
        }
        size_t written = count < 0 ? 0 : (size_t)count;
        left -= written;
        for (size_t i = 0; i < ARRAY_LENGTH(parts) && written > 0; i++) {
            size_t taken = min_size(written, parts[i].iov_len);
            parts[i].iov_base = (char *)parts[i].iov_base + taken;
            parts[i].iov_len -= taken;
            written -= taken;
        }
    }
}
