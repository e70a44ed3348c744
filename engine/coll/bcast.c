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
    bool segmented;
    int32_t root, node, size;
};

static int32_t rank_of(const struct bcast *bcast, int32_t node)
{
    return rank_after(bcast->schedule, bcast->root, node);
}

static void send_segment(const struct bcast *bcast, struct coll_buffer data, size_t index,
                         int32_t node)
{
    struct coll_buffer segment = buffer_segment(data, index, bcast->segment_bytes);
    if (node < bcast->size && segment.count > 0) {
        schedule_send(bcast->schedule, segment, rank_of(bcast, node));
    }
}

/* A node's neighbours in a tree. A node past the last stands for nobody. */
struct family {
    int32_t parent;
    int32_t child_count;
    int32_t children[8 * COLL_MAX_FANOUT];
};

/* Passes each segment on while the next arrives. */
static void relay(const struct bcast *bcast, struct coll_buffer data, const struct family *family)
{
    assert(bcast->segment_bytes > 0);
    size_t segments = (data.count + bcast->segment_bytes - 1) / bcast->segment_bytes;
    for (size_t i = 0; i <= segments; i++) {
        if (i < segments && bcast->node > 0) {
            schedule_recv(bcast->schedule, buffer_segment(data, i, bcast->segment_bytes),
                          rank_of(bcast, family->parent));
        }
        for (int32_t child = 0; i > 0 && child < family->child_count; child++) {
            send_segment(bcast, data, i - 1, family->children[child]);
        }
        schedule_wait(bcast->schedule);
    }
}

static void basic_linear(const struct bcast *bcast)
{
    if (bcast->node > 0) {
        schedule_recv(bcast->schedule, bcast->data, bcast->root);
    }
    for (int32_t node = 1; bcast->node == 0 && node < bcast->size; node++) {
        schedule_send(bcast->schedule, bcast->data, rank_of(bcast, node));
    }
    schedule_wait(bcast->schedule);
}

/* The other nodes form `count` runs of near-equal length, the longer first. */
static void chains(const struct bcast *bcast, int32_t count)
{
    int32_t node = bcast->node, others = bcast->size - 1;
    struct family family = {node - 1, node > 0, {node + 1}};
    for (int32_t run = 0; run < min_rank(count, others); run++) {
        int32_t head = 1 + run * (others / count) + min_rank(run, others % count);
        if (node == 0) {
            family.children[family.child_count++] = head;
        } else if (node == head) {
            family.parent = 0;
        } else if (node + 1 == head) {
            family.child_count = 0;
        }
    }
    relay(bcast, bcast->data, &family);
}

static void chain(const struct bcast *bcast)
{
    chains(bcast, (int32_t)choose_params()->bcast.chain_fanout);
}

static void pipeline(const struct bcast *bcast)
{
    chains(bcast, 1);
}

static void binomial(const struct bcast *bcast)
{
    int32_t node = bcast->node, own_bit = node > 0 ? highest_bit(node) : 0;
    struct family family = {.parent = node - own_bit};
    for (int32_t bit = node > 0 ? 2 * own_bit : 1; node + bit < bcast->size; bit *= 2) {
        family.children[family.child_count++] = node + bit;
    }
    relay(bcast, bcast->data, &family);
}

/* A node's parent is the node without its lowest digit that is not 0. Large subtrees go first. */
static void knomial(const struct bcast *bcast)
{
    int64_t radix = choose_params()->bcast_radix, node = bcast->node, place = 1;
    while (place < bcast->size && node % (place * radix) == 0) {
        place *= radix;
    }
    struct family family = {.parent = (int32_t)(node - node % (place * radix))};
    for (place /= radix; place > 0; place /= radix) {
        for (int64_t digit = 1; digit < radix && node + digit * place < bcast->size; digit++) {
            family.children[family.child_count++] = (int32_t)(node + digit * place);
        }
    }
    relay(bcast, bcast->data, &family);
}

/* A level of `width` nodes starts at node width - 1, and a node's children lie `width` and twice
 * `width` further on. So odd nodes form one subtree and even nodes the other. */
static void relay_in_binary_tree(const struct bcast *bcast, struct coll_buffer data)
{
    int32_t node = bcast->node, width = highest_bit(node + 1);
    int32_t parent = node - width / 2 < width - 1 ? node - width / 2 : node - width;
    relay(bcast, data, &(struct family){parent, 2, {node + width, node + 2 * width}});
}

static void binary_tree(const struct bcast *bcast)
{
    relay_in_binary_tree(bcast, bcast->data);
}

/* ---- The split binary tree. ---- */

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

static void split_below_root(const struct bcast *bcast, const struct coll_buffer halves[2])
{
    int32_t node = bcast->node;
    bool odd = node % 2 == 1;
    struct coll_buffer own = halves[odd ? 0 : 1], missing = halves[odd ? 1 : 0];
    relay_in_binary_tree(bcast, own);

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
    if (second_bytes == 0 || (bcast->segmented && second_bytes < bcast->segment_bytes)) {
        pipeline(bcast);
    } else if (bcast->node == 0) {
        split_from_root(bcast, halves);
    } else {
        split_below_root(bcast, halves);
    }
}

/* ---- A scatter, then an allgather. ---- */

/* The parts of `count` nodes from `first` on. Those at the end may be short or empty. */
static struct coll_buffer parts(const struct bcast *bcast, int32_t first, int32_t count)
{
    size_t total = bcast->data.count, grains = total / bcast->grain_bytes;
    size_t part_bytes = ((grains - 1) / (size_t)bcast->size + 1) * bcast->grain_bytes;
    size_t start = min_size((size_t)first * part_bytes, total);
    return buffer_slice(bcast->data, (ptrdiff_t)start,
                        min_size((size_t)count * part_bytes, total - start));
}

static void scatter_parts(const struct bcast *bcast)
{
    int32_t node = bcast->node, span = binomial_span(node, bcast->size);
    if (node > 0) {
        schedule_recv(bcast->schedule, parts(bcast, node, span), rank_of(bcast, node - span));
        schedule_wait(bcast->schedule);
    }
    for (int32_t distance = 1; distance < min_rank(span, bcast->size - node); distance *= 2) {
        schedule_send(bcast->schedule, parts(bcast, node + distance, distance),
                      rank_of(bcast, node + distance));
    }
    schedule_wait(bcast->schedule);
}

/* The root has every part already, and its buffer may be read-only. */
static void receive_parts(const struct bcast *bcast, int32_t first, int32_t count, int32_t from)
{
    if (bcast->node != 0) {
        schedule_recv(bcast->schedule, parts(bcast, first, count), rank_of(bcast, from));
    }
}

static void send_parts(const struct bcast *bcast, int32_t first, int32_t count, int32_t to)
{
    if (to != 0) {
        schedule_send(bcast->schedule, parts(bcast, first, count), rank_of(bcast, to));
    }
}

/* Two runs of `width` nodes swap what they hold. If the upper run is short, its nodes each serve
 * several of the lower. */
static void swap_runs(const struct bcast *bcast, int32_t width)
{
    int32_t lower = bcast->node / (2 * width) * 2 * width, upper = lower + width;
    int32_t uppers = min_rank(width, bcast->size - upper), seat = bcast->node % width;
    if (bcast->node >= upper) {
        receive_parts(bcast, lower, width, lower + seat);
        for (int32_t served = seat; served < width; served += uppers) {
            send_parts(bcast, upper, width, lower + served);
        }
    } else if (uppers > 0) {
        receive_parts(bcast, upper, width, upper + seat % uppers);
        if (seat < uppers) {
            send_parts(bcast, lower, width, upper + seat);
        }
    }
    schedule_wait(bcast->schedule);
}

static void scatter_allgather(const struct bcast *bcast)
{
    scatter_parts(bcast);
    for (int32_t width = 1; width < bcast->size; width *= 2) {
        swap_runs(bcast, width);
    }
}

static void scatter_allgather_ring(const struct bcast *bcast)
{
    struct coll_schedule *schedule = bcast->schedule;
    int32_t node = bcast->node;
    scatter_parts(bcast);
    for (int32_t round = 0; round < bcast->size - 1; round++) {
        receive_parts(bcast, rank_after(schedule, node, -round - 1), 1,
                      rank_after(schedule, node, -1));
        send_parts(bcast, rank_after(schedule, node, -round), 1, rank_after(schedule, node, 1));
        schedule_wait(schedule);
    }
}

/* ---- Choosing. ---- */

static void (*const algorithms[])(const struct bcast *bcast) = {
    [BCAST_BASIC_LINEAR] = basic_linear,
    [BCAST_CHAIN] = chain,
    [BCAST_PIPELINE] = pipeline,
    [BCAST_SPLIT_BINARY_TREE] = split_binary_tree,
    [BCAST_BINARY_TREE] = binary_tree,
    [BCAST_BINOMIAL] = binomial,
    [BCAST_KNOMIAL] = knomial,
    [BCAST_SCATTER_ALLGATHER] = scatter_allgather,
    [BCAST_SCATTER_ALLGATHER_RING] = scatter_allgather_ring,
};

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
                          .segmented = choice.segment_bytes > 0,
                          .root = root,
                          .node = rank_after(schedule, schedule->team.rank, -root),
                          .size = size};
    algorithms[choice.algorithm](&bcast);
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
