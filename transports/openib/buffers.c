/* Registered buffers. None is touched before it is used, so an idle one costs no memory in a
 * simulation. */
#include "transports/openib/internal.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "engine/base/memory.h"
#include "engine/base/usage.h"

enum {
    SMALL_SLAB_BYTES = 4096
};

/* What a send buffer holds while it is free. */
struct openib_spare {
    struct openib_spare *next;
    const struct rcache_entry *memory;
};

static size_t stride_bytes(const struct openib *openib, uint32_t queue)
{
    size_t bytes = openib->queues[queue].entry->bytes;
    return (bytes + OPENIB_BUFFER_ALIGNMENT - 1) / OPENIB_BUFFER_ALIGNMENT *
           OPENIB_BUFFER_ALIGNMENT;
}

/* A mapping of its own would cost a small slab a page, and a page table. */
static void *reserve(size_t bytes)
{
    void *base = bytes <= SMALL_SLAB_BYTES
                     ? aligned_alloc(OPENIB_BUFFER_ALIGNMENT, bytes)
                     : mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (base == NULL || base == MAP_FAILED) {
        gate_fail(FAILURE_ENGINE, EXIT_FAILURE, "there is no room for %zu bytes of openib buffers",
                  bytes);
    }
    return base;
}

static void unreserve(void *base, size_t bytes)
{
    if (bytes <= SMALL_SLAB_BYTES) {
        free(base);
    } else {
        munmap(base, bytes);
    }
}

static const struct openib_slab *add_slab(struct openib *openib, size_t bytes)
{
    void *base = reserve(bytes);
    struct rcache_entry *memory =
        rcache_acquire(openib->cache, base, bytes, RCACHE_TRANSPORT_MEMORY);
    if (memory == NULL) {
        unreserve(base, bytes);
        return NULL;
    }
    usage_add(USAGE_REGISTERED, (int64_t)bytes);
    struct openib_slab slab = {openib->slabs, base, bytes, memory};
    openib->slabs = memory_copy(&slab, sizeof(slab));
    return openib->slabs;
}

static bool add_send_buffers(struct openib *openib, uint32_t index, uint32_t count)
{
    struct openib_queue *queue = &openib->queues[index];
    const struct openib_slab *slab = add_slab(openib, count * stride_bytes(openib, index));
    if (slab != NULL) {
        queue->newest_slab = slab;
        queue->untouched_buffers = count;
        openib->send_buffer_bytes += slab->bytes;
    }
    return slab != NULL;
}

/* When a whole step is refused, one buffer may still fit. */
static bool grow(struct openib *openib, uint32_t index)
{
    const struct pool_limits *limits = &openib->btl.limits.free_list;
    bool first = openib->queues[index].newest_slab == NULL && limits->initial > 0;
    uint32_t count = (uint32_t)(first ? limits->initial : limits->increment);
    return add_send_buffers(openib, index, count) || add_send_buffers(openib, index, 1);
}

static void set_refused(struct openib *openib, struct openib_queue *queue, bool refused)
{
    if (queue->refused_memory != refused) {
        queue->refused_memory = refused;
        openib->record->awaiting_memory += refused ? 1 : -1;
    }
}

bool openib_take_send_buffer(struct openib *openib, uint32_t index, struct openib_buffer *buffer)
{
    struct openib_queue *queue = &openib->queues[index];
    struct openib_spare *spare = queue->spare_buffers;
    set_refused(openib, queue,
                spare == NULL && queue->untouched_buffers == 0 && !grow(openib, index));
    if (spare != NULL) {
        queue->spare_buffers = spare->next;
        *buffer = (struct openib_buffer){spare, spare->memory};
    } else if (!queue->refused_memory) {
        size_t offset = --queue->untouched_buffers * stride_bytes(openib, index);
        *buffer = (struct openib_buffer){(char *)queue->newest_slab->base + offset,
                                         queue->newest_slab->memory};
    }
    return !queue->refused_memory;
}

void openib_return_send_buffer(struct openib *openib, uint32_t queue, struct openib_buffer buffer)
{
    struct openib_spare *spare = buffer.data;
    *spare = (struct openib_spare){openib->queues[queue].spare_buffers, buffer.memory};
    openib->queues[queue].spare_buffers = spare;
}

bool openib_add_receive_buffers(struct openib *openib, struct openib_ring *ring, uint32_t queue,
                                uint32_t count)
{
    const struct openib_slab *slab = add_slab(openib, count * stride_bytes(openib, queue));
    if (slab != NULL) {
        openib->receive_buffer_bytes += slab->bytes;
        openib_ring_add(ring, slab->memory, 0, count, stride_bytes(openib, queue));
    }
    return slab != NULL;
}

bool openib_add_shared_buffers(struct openib *openib)
{
    uint32_t queue_count = openib->params->queues.count;
    size_t offsets[RECEIVE_QUEUES_MAX + 1] = {0};
    for (uint32_t i = 0; i < queue_count; i++) {
        offsets[i + 1] = offsets[i] + openib->queues[i].size * stride_bytes(openib, i);
    }
    const struct openib_slab *slab =
        offsets[queue_count] > 0 ? add_slab(openib, offsets[queue_count]) : NULL;
    if (slab == NULL) {
        return false;
    }
    openib->receive_buffer_bytes += slab->bytes;
    for (uint32_t i = 0; i < queue_count; i++) {
        if (openib->queues[i].size > 0) {
            openib_ring_add(openib_wire_shared_ring(openib->wire, i), slab->memory, offsets[i],
                            openib->queues[i].size, stride_bytes(openib, i));
        }
    }
    return true;
}

void openib_free_buffers(struct openib *openib)
{
    while (openib->slabs != NULL) {
        struct openib_slab *slab = openib->slabs;
        openib->slabs = slab->next;
        usage_add(USAGE_REGISTERED, -(int64_t)slab->bytes);
        unreserve(slab->base, slab->bytes);
        free(slab);
    }
}
