/* Gather and scatter. In their trees a node is a rank counted from the root, and holds the packed
 * blocks of its subtree in node order. */
#include "engine/coll/choose.h"
#include "engine/coll/schedule.h"

struct subtree {
    int32_t node_count, parent_rank;
    struct coll_blocks blocks;
};

static struct subtree subtree_create(struct coll_schedule *schedule, size_t block_bytes,
                                     int32_t root)
{
    int32_t rank = schedule->team.rank, size = schedule->team.size;
    int32_t node = rank_after(schedule, rank, -root), span = binomial_span(node, size);
    int32_t node_count = min_rank(span, size - node);
    return (struct subtree){node_count, rank_after(schedule, rank, -span),
                            schedule_scratch_blocks(schedule, node_count, block_bytes)};
}

static struct coll_buffer child_blocks(const struct subtree *tree, int32_t distance)
{
    return blocks_range(tree->blocks, distance, min_rank(distance, tree->node_count - distance));
}

static void gather_by_tree(struct coll_schedule *schedule, struct coll_buffer send,
                           struct coll_blocks recv, size_t block_bytes, int32_t root)
{
    int32_t rank = schedule->team.rank, size = schedule->team.size;
    struct subtree tree = subtree_create(schedule, block_bytes, root);
    schedule_copy(schedule, send.type != NULL ? send : blocks_at(recv, root),
                  blocks_at(tree.blocks, 0));
    for (int32_t distance = 1; distance < tree.node_count; distance *= 2) {
        schedule_recv(schedule, child_blocks(&tree, distance),
                      rank_after(schedule, rank, distance));
    }
    schedule_wait(schedule);
    if (rank != root) {
        schedule_send(schedule, blocks_range(tree.blocks, 0, tree.node_count), tree.parent_rank);
        schedule_wait(schedule);
        return;
    }
    schedule_copy(schedule, blocks_range(tree.blocks, 0, size - root),
                  blocks_range(recv, root, size - root));
    schedule_copy(schedule, blocks_range(tree.blocks, size - root, root),
                  blocks_range(recv, 0, root));
}

static void scatter_by_tree(struct coll_schedule *schedule, struct coll_blocks send,
                            struct coll_buffer recv, size_t block_bytes, int32_t root)
{
    int32_t rank = schedule->team.rank, size = schedule->team.size;
    struct subtree tree = subtree_create(schedule, block_bytes, root);
    if (rank == root) {
        schedule_copy(schedule, blocks_range(send, root, size - root),
                      blocks_range(tree.blocks, 0, size - root));
        schedule_copy(schedule, blocks_range(send, 0, root),
                      blocks_range(tree.blocks, size - root, root));
    } else {
        schedule_recv(schedule, blocks_range(tree.blocks, 0, tree.node_count), tree.parent_rank);
        schedule_wait(schedule);
    }
    for (int32_t distance = 1; distance < tree.node_count; distance *= 2) {
        schedule_send(schedule, child_blocks(&tree, distance),
                      rank_after(schedule, rank, distance));
    }
    if (recv.type != NULL) {
        schedule_copy(schedule, blocks_at(tree.blocks, 0), recv);
    }
    schedule_wait(schedule);
}

void coll_gatherv(struct coll_schedule *schedule, struct coll_buffer send, struct coll_blocks recv,
                  int32_t root)
{
    if (schedule->team.rank == root) {
        for (int32_t peer = 0; peer < schedule->team.size; peer++) {
            if (peer != root && buffer_bytes(blocks_at(recv, peer)) > 0) {
                schedule_recv(schedule, blocks_at(recv, peer), peer);
            }
        }
        if (send.type != NULL) {
            schedule_copy(schedule, send, blocks_at(recv, root));
        }
    } else if (buffer_bytes(send) > 0) {
        schedule_send(schedule, send, root);
    }
    schedule_wait(schedule);
}

void coll_scatterv(struct coll_schedule *schedule, struct coll_blocks send, struct coll_buffer recv,
                   int32_t root)
{
    if (schedule->team.rank == root) {
        for (int32_t peer = 0; peer < schedule->team.size; peer++) {
            if (peer != root && buffer_bytes(blocks_at(send, peer)) > 0) {
                schedule_send(schedule, blocks_at(send, peer), peer);
            }
        }
        if (recv.type != NULL) {
            schedule_copy(schedule, blocks_at(send, root), recv);
        }
    } else if (buffer_bytes(recv) > 0) {
        schedule_recv(schedule, recv, root);
    }
    schedule_wait(schedule);
}

void coll_gather(struct coll_schedule *schedule, struct coll_buffer send, struct coll_blocks recv,
                 int32_t root)
{
    size_t block_bytes = buffer_bytes(schedule->team.rank == root ? blocks_at(recv, root) : send);
    if (block_bytes > 0 && choose_rooted_tree(schedule->team.size, block_bytes)) {
        gather_by_tree(schedule, send, recv, block_bytes, root);
    } else {
        coll_gatherv(schedule, send, recv, root);
    }
}

void coll_scatter(struct coll_schedule *schedule, struct coll_blocks send, struct coll_buffer recv,
                  int32_t root)
{
    size_t block_bytes = buffer_bytes(schedule->team.rank == root ? blocks_at(send, root) : recv);
    if (block_bytes > 0 && choose_rooted_tree(schedule->team.size, block_bytes)) {
        scatter_by_tree(schedule, send, recv, block_bytes, root);
    } else {
        coll_scatterv(schedule, send, recv, root);
    }
}
