/* What algorithms are written in. Steps run in order. Sends and receives are only started, and
 * schedule_wait() holds back later steps until all of them have completed. The ranks of a
 * team's other group follow its own. */
#ifndef HANGAR_COLL_SCHEDULE_H
#define HANGAR_COLL_SCHEDULE_H

#include "engine/coll/coll.h"

struct coll_schedule {
    struct coll_team team;
    int32_t tag;
    struct coll_op op;
    struct step *steps;
    size_t step_count, step_capacity, next_step;
    void **memories;
    size_t memory_count;
    struct pml_request *request;
    struct pml_status own_block; /* Says so if a local copy did not fit, or the algorithm. */
};

void schedule_send(struct coll_schedule *schedule, struct coll_buffer buffer, int32_t peer);
void schedule_recv(struct coll_schedule *schedule, struct coll_buffer buffer, int32_t peer);
void schedule_wait(struct coll_schedule *schedule);

/* A receive, a send and a wait. */
void schedule_exchange(struct coll_schedule *schedule, struct coll_buffer send, int32_t to,
                       struct coll_buffer recv, int32_t from);

void schedule_copy(struct coll_schedule *schedule, struct coll_buffer from, struct coll_buffer to);

/* Applies the schedule's `op`; the result replaces `right`. */
void schedule_combine(struct coll_schedule *schedule, struct coll_buffer left,
                      struct coll_buffer right);

/* For the two_proc algorithms. With more ranks the schedule ends in HANGAR_ERR_INVALID. */
bool schedule_require_pair(struct coll_schedule *schedule);

/* Memory that lasts as long as the schedule. */
struct coll_buffer schedule_scratch(struct coll_schedule *schedule, size_t count,
                                    const struct coll_type *type);

/* Rank 0 holds `total`, and gives each rank the next `counts[rank]` elements of it. */
void schedule_share_out(struct coll_schedule *schedule, struct coll_buffer total, void *result,
                        const int *counts);

static inline struct coll_buffer buffer_slice(struct coll_buffer buffer, ptrdiff_t first,
                                              size_t count)
{
    ptrdiff_t offset = first * buffer.type->extent_bytes;
    return (struct coll_buffer){count == 0 ? NULL : (char *)buffer.base + offset, count,
                                buffer.type};
}

/* Piece `index` of `length` elements: shorter or empty at the buffer's end. */
static inline struct coll_buffer buffer_segment(struct coll_buffer buffer, size_t index,
                                                size_t length)
{
    size_t first = index * length;
    size_t left = first < buffer.count ? buffer.count - first : 0;
    return buffer_slice(buffer, (ptrdiff_t)first, left < length ? left : length);
}

/* `count` adjacent blocks of equal size. */
static inline struct coll_buffer blocks_range(struct coll_blocks blocks, int32_t first,
                                              int32_t count)
{
    struct coll_buffer all = {blocks.base, 0, blocks.type};
    return buffer_slice(all, first * (ptrdiff_t)blocks.count, (size_t)count * blocks.count);
}

static inline struct coll_buffer blocks_at(struct coll_blocks blocks, int32_t rank)
{
    if (blocks.list != NULL) {
        return blocks.list[rank];
    }
    if (blocks.counts == NULL) {
        return blocks_range(blocks, rank, 1);
    }
    struct coll_buffer all = {blocks.base, 0, blocks.type};
    return buffer_slice(all, blocks.displacements[rank], (size_t)blocks.counts[rank]);
}

static inline struct coll_blocks schedule_scratch_blocks(struct coll_schedule *schedule,
                                                         int32_t count, size_t block_bytes)
{
    void *base = schedule_scratch(schedule, (size_t)count * block_bytes, &coll_byte).base;
    return (struct coll_blocks){.base = base, .type = &coll_byte, .count = block_bytes};
}

/* The rank `distance` places round the ring from `rank`; `distance` is at least -size. */
static inline int32_t rank_after(const struct coll_schedule *schedule, int32_t rank,
                                 int32_t distance)
{
    return (rank + distance + schedule->team.size) % schedule->team.size;
}

static inline int32_t min_rank(int32_t a, int32_t b)
{
    return a < b ? a : b;
}

static inline int32_t highest_bit(int32_t value)
{
    return 1 << (31 - __builtin_clz((unsigned)value));
}

/* In the ordered binomial tree, `node` heads the nodes from itself up to node + span. Its parent is
 * node - span, and its children are node + 1, node + 2, node + 4 and so on, below that end. */
static inline int32_t binomial_span(int32_t node, int32_t size)
{
    return node == 0 ? size : node & -node;
}

#endif
