#include "engine/mpi/side.h"

#include "engine/base/memory.h"
#include "engine/mpi/collective.h"

/* A displacement that is an address says nothing that a replay needs, and is recorded as 0. */
static void record_wide_displacements(struct mpi_call *call, const MPI_Aint *displacements,
                                      int length)
{
    int recorded = mpi_record_length(call, displacements, length);
    for (int i = 0; displacements != NULL && i < length; i++) {
        bool address = mpi_is_address(displacements[i]);
        call->bottom = address ? (const void *)displacements[i] : call->bottom;
        if (i < recorded) {
            mpi_record(call, address ? 0 : displacements[i]);
        }
    }
}

void mpi_record_side(struct mpi_call *call, struct mpi_side *side, int block_count, bool used,
                     bool may_be_in_place)
{
    side->used = used && !(may_be_in_place && side->data.base == MPI_IN_PLACE);
    side->block_count = side->used ? block_count : 0;
    mpi_record_buffer(call, used ? side->data.base : NULL);
    if (side->varies) {
        mpi_record_array(call, side->counts, side->block_count);
    } else {
        mpi_record(call, side->used ? side->data.count : 0);
    }
    if (side->wide) {
        record_wide_displacements(call, side->displacements, side->block_count);
    } else if (side->varies) {
        mpi_record_array(call, side->displacements, side->block_count);
    }
    if (side->mixed) {
        mpi_record_datatypes(call, side->datatypes, side->block_count);
    } else {
        mpi_record_datatype(call, side->used ? side->data.datatype : MPI_DATATYPE_NULL);
    }
}

/* An empty block needs no datatype. */
static bool check_mixed(struct mpi_call *call, const struct mpi_side *side,
                        struct coll_blocks *blocks)
{
    const struct mpi_data_names *names = side->data.names;
    struct coll_buffer *list = memory_zeroed((size_t)side->block_count, sizeof *list);
    call->scratch[names == &mpi_recv_names] = list;
    *blocks = (struct coll_blocks){(void *)side->data.base, &coll_byte, .list = list};
    for (int i = 0; i < side->block_count; i++) {
        struct mpi_data block = {side->data.base, side->counts[i],
                                 side->counts[i] > 0 ? side->datatypes[i] : MPI_BYTE, names};
        if (!mpi_check_data(call, block, &list[i])) {
            return false;
        }
        MPI_Aint displacement = side->wide ? ((const MPI_Aint *)side->displacements)[i]
                                           : ((const int *)side->displacements)[i];
        list[i].base = (void *)((uintptr_t)list[i].base + (uintptr_t)displacement);
    }
    return true;
}

static bool check_varying(struct mpi_call *call, const struct mpi_side *side,
                          struct coll_blocks *blocks)
{
    const struct mpi_data_names *names = side->data.names;
    size_t total;
    if (!mpi_check_counts(call, names->count, side->counts, side->block_count, &total)) {
        return false;
    }
    if (side->mixed) {
        return check_mixed(call, side, blocks);
    }
    const struct mpi_datatype *type =
        mpi_check_datatype(call, names->datatype, side->data.datatype);
    if (type == NULL) {
        return false;
    }
    *blocks = (struct coll_blocks){(void *)side->data.base, &type->shape, .counts = side->counts,
                                   .displacements = side->displacements};
    return mpi_check_typed_buffer(call, names->buffer, side->data.base, total, blocks->type);
}

bool mpi_check_block(struct mpi_call *call, const struct mpi_side *side, struct coll_buffer *buffer)
{
    *buffer = (struct coll_buffer){0};
    return !side->used || mpi_check_data(call, side->data, buffer);
}

bool mpi_check_blocks(struct mpi_call *call, const struct mpi_side *side,
                      struct coll_blocks *blocks)
{
    if (side->block_count == 0) {
        *blocks = (struct coll_blocks){0};
        return true;
    }
    if (side->varies) {
        return check_varying(call, side, blocks);
    }
    struct coll_buffer block;
    bool valid = mpi_check_block(call, side, &block);
    *blocks = (struct coll_blocks){.base = block.base, .type = block.type, .count = block.count};
    return valid;
}
