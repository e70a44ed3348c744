/* Pipes and socket pairs: bounded streams within one process, which take no time to cross. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "sim/core/base.h"
#include "sim/core/pacing.h"
#include "sim/core/sanitizer.h"
#include "sim/io/descriptor.h"
#include "sim/io/socket.h"
#include "sim/net/segment.h"

#define PIPE_BYTES (64 * SIM_KIB)
#define SOCKET_PAIR_BYTES (208 * SIM_KIB)

struct pipe_end {
    struct sim_file file;
    struct pipe_end *peer; /* NULL once that is closed. */
    struct sim_segment_queue incoming;
    size_t capacity;
    bool input_has_ended, output_has_ended;
};

static struct pipe_end *end_of(struct sim_file *file)
{
    return container_of(file, struct pipe_end, file);
}

static size_t room(const struct pipe_end *end)
{
    return end->output_has_ended ? end->capacity : end->capacity - end->peer->incoming.bytes;
}

static int poll_reader(struct sim_file *file)
{
    const struct pipe_end *end = end_of(file);
    return (end->incoming.bytes > 0 ? POLLIN : 0) | (end->input_has_ended ? POLLHUP : 0);
}

static int poll_writer(struct sim_file *file)
{
    const struct pipe_end *end = end_of(file);
    return (room(end) >= PIPE_BUF ? POLLOUT : 0) | (end->output_has_ended ? POLLERR : 0);
}

static int poll_socket(struct sim_file *file)
{
    const struct pipe_end *end = end_of(file);
    return (end->incoming.bytes > 0 ? POLLIN : 0) | (room(end) >= PIPE_BUF ? POLLOUT : 0) |
           (end->input_has_ended ? POLLIN | POLLRDHUP : 0) |
           (end->input_has_ended && end->output_has_ended ? POLLHUP : 0);
}

static ssize_t read_end(struct sim_file *file, struct sim_buffer *to, int flags)
{
    struct pipe_end *end = end_of(file);
    if (end->incoming.bytes == 0) {
        return end->input_has_ended ? 0 : -EAGAIN;
    }
    size_t bytes = sim_queue_read(&end->incoming, to, (flags & MSG_PEEK) != 0);
    if (end->peer != NULL) {
        sim_file_notify(&end->peer->file, POLLOUT);
    }
    return (ssize_t)bytes;
}

static ssize_t write_end(struct sim_file *file, struct sim_buffer *from)
{
    struct pipe_end *end = end_of(file);
    if (end->output_has_ended) {
        return -EPIPE;
    }
    if (room(end) < sim_min(from->remaining, PIPE_BUF)) { /* Small writes are never split. */
        return -EAGAIN;
    }
    size_t bytes = sim_min(from->remaining, room(end));
    sim_queue_write(&end->peer->incoming, from, bytes, end->capacity);
    sim_file_notify(&end->peer->file, POLLIN);
    return (ssize_t)bytes;
}

static size_t unread_bytes(struct sim_file *file)
{
    return end_of(file)->incoming.bytes;
}

static void end_directions(struct pipe_end *end, bool input, bool output)
{
    end->input_has_ended |= input;
    end->output_has_ended |= output;
    sim_file_notify(&end->file, POLLHUP);
}

static int shut_down(struct sim_file *file, bool receiving, bool sending)
{
    struct pipe_end *end = end_of(file);
    end_directions(end, receiving, sending);
    if (end->peer != NULL) {
        end_directions(end->peer, sending, receiving);
    }
    return 0;
}

static void destroy_end(struct sim_file *file)
{
    struct pipe_end *end = end_of(file);
    if (end->peer != NULL) {
        end->peer->peer = NULL;
        end_directions(end->peer, true, true);
    }
    sim_queue_clear(&end->incoming);
    free(end);
}

static int get_name(struct sim_file *file, bool of_peer, struct sockaddr_storage *name)
{
    (void)file, (void)of_peer;
    name->ss_family = AF_UNIX;
    return sizeof name->ss_family;
}

static const struct sim_file_ops reader_ops = {
    .poll = poll_reader, .destroy = destroy_end, .read = read_end, .unread_bytes = unread_bytes};
static const struct sim_file_ops writer_ops = {
    .poll = poll_writer, .destroy = destroy_end, .write = write_end};
static const struct sim_socket_ops pair_socket_ops = {.shutdown = shut_down, .get_name = get_name};
static const struct sim_file_ops pair_ops = {.poll = poll_socket,
                                             .destroy = destroy_end,
                                             .read = read_end,
                                             .write = write_end,
                                             .unread_bytes = unread_bytes,
                                             .socket = &pair_socket_ops};

static void open_ends(const struct sim_file_ops *const ops[2], size_t capacity, int flags,
                      int fds[2])
{
    struct pipe_end *ends[2] = {sim_alloc(sizeof *ends[0]), sim_alloc(sizeof *ends[0])};
    for (size_t i = 0; i < 2; i++) {
        sim_file_init(&ends[i]->file, ops[i]);
        sim_queue_init(&ends[i]->incoming);
        ends[i]->peer = ends[1 - i];
        ends[i]->capacity = capacity;
        fds[i] = sim_fd_open(&ends[i]->file, flags);
    }
}

SIM_EXPORT int pipe2(int fds[2], int flags)
{
    if (!sim_call_begin()) {
        return SIM_REAL(pipe2)(fds, flags);
    }
    open_ends((const struct sim_file_ops *[]){&reader_ops, &writer_ops}, PIPE_BYTES, flags, fds);
    return 0;
}

SIM_EXPORT int pipe(int fds[2])
{
    /* A sanitizer learns whether memory can be read by writing it to a pipe, past libc. */
    if (sim_sanitizer_has_code(__builtin_return_address(0))) {
        return SIM_REAL(pipe)(fds);
    }
    return pipe2(fds, 0);
}

SIM_EXPORT int socketpair(int family, int type, int protocol, int fds[2])
{
    if (!sim_call_begin()) {
        return SIM_REAL(socketpair)(family, type, protocol, fds);
    }
    if (family != AF_UNIX || (type & ~SIM_SOCKET_FLAGS) != SOCK_STREAM) {
        return (int)sim_result(-EOPNOTSUPP);
    }
    open_ends((const struct sim_file_ops *[]){&pair_ops, &pair_ops}, SOCKET_PAIR_BYTES, type, fds);
    return 0;
}
