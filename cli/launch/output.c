#include "cli/launch/output.h"

#include <errno.h>
#include <event2/buffer.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "engine/base/memory.h"

#define UNFINISHED_CHECK_NS (250 * NS_PER_MS)

enum {
    LONGEST_HELD_LINE_BYTES = 1 << 20,
    STALLED_READER_MS = 200,
};

/* One rank's standard output or error. */
struct channel {
    struct evbuffer *held; /* NULL until the rank first writes. */
    size_t whole_lines;    /* In `held`. */
    bool mid_line;         /* The start of its first line has gone out already. */
    bool stale;            /* Its unfinished line was there at the previous check. */
};

/* Our own standard output or error. */
struct sink {
    int fd;
    int error;
    bool closed, mid_line;
    struct evbuffer *ready;
    struct channel *channels;
};

struct output {
    struct output_options options;
    struct sink out, err;
    bool following;
    struct trace_line_cursor cursor;
    struct trace_line_run turn; /* While following: who prints next, and how much. */
    uint64_t checked_ns;
    bool shows_status;
};

static void next_turn(struct output *output)
{
    output->following = trace_line_cursor_next(&output->cursor, &output->turn);
}

static struct sink sink_create(int fd, uint32_t rank_count)
{
    return (struct sink){.fd = fd,
                         .ready = evbuffer_new(),
                         .channels = memory_zeroed(rank_count, sizeof(struct channel))};
}

struct output *output_create(const struct output_options *options)
{
    struct output *output = memory_zeroed(1, sizeof(*output));
    output->options = *options;
    output->out = sink_create(STDOUT_FILENO, options->rank_count);
    output->err = sink_create(STDERR_FILENO, options->rank_count);
    output->cursor.trace = options->follow;
    if (options->follow != NULL) {
        next_turn(output);
    }
    return output;
}

/* Small writes to a descriptor that is ready never block, so an interruption is always noticed. */
static void write_ready(const struct output *output, struct sink *sink)
{
    while (!sink->closed && evbuffer_get_length(sink->ready) > 0) {
        struct pollfd query = {.fd = sink->fd, .events = POLLOUT};
        int ready = poll(&query, 1, STALLED_READER_MS);
        if (ready == 0) {
            sink->closed = output->options.orders->interrupt_signal != 0;
        } else if (ready > 0 && evbuffer_write_atmost(sink->ready, sink->fd, PIPE_BUF) < 0) {
            sink->closed = errno != EINTR && errno != EAGAIN;
            sink->error = sink->closed && errno != EPIPE && errno != EBADF ? errno : 0;
        }
    }
    evbuffer_drain(sink->ready, evbuffer_get_length(sink->ready));
}

static bool is_mid_line(const struct output *output)
{
    return output->err.mid_line || (output->out.mid_line && isatty(STDOUT_FILENO));
}

void output_status(struct output *output, const char *text)
{
    bool shows = text != NULL && !is_mid_line(output);
    if (shows || output->shows_status) {
        struct sink terminal = {.fd = STDERR_FILENO, .ready = evbuffer_new()};
        evbuffer_add_printf(terminal.ready, "\r\033[K%s", shows ? text : "");
        write_ready(output, &terminal);
        evbuffer_free(terminal.ready);
    }
    output->shows_status = shows;
}

static void flush(struct output *output, struct sink *sink)
{
    if (evbuffer_get_length(sink->ready) > 0) {
        output_status(output, NULL);
        write_ready(output, sink);
    }
}

static void release(const struct output *output, struct sink *sink, uint32_t rank, size_t length,
                    bool ends_line)
{
    struct channel *channel = &sink->channels[rank];
    if (output->options.tagged && !channel->mid_line) {
        evbuffer_add_printf(sink->ready, "[1,%u]<%s>:", rank,
                            sink->fd == STDOUT_FILENO ? "stdout" : "stderr");
    }
    evbuffer_remove_buffer(channel->held, sink->ready, length);
    channel->mid_line = sink->mid_line = !ends_line;
    channel->stale = false;
}

static void release_line(struct output *output, struct sink *sink, uint32_t rank)
{
    struct channel *channel = &sink->channels[rank];
    ev_ssize_t end = evbuffer_search_eol(channel->held, NULL, NULL, EVBUFFER_EOL_LF).pos;
    release(output, sink, rank, (size_t)end + 1, true);
    channel->whole_lines--;
    if (sink == &output->out && output->options.record != NULL) {
        trace_writer_add_line(output->options.record, rank);
    }
}

static void release_lines(struct output *output, struct sink *sink, uint32_t rank)
{
    while (sink->channels[rank].whole_lines > 0) {
        release_line(output, sink, rank);
    }
}

/* With `final`, a turn whose lines never came is passed over. */
static void release_in_order(struct output *output, bool final)
{
    while (output->following) {
        if (output->out.channels[output->turn.rank].whole_lines > 0) {
            release_line(output, &output->out, output->turn.rank);
            output->turn.lines--;
        } else if (final) {
            output->turn.lines = 0;
        } else {
            return;
        }
        if (output->turn.lines == 0) {
            next_turn(output);
        }
    }
    for (uint32_t rank = 0; rank < output->options.rank_count; rank++) {
        release_lines(output, &output->out, rank);
    }
}

/* How much of an unfinished line the rank holds, if it is free to print it. */
static size_t unfinished_bytes(const struct output *output, const struct sink *sink, uint32_t rank)
{
    const struct channel *channel = &sink->channels[rank];
    bool waits_turn = sink == &output->out && output->following && output->turn.rank != rank;
    return channel->held == NULL || waits_turn ? 0 : evbuffer_get_length(channel->held);
}

void output_write(struct output *output, uint32_t rank, int fd, const void *bytes, size_t length)
{
    struct sink *sink = fd == STDOUT_FILENO ? &output->out : &output->err;
    struct channel *channel = &sink->channels[rank];
    if (channel->held == NULL) {
        channel->held = evbuffer_new();
    }
    evbuffer_add(channel->held, bytes, length);
    for (size_t i = 0; i < length; i++) {
        channel->whole_lines += ((const char *)bytes)[i] == '\n';
    }
    if (sink == &output->out && output->following) {
        release_in_order(output, false);
    } else {
        release_lines(output, sink, rank);
    }
    size_t unfinished = unfinished_bytes(output, sink, rank);
    if (unfinished > LONGEST_HELD_LINE_BYTES) {
        release(output, sink, rank, unfinished, false);
    }
    flush(output, sink);
}

static void release_unfinished(struct output *output, struct sink *sink, bool final)
{
    for (uint32_t rank = 0; rank < output->options.rank_count; rank++) {
        size_t length = unfinished_bytes(output, sink, rank);
        if (length > 0 && (final || sink->channels[rank].stale)) {
            release(output, sink, rank, length, false);
        } else {
            sink->channels[rank].stale = length > 0;
        }
    }
    flush(output, sink);
}

void output_tick(struct output *output, uint64_t now_ns)
{
    if (now_ns - output->checked_ns >= UNFINISHED_CHECK_NS) {
        output->checked_ns = now_ns;
        release_unfinished(output, &output->out, false);
        release_unfinished(output, &output->err, false);
    }
}

static void sink_free(struct sink *sink, uint32_t rank_count)
{
    for (uint32_t rank = 0; rank < rank_count; rank++) {
        if (sink->channels[rank].held != NULL) {
            evbuffer_free(sink->channels[rank].held);
        }
    }
    free(sink->channels);
    evbuffer_free(sink->ready);
}

int output_finish(struct output *output)
{
    release_in_order(output, true);
    release_unfinished(output, &output->out, true);
    release_unfinished(output, &output->err, true);
    /* What Hangar says next starts on a line of its own. */
    output_status(output, NULL);
    if (is_mid_line(output)) {
        evbuffer_add(output->err.ready, "\n", 1);
        flush(output, &output->err);
    }
    int error = output->out.error != 0 ? output->out.error : output->err.error;
    sink_free(&output->out, output->options.rank_count);
    sink_free(&output->err, output->options.rank_count);
    trace_line_cursor_close(&output->cursor);
    free(output);
    return error;
}
