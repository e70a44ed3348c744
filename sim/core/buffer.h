/* A cursor over the memory that a caller gave to read() or write(), scattered or not. */
#ifndef HANGAR_SIM_CORE_BUFFER_H
#define HANGAR_SIM_CORE_BUFFER_H

#include <stddef.h>
#include <sys/uio.h>

struct sim_buffer {
    const struct iovec *piece;
    size_t offset; /* Into *piece. */
    size_t remaining;
};

struct sim_buffer sim_buffer_over(const struct iovec *pieces, size_t count);

/* Both move the cursor by `bytes`, which must not exceed what remains. */
void sim_buffer_take(struct sim_buffer *buffer, void *to, size_t bytes);
void sim_buffer_put(struct sim_buffer *buffer, const void *from, size_t bytes);

/* Moves over the next contiguous run, of at most `limit` bytes. Something must remain. */
struct iovec sim_buffer_next(struct sim_buffer *buffer, size_t limit);

#endif
