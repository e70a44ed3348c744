/* Memory that stands in for the program's buffers. */
#include <stdlib.h>
#include <sys/mman.h>

#include "engine/base/memory.h"
#include "engine/device/device.h"
#include "replay/gate/state.h"
#include "replay/player/player.h"

#define REGION_MIN_BYTES ((size_t)32 << 20)
#define REGION_MAX_BYTES ((size_t)1 << 40)

struct region {
    char *base;
    size_t bytes;
};

static struct spin regions_guard;
static struct map regions[2]; /* Of host memory, and of device memory. */

static void *reserve(size_t bytes, bool on_device)
{
    if (on_device) {
        return device_alloc(bytes);
    }
    void *base = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return base != MAP_FAILED ? base : NULL;
}

/* Untouched pages cost nothing. A region that outgrows its mapping leaves it to the operations that
 * may still be using it. */
static char *region_base(uint64_t number, bool on_device, size_t bytes)
{
    struct region *region = map_get(&regions[on_device], number);
    if (region == NULL) {
        region = memory_zeroed(1, sizeof(*region));
        map_put(&regions[on_device], number, region);
    }
    if (region->base == NULL || region->bytes < bytes) {
        size_t size = max_size(REGION_MIN_BYTES, 2 * bytes);
        void *base = reserve(size, on_device);
        if (base == NULL) {
            return NULL;
        }
        *region = (struct region){base, size};
    }
    return region->base;
}

void *player_buffer(const struct call *call, size_t place, size_t bytes)
{
    if (place >= call->place_count || call->places[place].region == 0) {
        return NULL;
    }
    uint64_t offset = call->places[place].offset;
    char *base = NULL;
    if (offset < REGION_MAX_BYTES && bytes < REGION_MAX_BYTES) {
        spin_acquire(&regions_guard);
        base = region_base(call->places[place].region, call->places[place].memory_kind != 0,
                           offset + bytes);
        spin_release(&regions_guard);
    }
    if (base == NULL) {
        gate_fail(FAILURE_BAD_TRACE, 2, "there is no room for a recorded buffer of %zu bytes",
                  bytes);
    }
    return base + offset;
}
