/* An emulated accelerator's memory. The program is given addresses that fault when host code reads
 * or writes them; the bytes are in a second mapping, which only the engine uses. Any thread may
 * call these. */
#ifndef HANGAR_DEVICE_DEVICE_H
#define HANGAR_DEVICE_DEVICE_H

#include <stdbool.h>
#include <stddef.h>

/* NULL when there is no room. Untouched pages cost nothing. */
void *device_alloc(size_t bytes);

/* False, and nothing is freed, unless device_alloc() returned `base`. */
bool device_free(void *base);

/* Where the engine reaches the byte at `address`: the same place, for host memory. */
void *device_mapping(const void *address);

static inline bool device_owns(const void *address)
{
    return device_mapping(address) != address;
}

/* A synchronous copy. Either side may be host or device memory, and they may overlap. */
void device_copy(void *to, const void *from, size_t bytes);

#endif
