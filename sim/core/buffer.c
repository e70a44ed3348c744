#include "sim/core/buffer.h"

#include <string.h>

#include "sim/core/base.h"

struct sim_buffer sim_buffer_over(const struct iovec *pieces, size_t count)
{
    struct sim_buffer buffer = {.piece = pieces};
    for (size_t i = 0; i < count; i++) {
        buffer.remaining += pieces[i].iov_len;
    }
    return buffer;
}

struct iovec sim_buffer_next(struct sim_buffer *buffer, size_t limit)
{
    while (buffer->offset == buffer->piece->iov_len) {
        buffer->piece++;
        buffer->offset = 0;
    }
    struct iovec run = {(char *)buffer->piece->iov_base + buffer->offset,
                        sim_min(limit, buffer->piece->iov_len - buffer->offset)};
    buffer->offset += run.iov_len;
    buffer->remaining -= run.iov_len;
    return run;
}

void sim_buffer_take(struct sim_buffer *buffer, void *to, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        struct iovec run = sim_buffer_next(buffer, bytes - done);
        memcpy((char *)to + done, run.iov_base, run.iov_len);
        done += run.iov_len;
    }
}

void sim_buffer_put(struct sim_buffer *buffer, const void *from, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        struct iovec run = sim_buffer_next(buffer, bytes - done);
        memcpy(run.iov_base, (const char *)from + done, run.iov_len);
        done += run.iov_len;
    }
}
