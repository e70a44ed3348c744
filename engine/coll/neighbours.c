/* Collectives along the edges of a topology: every message at once. */
#include "engine/coll/schedule.h"

/* In a periodic dimension of one or two ranks, both neighbours are one rank. What it sends down
 * comes from above, so on a grid each pair of receives is posted the other way round. */
static void receive_from_each(struct coll_schedule *schedule,
                              const struct coll_neighbours *neighbours, struct coll_blocks recv)
{
    for (int32_t i = 0; i < neighbours->source_count; i++) {
        int32_t edge = neighbours->grid ? i ^ 1 : i;
        if (neighbours->sources[edge] >= 0) {
            schedule_recv(schedule, blocks_at(recv, edge), neighbours->sources[edge]);
        }
    }
}

void coll_neighbours(struct coll_schedule *schedule, const struct coll_neighbours *neighbours,
                     struct coll_blocks send, bool same_to_all, struct coll_blocks recv)
{
    receive_from_each(schedule, neighbours, recv);
    for (int32_t edge = 0; edge < neighbours->destination_count; edge++) {
        if (neighbours->destinations[edge] >= 0) {
            schedule_send(schedule, blocks_at(send, same_to_all ? 0 : edge),
                          neighbours->destinations[edge]);
        }
    }
}
