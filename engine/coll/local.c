/* Copying and combining buffers on one rank, in host or device memory. */
#include <stdlib.h>

#include "engine/base/memory.h"
#include "engine/coll/coll.h"
#include "engine/device/device.h"

static void convert(struct coll_buffer from, struct coll_buffer to, size_t bytes)
{
    const struct pml_layout *source = from.type->layout, *target = to.type->layout;
    if (source == NULL && target == NULL) {
        device_copy(to.base, from.base, bytes);
    } else if (source == NULL) {
        target->unpack(target, to.base, 0, from.base, bytes);
    } else if (target == NULL) {
        source->pack(source, from.base, 0, to.base, bytes);
    } else {
        char packed[1024];
        for (size_t offset = 0; offset < bytes; offset += sizeof packed) {
            size_t piece_bytes = min_size(sizeof packed, bytes - offset);
            source->pack(source, from.base, offset, packed, piece_bytes);
            target->unpack(target, to.base, offset, packed, piece_bytes);
        }
    }
}

size_t coll_copy(struct coll_buffer from, struct coll_buffer to)
{
    size_t bytes = min_size(buffer_bytes(from), buffer_bytes(to));
    if (bytes > 0 && (from.base != to.base || from.type != to.type)) {
        convert(from, to, bytes);
    }
    return bytes;
}

/* The buffer's address in the mapping that host code can use. */
static void *reachable(struct coll_buffer buffer)
{
    ptrdiff_t first = buffer.type->true_lb;
    return (char *)device_mapping((char *)buffer.base + first) - first;
}

void coll_combine(const struct coll_op *op, struct coll_buffer left, struct coll_buffer right)
{
    if (buffer_bytes(right) > 0) {
        op->combine(op, reachable(left), reachable(right), right.count);
    }
}

struct coll_span coll_span_of(const struct coll_type *type, size_t count)
{
    if (count == 0) {
        return (struct coll_span){0, 0};
    }
    ptrdiff_t last = (ptrdiff_t)((count - 1) * (size_t)type->extent_bytes);
    return (struct coll_span){type->span.first + (last < 0 ? last : 0),
                              type->span.end + (last > 0 ? last : 0)};
}

struct coll_buffer coll_buffer_create(size_t count, const struct coll_type *type, void **memory)
{
    struct coll_span span = coll_span_of(type, count);
    ptrdiff_t first = span.first & -(ptrdiff_t) _Alignof(max_align_t);
    *memory = memory_alloc((size_t)(span.end - first));
    return (struct coll_buffer){(char *)*memory - first, count, type};
}
