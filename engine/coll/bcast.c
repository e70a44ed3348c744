/* Broadcasts move packed bytes, so ranks may describe the data with different datatypes. A node is
 * a rank counted from the root. */
#include <assert.h>

#include "engine/base/memory.h"
#include "engine/coll/choose.h"
#include "engine/coll/schedule.h"

struct bcast {
    struct coll_schedule *schedule;
    struct coll_buffer data;
    size_t grain_bytes, segment_bytes;
    int32_t root, node, size;
};

static int32_t rank_of(const struct bcast *bcast, int32_t node)
{
    return rank_after(bcast->schedule, bcast->root, node);
}

static int32_t highest_bit(int32_t value)
{
    return 1 << (31 - __builtin_clz((unsigned)value));
}

static void binomial(const struct bcast *bcast)
{
    int32_t node = bcast->node, distance = 1;
    if (node > 0) {
        schedule_recv(bcast->schedule, bcast->data, rank_of(bcast, node - highest_bit(node)));
        schedule_wait(bcast->schedule);
        distance = 2 * highest_bit(node);
    }
    for (; node + distance < bcast->size; distance *= 2) {
        schedule_send(bcast->schedule, bcast->data, rank_of(bcast, node + distance));
    }
    schedule_wait(bcast->schedule);
}

static void send_segment(const struct bcast *bcast, struct coll_buffer data, size_t index,
                         int32_t node)
{
    struct coll_buffer segment = buffer_segment(data, index, bcast->segment_bytes);
    if (node < bcast->size && segment.count > 0) {
        schedule_send(bcast->schedule, segment, rank_of(bcast, node));
    }
}

/* Passes each segment on while the next arrives. A node past the last stands for nobody. */
static void relay(const struct bcast *bcast, struct coll_buffer data, int32_t parent, int32_t left,
                  int32_t right)
{
    assert(bcast->segment_bytes > 0);
    size_t segments = (data.count + bcast->segment_bytes - 1) / bcast->segment_bytes;
    for (size_t i = 0; i <= segments; i++) {
        if (i < segments && parent < bcast->size) {
            schedule_recv(bcast->schedule, buffer_segment(data, i, bcast->segment_bytes),
                          rank_of(bcast, parent));
        }
        if (i > 0) {
            send_segment(bcast, data, i - 1, left);
            send_segment(bcast, data, i - 1, right);
        }
        schedule_wait(bcast->schedule);
    }
}

static void pipeline(const struct bcast *bcast)
{
    int32_t nobody = bcast->size;
    relay(bcast, bcast->data, bcast->node > 0 ? bcast->node - 1 : nobody, bcast->node + 1, nobody);
}

static void split_from_root(const struct bcast *bcast, const struct coll_buffer halves[2])
{
    for (size_t i = 0; i * bcast->segment_bytes < halves[0].count; i++) {
        send_segment(bcast, halves[0], i, 1);
        send_segment(bcast, halves[1], i, 2);
        schedule_wait(bcast->schedule);
    }
    if (bcast->size % 2 == 0) {
        schedule_send(bcast->schedule, halves[1], rank_of(bcast, bcast->size - 1));
        schedule_wait(bcast->schedule);
    }
}

/* A level of `width` nodes starts at node width - 1, and a node's children lie `width` and twice
 * `width` further on. So odd nodes form one subtree and even nodes the other. */
static void split_below_root(const struct bcast *bcast, const struct coll_buffer halves[2])
{
    int32_t node = bcast->node, width = highest_bit(node + 1);
    bool odd = node % 2 == 1;
    struct coll_buffer own = halves[odd ? 0 : 1], missing = halves[odd ? 1 : 0];
    int32_t parent = node - width / 2 < width - 1 ? node - width / 2 : node - width;
    relay(bcast, own, parent, node + width, node + 2 * width);

    int32_t partner = odd ? node + 1 : node - 1;
    if (partner < bcast->size) {
        int32_t peer = rank_of(bcast, partner);
        schedule_exchange(bcast->schedule, own, peer, missing, peer);
    } else {
        schedule_recv(bcast->schedule, missing, bcast->root);
        schedule_wait(bcast->schedule);
    }
}

static void split_binary_tree(const struct bcast *bcast)
{
    size_t second_bytes = bcast->data.count / bcast->grain_bytes / 2 * bcast->grain_bytes;
    size_t first_bytes = bcast->data.count - second_bytes;
    struct coll_buffer halves[2] = {
        buffer_slice(bcast->data, 0, first_bytes),
        buffer_slice(bcast->data, (ptrdiff_t)first_bytes, second_bytes),
    };
    if (second_bytes < bcast->segment_bytes) {
        pipeline(bcast);
    } else if (bcast->node == 0) {
        split_from_root(bcast, halves);
    } else {
        split_below_root(bcast, halves);
    }
}

static void bcast_bytes(struct coll_schedule *schedule, struct coll_buffer data, size_t grain_bytes,
                        int32_t root)
{
    int32_t size = schedule->team.size;
    struct bcast_choice choice = choose_bcast(size, data.count, data.count / grain_bytes);
    size_t segment_bytes = choice.segment_bytes > 0 ? choice.segment_bytes : data.count;
    struct bcast bcast = {.schedule = schedule,
                          .data = data,
                          .grain_bytes = grain_bytes,
                          .segment_bytes = max_size(segment_bytes / grain_bytes, 1) * grain_bytes,
                          .root = root,
                          .node = rank_after(schedule, schedule->team.rank, -root),
                          .size = size};
    switch (choice.algorithm) {
    case BCAST_BINOMIAL:
        binomial(&bcast);
        break;
    case BCAST_PIPELINE:
        pipeline(&bcast);
        break;
    case BCAST_SPLIT_BINARY_TREE:
        split_binary_tree(&bcast);
        break;
    }
}

void coll_bcast(struct coll_schedule *schedule, struct coll_buffer buffer, int32_t root)
{
    struct coll_buffer packed = {buffer.base, buffer_bytes(buffer), &coll_byte};
    if (packed.count == 0 || schedule->team.size == 1) {
        return;
    }
    bool gaps = buffer.type->layout != NULL;
    if (gaps) {
        packed = schedule_scratch(schedule, packed.count, &coll_byte);
    }
    if (gaps && schedule->team.rank == root) {
        schedule_copy(schedule, buffer, packed);
    }
    bcast_bytes(schedule, packed, buffer.type->grain_bytes, root);
    if (gaps && schedule->team.rank != root) {
        schedule_copy(schedule, packed, buffer);
    }
}
