#include "transports/openib/wire_internal.h"

#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"

enum {
    BATCH = 32
};

struct ring_slab {
    struct ring_slab *next;
    uintptr_t start, end;
    uint32_t key;
};

/* Receives that are posted with one call. */
struct batch {
    struct ibv_recv_wr requests[BATCH];
    struct ibv_sge pieces[BATCH];
    size_t count;
};

static void post_batch(struct openib_ring *ring, struct batch *batch)
{
    if (batch->count == 0) {
        return;
    }
    struct ibv_recv_wr *refused = NULL;
    batch->requests[batch->count - 1].next = NULL;
    batch->count = 0;
    int error = ring->shared != NULL ? ibv_post_srq_recv(ring->shared, batch->requests, &refused)
                                     : ibv_post_recv(ring->qp, batch->requests, &refused);
    if (error != 0) {
        openib_wire_fail(ring->wire, WAIT_NOBODY, "cannot post a receive: %s", strerror(error));
    }
}

static void add_to_batch(struct openib_ring *ring, struct batch *batch, struct ibv_sge piece)
{
    size_t at = batch->count++;
    batch->pieces[at] = piece;
    batch->requests[at] =
        (struct ibv_recv_wr){piece.addr, batch->requests + at + 1, &batch->pieces[at], 1};
    if (batch->count == BATCH) {
        post_batch(ring, batch);
    }
}

void openib_ring_add(struct openib_ring *ring, const struct rcache_entry *memory,
                     size_t offset_bytes, uint32_t count, size_t stride_bytes)
{
    uint32_t key = ((const struct ibv_mr *)memory->handle)->lkey;
    struct ring_slab *slab = memory_alloc(sizeof(*slab));
    spin_acquire(&ring->guard);
    *slab = (struct ring_slab){ring->slabs, memory->start, memory->end, key};
    ring->slabs = slab;
    spin_release(&ring->guard);
    struct batch batch;
    batch.count = 0;
    for (uint32_t i = 0; i < count; i++) {
        uintptr_t buffer = memory->start + offset_bytes + i * stride_bytes;
        add_to_batch(ring, &batch, (struct ibv_sge){buffer, ring->buffer_bytes, key});
    }
    post_batch(ring, &batch);
}

static struct ibv_sge take_emptied(struct openib_ring *ring)
{
    spin_acquire(&ring->guard);
    uintptr_t buffer = (uintptr_t)ring->emptied;
    ring->emptied = *(void **)ring->emptied;
    const struct ring_slab *slab = ring->slabs;
    while (buffer < slab->start || buffer >= slab->end) {
        slab = slab->next;
    }
    spin_release(&ring->guard);
    return (struct ibv_sge){buffer, ring->buffer_bytes, slab->key};
}

static void post_emptied(struct openib_ring *ring, uint32_t count)
{
    struct batch batch;
    batch.count = 0;
    for (uint32_t i = 0; i < count; i++) {
        add_to_batch(ring, &batch, take_emptied(ring));
    }
    post_batch(ring, &batch);
}

void openib_ring_refill(struct openib_ring *ring, uint32_t count)
{
    if (!ring->wire->replays) {
        post_emptied(ring, count);
    }
}

void openib_ring_emptied(struct openib_ring *ring, void *buffer)
{
    spin_acquire(&ring->guard);
    *(void **)buffer = ring->emptied;
    ring->emptied = buffer;
    spin_release(&ring->guard);
    if (ring->wire->replays) {
        post_emptied(ring, 1);
    }
}

/* A device that cannot set a limit has the queue grow at once. */
void openib_ring_arm(struct openib_ring *ring, uint32_t limit)
{
    ring->ran_low = false;
    struct ibv_srq_attr attributes = {.srq_limit = limit};
    if (ibv_modify_srq(ring->shared, &attributes, IBV_SRQ_LIMIT) != 0) {
        ring->ran_low = true;
    }
}

bool openib_ring_ran_low(const struct openib_ring *ring)
{
    return ring->ran_low;
}

void openib_ring_fini(struct openib_ring *ring)
{
    if (ring->shared != NULL) {
        ibv_destroy_srq(ring->shared);
    }
    while (ring->slabs != NULL) {
        struct ring_slab *slab = ring->slabs;
        ring->slabs = slab->next;
        free(slab);
    }
}
