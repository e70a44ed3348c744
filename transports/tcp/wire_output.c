/* Writing. A frame's header and payload go in one write. After a short one the frame keeps its
 * position and waits for the socket to drain, since trying again at once would find it full. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/gate.h"
#include "engine/base/memory.h"
#include "transports/tcp/wire_internal.h"

enum {
    PART_COUNT = ARRAY_LENGTH(((struct tcp_output *)NULL)->parts),
    SHORT_FRAME_BYTES = 256
};

static size_t total_bytes(const struct iovec parts[PART_COUNT])
{
    return parts[0].iov_len + parts[1].iov_len + parts[2].iov_len;
}

static void gather(const struct iovec parts[PART_COUNT], void *to)
{
    for (size_t i = 0; i < PART_COUNT; i++) {
        if (parts[i].iov_len > 0) {
            to = mempcpy(to, parts[i].iov_base, parts[i].iov_len);
        }
    }
}

/* The kernel takes a short frame sooner in one piece. */
static ssize_t send_parts(int fd, struct iovec parts[PART_COUNT])
{
    if (total_bytes(parts) > SHORT_FRAME_BYTES) {
        return sendmsg(fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = PART_COUNT},
                       MSG_NOSIGNAL);
    }
    char frame[SHORT_FRAME_BYTES];
    gather(parts, frame);
    return send(fd, frame, total_bytes(parts), MSG_NOSIGNAL);
}

static ssize_t write_parts(const struct tcp_connection *connection, const struct tcp_output *output)
{
    struct iovec parts[PART_COUNT];
    memcpy(parts, output->parts, sizeof(parts));
    if (gate_wire_fault(FAULT_EAGAIN, connection->peer) != NULL) {
        errno = EAGAIN;
        return -1;
    }
    if (gate_wire_fault(FAULT_SHORT_WRITE, connection->peer) != NULL) {
        size_t allowed = (total_bytes(parts) + 1) / 2;
        for (size_t i = 0; i < ARRAY_LENGTH(parts); i++) {
            parts[i].iov_len = min_size(parts[i].iov_len, allowed);
            allowed -= parts[i].iov_len;
        }
    }
    return send_parts(connection->fd, parts);
}

/* True once all of it has been written. */
static bool write_some(struct tcp_connection *connection, struct tcp_output *output)
{
    ssize_t count = 0;
    while ((count = write_parts(connection, output)) < 0 && errno == EINTR) {
    }
    if (count < 0) {
        connection->error = errno == EAGAIN ? 0 : errno;
        return false;
    }
    size_t left = 0;
    for (size_t i = 0, written = (size_t)count; i < ARRAY_LENGTH(output->parts); i++) {
        size_t taken = min_size(written, output->parts[i].iov_len);
        output->parts[i].iov_base = (char *)output->parts[i].iov_base + taken;
        output->parts[i].iov_len -= taken;
        written -= taken;
        left += output->parts[i].iov_len;
    }
    return left == 0;
}

static bool is_usable(const struct tcp_connection *connection)
{
    return !connection->dead && connection->error == 0;
}

static bool write_at_once(struct tcp_connection *connection, struct tcp_output *output)
{
    return is_usable(connection) && list_empty(&connection->output) &&
           write_some(connection, output);
}

static void enqueue(struct tcp_connection *connection, struct tcp_output *output)
{
    if (list_empty(&connection->output)) {
        tcp_connection_changed(connection);
    }
    list_push_back(&connection->output, &output->node);
    inbox_count_unsent(connection->wire->context->inbox, 1);
}

static void enqueue_copy(struct tcp_connection *connection, const struct tcp_output *output)
{
    if (connection->dead) {
        return;
    }
    size_t bytes = total_bytes(output->parts);
    struct tcp_output *copy = memory_alloc(sizeof(*copy) + bytes);
    *copy = (struct tcp_output){.owned = true, .parts = {{copy + 1, bytes}}};
    gather(output->parts, copy + 1);
    enqueue(connection, copy);
}

static void dequeue(struct tcp_connection *connection, bool written)
{
    struct inbox *inbox = connection->wire->context->inbox;
    struct tcp_output *output =
        container_of(list_pop_front(&connection->output), struct tcp_output, node);
    if (output->owned) {
        free(output);
    } else if (written) {
        inbox_post(inbox, &output->completion);
    }
    inbox_count_unsent(inbox, -1);
}

void tcp_output_flush(struct tcp_connection *connection)
{
    while (is_usable(connection) && !list_empty(&connection->output) &&
           write_some(connection, container_of(connection->output.next, struct tcp_output, node))) {
        dequeue(connection, true);
    }
}

void tcp_output_drop(struct tcp_connection *connection)
{
    while (!list_empty(&connection->output)) {
        dequeue(connection, false);
    }
}

void tcp_output_hello(struct tcp_connection *connection, enum tcp_verdict verdict)
{
    struct tcp_hello hello = tcp_hello_make(&connection->wire->context->place, connection->peer,
                                            connection->introduction, verdict);
    struct tcp_output output = {.parts = {{&hello, sizeof(hello)}}};
    if (!write_at_once(connection, &output)) {
        enqueue_copy(connection, &output);
    }
}

bool tcp_wire_send(struct tcp_connection *connection, struct tcp_output *output)
{
    pthread_mutex_lock(&connection->wire->mutex);
    bool left = write_at_once(connection, output);
    if (!left && !connection->dead) {
        enqueue(connection, output);
    }
    pthread_mutex_unlock(&connection->wire->mutex);
    return left;
}

void tcp_wire_send_copy(struct tcp_connection *connection, struct tcp_output *output)
{
    pthread_mutex_lock(&connection->wire->mutex);
    if (!write_at_once(connection, output)) {
        enqueue_copy(connection, output);
    }
    pthread_mutex_unlock(&connection->wire->mutex);
}
