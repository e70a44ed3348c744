/* Type maps: working out a derived type's size and bounds, and walking its data. */
#include <stdlib.h>

#include "engine/base/memory.h"
#include "engine/device/device.h"
#include "engine/mpi/datatype.h"

/* Holds any product of two sizes, so that overflow is checked once, at the end. */
__extension__ typedef __int128 wide;

#define LARGEST ((wide)1 << 60)

enum {
    DEEPEST = 1000 /* Walks recurse. */
};

static size_t block_bytes(const struct mpi_block *block)
{
    return block->length * block->type->shape.packed_bytes;
}

/* ---- Bounds. ---- */

/* The least of the values seen, where a marked one overrules all that are not. An upper bound is
 * kept negated. */
struct bound {
    bool seen, marked;
    wide value;
};

struct bounds {
    struct bound lb, ub, true_lb, true_ub;
};

static void lower(struct bound *bound, wide value, bool marked)
{
    if (!bound->seen || marked > bound->marked ||
        (marked == bound->marked && value < bound->value)) {
        *bound = (struct bound){true, marked, value};
    }
}

static void add_bounds(struct bounds *bounds, const struct mpi_block *block, wide last_repeat)
{
    const struct mpi_datatype *type = block->type;
    wide last = ((wide)block->length - 1) * type->shape.extent_bytes;
    wide low = block->displacement + (last < 0 ? last : 0) + (last_repeat < 0 ? last_repeat : 0);
    wide high = block->displacement + (last > 0 ? last : 0) + (last_repeat > 0 ? last_repeat : 0);
    if (type->shape.packed_bytes > 0 || type->marks_lb || type->marks_ub) {
        lower(&bounds->lb, low + type->lb, type->marks_lb);
        lower(&bounds->ub, -(high + type->lb + type->shape.extent_bytes), type->marks_ub);
    }
    if (type->shape.packed_bytes > 0) {
        lower(&bounds->true_lb, low + type->shape.true_lb, false);
        lower(&bounds->true_ub, -(high + type->true_ub), false);
    }
}

static bool fits(wide value)
{
    return value > -LARGEST && value < LARGEST;
}

static bool find_bounds(struct mpi_datatype *type, bool padded)
{
    struct bounds bounds = {0};
    for (size_t i = 0; type->repeats > 0 && i < type->block_count; i++) {
        if (type->blocks[i].length > 0) {
            add_bounds(&bounds, &type->blocks[i], ((wide)type->repeats - 1) * type->stride);
        }
    }
    wide extent = -bounds.ub.value - bounds.lb.value, alignment = (wide)type->alignment;
    if (padded && !bounds.ub.marked && extent > 0) {
        extent = (extent + alignment - 1) / alignment * alignment;
    }
    type->lb = (ptrdiff_t)bounds.lb.value;
    type->shape.extent_bytes = (ptrdiff_t)extent;
    type->shape.true_lb = (ptrdiff_t)bounds.true_lb.value;
    type->true_ub = (ptrdiff_t)-bounds.true_ub.value;
    type->marks_lb = bounds.lb.marked;
    type->marks_ub = bounds.ub.marked;
    return fits(bounds.lb.value) && fits(extent) && fits(bounds.true_lb.value) &&
           fits(bounds.true_ub.value);
}

/* ---- Building. ---- */

/* Drops the blocks that hold no data, and holds the types of the rest. */
static void keep_data_blocks(struct mpi_datatype *type, struct mpi_block *blocks)
{
    size_t kept = 0, bytes = 0;
    for (size_t i = 0; type->repeats > 0 && i < type->block_count; i++) {
        if (block_bytes(&blocks[i]) > 0) {
            blocks[i].packed_before = bytes;
            bytes += block_bytes(&blocks[i]);
            mpi_typemap_hold(blocks[i].type);
            blocks[kept++] = blocks[i];
        }
    }
    type->block_count = kept;
}

static bool add_up(struct mpi_datatype *type)
{
    wide bytes = 0;
    for (size_t i = 0; i < type->block_count && fits(bytes); i++) {
        const struct mpi_block *block = &type->blocks[i];
        type->depth = max_size(type->depth, block->type->depth + 1);
        if (block->length > 0 && block->type->shape.packed_bytes > 0) {
            size_t grain_bytes = block->type->shape.grain_bytes;
            type->shape.grain_bytes =
                bytes > 0 ? min_size(type->shape.grain_bytes, grain_bytes) : grain_bytes;
            type->alignment = max_size(type->alignment, block->type->alignment);
            type->basic_count += type->repeats * block->length * block->type->basic_count;
            bytes += (wide)type->repeats * block->length * block->type->shape.packed_bytes;
        }
    }
    type->shape.packed_bytes = (size_t)bytes;
    return fits(bytes) && type->depth <= DEEPEST;
}

static bool is_contiguous(const struct mpi_datatype *type)
{
    size_t bytes = type->shape.packed_bytes;
    for (size_t i = 0; i < type->block_count; i++) {
        const struct mpi_block *block = &type->blocks[i];
        if (block->type->shape.layout != NULL ||
            block->displacement != (ptrdiff_t)block->packed_before) {
            return false;
        }
    }
    return bytes == 0 ||
           (type->shape.extent_bytes == (ptrdiff_t)bytes &&
            (type->repeats == 1 || type->stride == (ptrdiff_t)(bytes / type->repeats)));
}

static void settle_shape(struct mpi_datatype *type)
{
    ptrdiff_t lb = type->lb, ub = lb + type->shape.extent_bytes, true_lb = type->shape.true_lb;
    type->shape.span =
        (struct coll_span){lb < true_lb ? lb : true_lb, ub > type->true_ub ? ub : type->true_ub};
    type->shape.layout = is_contiguous(type) ? NULL : &type->layout;
}

struct mpi_datatype *mpi_typemap_create(struct mpi_block *blocks, size_t block_count,
                                        size_t repeats, ptrdiff_t stride, bool padded)
{
    struct mpi_datatype *type = memory_alloc(sizeof *type);
    *type = (struct mpi_datatype){.layout = {mpi_typemap_pack, mpi_typemap_unpack},
                                  .shape = {.grain_bytes = 1},
                                  .alignment = 1,
                                  .repeats = repeats,
                                  .block_count = block_count,
                                  .stride = stride,
                                  .blocks = blocks,
                                  .users = 1};
    if (!add_up(type) || !find_bounds(type, padded)) {
        free(blocks);
        free(type);
        return NULL;
    }
    keep_data_blocks(type, blocks);
    settle_shape(type);
    return type;
}

bool mpi_typemap_resize(struct mpi_datatype *type, ptrdiff_t lb, ptrdiff_t extent)
{
    if (!fits(lb) || !fits(extent)) {
        return false;
    }
    type->lb = lb;
    type->shape.extent_bytes = extent;
    type->marks_lb = type->marks_ub = true;
    settle_shape(type);
    return true;
}

const struct mpi_datatype *mpi_typemap_hold(const struct mpi_datatype *type)
{
    if (type->predefined == 0) {
        ((struct mpi_datatype *)type)->users++;
    }
    return type;
}

void mpi_typemap_release(const struct mpi_datatype *type)
{
    if (type->predefined != 0 || --((struct mpi_datatype *)type)->users > 0) {
        return;
    }
    for (size_t i = 0; i < type->block_count; i++) {
        mpi_typemap_release(type->blocks[i].type);
    }
    for (int i = 0; i < type->recipe.type_count; i++) {
        mpi_typemap_release(type->recipe.types[i]);
    }
    free((void *)type->blocks);
    free(type->recipe.integers);
    free(type->recipe.addresses);
    free(type->recipe.types);
    free((void *)type);
}

/* ---- Counting. ---- */

/* The block that holds packed byte `offset` of one repeat. */
static const struct mpi_block *block_at(const struct mpi_datatype *type, size_t offset)
{
    size_t low = 0, high = type->block_count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(type->blocks[middle].packed_before <= offset ? &low : &high) = middle;
    }
    return &type->blocks[low];
}

MPI_Count mpi_typemap_elements(const struct mpi_datatype *type, size_t bytes)
{
    size_t elements = 0;
    while (bytes > 0 && type->block_count > 0) {
        size_t repeat_bytes = type->shape.packed_bytes / type->repeats;
        elements += bytes / repeat_bytes * (type->basic_count / type->repeats);
        const struct mpi_block *last = block_at(type, bytes % repeat_bytes);
        for (const struct mpi_block *block = type->blocks; block < last; block++) {
            elements += block->length * block->type->basic_count;
        }
        bytes = bytes % repeat_bytes - last->packed_before;
        type = last->type;
    }
    size_t basic_bytes = type->shape.packed_bytes;
    if (bytes > 0 && (basic_bytes == 0 || bytes % basic_bytes != 0)) {
        return MPI_UNDEFINED;
    }
    return (MPI_Count)(elements + (bytes > 0 ? bytes / basic_bytes : 0));
}

size_t mpi_typemap_bytes(const struct mpi_datatype *type, size_t elements)
{
    size_t bytes = 0;
    while (type->block_count > 0) {
        size_t repeat_elements = type->basic_count / type->repeats;
        bytes += elements / repeat_elements * (type->shape.packed_bytes / type->repeats);
        elements %= repeat_elements;
        const struct mpi_block *block = type->blocks;
        for (; elements >= block->length * block->type->basic_count; block++) {
            elements -= block->length * block->type->basic_count;
        }
        bytes += block->packed_before;
        type = block->type;
    }
    return bytes + elements * type->shape.packed_bytes;
}

/* ---- Packing. Addresses are integers, since MPI_BOTTOM is the null pointer. ---- */

struct walk {
    char *packed;
    bool packing;
};

static void move_run(struct walk *walk, uintptr_t address, size_t bytes)
{
    void *loose = (void *)address;
    device_copy(walk->packing ? walk->packed : loose, walk->packing ? loose : walk->packed, bytes);
    walk->packed += bytes;
}

/* Moves `bytes` of the elements at `base`, starting at their packed byte `offset`. */
static void move(struct walk *walk, const struct mpi_datatype *type, uintptr_t base, size_t offset,
                 size_t bytes)
{
    if (type->shape.layout == NULL) {
        move_run(walk, base + offset, bytes);
        return;
    }
    size_t repeat_bytes = type->shape.packed_bytes / type->repeats;
    size_t repeat = offset % type->shape.packed_bytes / repeat_bytes;
    const struct mpi_block *block = block_at(type, offset % repeat_bytes);
    size_t skipped = offset % repeat_bytes - block->packed_before;
    base += offset / type->shape.packed_bytes * (size_t)type->shape.extent_bytes;
    for (size_t part; bytes > 0; bytes -= part, skipped = 0) {
        part = min_size(block_bytes(block) - skipped, bytes);
        move(walk, block->type, base + repeat * (size_t)type->stride + (size_t)block->displacement,
             skipped, part);
        if (++block == type->blocks + type->block_count) {
            block = type->blocks;
            repeat = repeat + 1 < type->repeats ? repeat + 1 : 0;
            base += repeat == 0 ? (size_t)type->shape.extent_bytes : 0;
        }
    }
}

void mpi_typemap_pack(const struct pml_layout *layout, const void *base, size_t offset,
                      void *packed, size_t bytes)
{
    move(&(struct walk){packed, true}, container_of(layout, struct mpi_datatype, layout),
         (uintptr_t)base, offset, bytes);
}

void mpi_typemap_unpack(const struct pml_layout *layout, void *base, size_t offset,
                        const void *packed, size_t bytes)
{
    move(&(struct walk){(char *)packed, false}, container_of(layout, struct mpi_datatype, layout),
         (uintptr_t)base, offset, bytes);
}
