/* An allocation is one mapping of two equal halves: the device's addresses, then the bytes. */
#include "engine/device/device.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "engine/base/list.h"
#include "engine/base/memory.h"
#include "engine/base/spin.h"

enum {
    PAGE_BYTES = 4096
};

struct allocation {
    struct list node;
    char *base;
    size_t half_bytes;
};

static struct spin guard;
static struct list allocations = {&allocations, &allocations}; /* Last used first. */
static _Atomic(size_t) allocation_count;

void *device_alloc(size_t bytes)
{
    if (bytes > SIZE_MAX / 4) {
        return NULL;
    }
    size_t half_bytes = (bytes / PAGE_BYTES + 1) * PAGE_BYTES;
    char *base =
        mmap(NULL, 2 * half_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (base == MAP_FAILED) {
        return NULL;
    }
    if (mprotect(base + half_bytes, half_bytes, PROT_READ | PROT_WRITE) != 0) {
        munmap(base, 2 * half_bytes);
        return NULL;
    }
    struct allocation *allocation = memory_alloc(sizeof(*allocation));
    *allocation = (struct allocation){.base = base, .half_bytes = half_bytes};
    spin_acquire(&guard);
    list_push_front(&allocations, &allocation->node);
    allocation_count++;
    spin_release(&guard);
    return base;
}

static struct allocation *find(const void *address)
{
    list_for_each (node, &allocations) {
        struct allocation *allocation = container_of(node, struct allocation, node);
        if ((uintptr_t)address - (uintptr_t)allocation->base < allocation->half_bytes) {
            list_remove(node);
            list_push_front(&allocations, node);
            return allocation;
        }
    }
    return NULL;
}

bool device_free(void *base)
{
    spin_acquire(&guard);
    struct allocation *allocation = find(base);
    bool known = allocation != NULL && allocation->base == base;
    if (known) {
        list_remove(&allocation->node);
        allocation_count--;
    }
    spin_release(&guard);
    if (known) {
        munmap(base, 2 * allocation->half_bytes);
        free(allocation);
    }
    return known;
}

void *device_mapping(const void *address)
{
    if (atomic_load_explicit(&allocation_count, memory_order_relaxed) == 0) {
        return (void *)address;
    }
    spin_acquire(&guard);
    const struct allocation *allocation = find(address);
    size_t distance = allocation != NULL ? allocation->half_bytes : 0;
    spin_release(&guard);
    return (void *)((uintptr_t)address + distance);
}

void device_copy(void *to, const void *from, size_t bytes)
{
    if (bytes > 0) {
        memmove(device_mapping(to), device_mapping(from), bytes);
    }
}
