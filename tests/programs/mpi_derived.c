/* Derived datatypes, each held against a list of the ints that it should cover. Needs two ranks. */
#include <stddef.h>

#include "mpi_check.h"

#define WORLD MPI_COMM_WORLD
#define CELLS(...) (const int[]){__VA_ARGS__}, LENGTH(((const int[]){__VA_ARGS__}))

static void expect_bounds(MPI_Datatype type, MPI_Aint lb, MPI_Aint extent, MPI_Aint true_lb,
                          MPI_Aint true_extent)
{
    MPI_Aint seen[4];
    MPI_Type_get_extent(type, &seen[0], &seen[1]);
    MPI_Type_get_true_extent(type, &seen[2], &seen[3]);
    CHECK(seen[0] == lb && seen[1] == extent && seen[2] == true_lb && seen[3] == true_extent);
}

/* Rank 0 sends with the type and rank 1 takes plain ints, then the other way. The type is freed
 * while its last message is under way. An element covers `cells`, and the next is `step` ints on.
 */
static void check_type(MPI_Datatype type, int step, const int *cells, int cell_count)
{
    enum {
        ELEMENTS = 9001,
        MARGIN = 64
    };
    int total = ELEMENTS * cell_count, room = ELEMENTS * abs(step) + 2 * MARGIN, bytes;
    int *memory = allocate(room, sizeof(int)), *plain = allocate(total, sizeof(int));
    int origin = step < 0 ? room - MARGIN : MARGIN, *base = memory + origin;
    MPI_Type_commit(&type);
    MPI_Type_size(type, &bytes);
    CHECK(bytes == cell_count * (int)sizeof(int));
    for (int i = 0; i < room; i++) {
        memory[i] = rank == 0 ? i + 1 : 0;
    }
    MPI_Request request;
    if (rank == 0) {
        MPI_Send(base, ELEMENTS, type, 1, 0, WORLD);
        memset(memory, 0, room * sizeof(int));
        MPI_Irecv(base, ELEMENTS, type, 1, 0, WORLD, &request);
    } else {
        MPI_Recv(plain, total, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Isend(plain, total, MPI_INT, 0, 0, WORLD, &request);
    }
    MPI_Type_free(&type);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0; i < total; i++) {
        int cell = origin + i / cell_count * step + cells[i % cell_count];
        CHECK((rank == 0 ? memory[cell] : plain[i]) == cell + 1);
        memory[cell] = 0;
    }
    for (int i = 0; i < room; i++) {
        CHECK(memory[i] == 0);
    }
    free(memory);
    free(plain);
}

static void regular_types(void)
{
    MPI_Datatype type, inner;
    MPI_Type_contiguous(3, MPI_INT, &type);
    check_type(type, 3, CELLS(0, 1, 2));
    MPI_Type_vector(3, 2, 4, MPI_INT, &type);
    check_type(type, 10, CELLS(0, 1, 4, 5, 8, 9));
    MPI_Type_create_hvector(3, 1, -8, MPI_INT, &type);
    expect_bounds(type, -16, 20, -16, 20);
    check_type(type, 5, CELLS(0, -2, -4));
    MPI_Type_create_resized(MPI_2INT, 4, -12, &type);
    check_type(type, -3, CELLS(0, 1));
    MPI_Type_vector(2, 1, 2, MPI_INT, &inner);
    MPI_Type_vector(2, 2, 3, inner, &type);
    MPI_Type_free(&inner);
    MPI_Type_dup(type, &inner);
    MPI_Type_free(&type);
    check_type(inner, 15, CELLS(0, 2, 3, 5, 9, 11, 12, 14));
}

static void listed_types(void)
{
    MPI_Datatype type;
    int lengths[] = {2, 0, 1}, places[] = {5, 40, 1}, sizes[] = {3, 4}, parts[] = {2, 2},
        starts[] = {1, 2};
    MPI_Aint offsets[] = {12, 0, 4};
    MPI_Type_indexed(3, lengths, places, MPI_INT, &type);
    check_type(type, 6, CELLS(5, 6, 1));
    MPI_Type_create_hindexed(3, lengths, offsets, MPI_INT, &type);
    check_type(type, 4, CELLS(3, 4, 1));
    MPI_Type_create_indexed_block(2, 2, (int[]){3, 0}, MPI_INT, &type);
    check_type(type, 5, CELLS(3, 4, 0, 1));
    MPI_Type_create_hindexed_block(3, 1, offsets, MPI_INT, &type);
    check_type(type, 4, CELLS(3, 0, 1));
    MPI_Type_struct(3, (int[]){1, 1, 1}, (MPI_Aint[]){-4, 8, 24},
                    (MPI_Datatype[]){MPI_LB, MPI_2INT, MPI_UB}, &type);
    expect_bounds(type, -4, 28, 8, 8);
    check_type(type, 7, CELLS(2, 3));
    MPI_Type_create_subarray(2, sizes, parts, starts, MPI_ORDER_C, MPI_INT, &type);
    check_type(type, 12, CELLS(6, 7, 10, 11));
    MPI_Type_create_subarray(2, sizes, parts, starts, MPI_ORDER_FORTRAN, MPI_INT, &type);
    check_type(type, 12, CELLS(7, 8, 10, 11));
}

struct record {
    double weight;
    short parts[3];
    char grade;
};

static MPI_Datatype record_type(void)
{
    MPI_Datatype type;
    MPI_Aint offsets[] = {offsetof(struct record, weight), offsetof(struct record, parts),
                          offsetof(struct record, grade)};
    MPI_Type_create_struct(3, (int[]){1, 3, 1}, offsets,
                           (MPI_Datatype[]){MPI_DOUBLE, MPI_SHORT, MPI_CHAR}, &type);
    MPI_Type_commit(&type);
    expect_bounds(type, 0, sizeof(struct record), 0, 15);
    return type;
}

/* What is packed by hand can be received with the type, even if it ends inside an element. */
static void packing_and_counting(MPI_Datatype type)
{
    struct record out[] = {{1.5, {1, 2, 3}, 'a'}, {2.5, {4, 5, 6}, 'b'}}, in[2] = {{0}};
    char packed[64];
    int position = 0, bytes, elements;
    MPI_Count many;
    MPI_Status status;
    MPI_Pack_size(2, type, WORLD, &bytes);
    MPI_Pack(out, 2, type, packed, sizeof packed, &position, WORLD);
    CHECK(position == 30 && bytes == 30);
    MPI_Sendrecv(packed, 25, MPI_PACKED, rank, 0, in, 2, type, rank, 0, WORLD, &status);
    MPI_Get_elements(&status, type, &elements);
    CHECK(elements == 7 && count_of(&status, type) == MPI_UNDEFINED);
    CHECK(in[0].grade == 'a' && in[1].parts[0] == 4 && in[1].parts[1] == 0);
    position = 15;
    MPI_Unpack(packed, 30, &position, in, 1, type, WORLD);
    CHECK(position == 30 && in[0].weight == 2.5 && in[0].grade == 'b');
    MPI_Status_set_elements_x(&status, type, 5000000002);
    MPI_Get_elements_x(&status, MPI_BYTE, &many);
    CHECK(many == 15000000010);
    MPI_Status_set_elements(&status, type, 10);
    CHECK(count_of(&status, type) == 2);
}

static void decoding(MPI_Datatype inner)
{
    MPI_Datatype outer, found;
    int counts[3], combiner, integers[2], length;
    MPI_Aint stride;
    MPI_Count bytes;
    char name[MPI_MAX_OBJECT_NAME];
    MPI_Type_hvector(1 << 20, 1 << 10, 1 << 14, inner, &outer);
    MPI_Type_size(outer, &length);
    MPI_Type_size_x(outer, &bytes);
    CHECK(length == MPI_UNDEFINED && bytes == 15L << 30);
    MPI_Type_get_envelope(outer, &counts[0], &counts[1], &counts[2], &combiner);
    CHECK(combiner == MPI_COMBINER_HVECTOR && counts[0] == 2 && counts[1] == 1 && counts[2] == 1);
    MPI_Type_get_contents(outer, 2, 1, 1, integers, &stride, &found);
    CHECK(integers[0] == 1 << 20 && integers[1] == 1 << 10 && stride == 1 << 14);
    MPI_Type_free(&outer);
    MPI_Aint lb, ub, extent;
    MPI_Type_lb(found, &lb);
    MPI_Type_ub(found, &ub);
    MPI_Type_extent(found, &extent);
    CHECK(lb == 0 && ub == sizeof(struct record) && extent == ub);
    MPI_Type_set_name(found, "record  ");
    MPI_Type_get_name(found, name, &length);
    CHECK(length == 6 && strcmp(name, "record") == 0);
    MPI_Type_get_name(MPI_DOUBLE_INT, name, &length);
    CHECK(strcmp(name, "MPI_DOUBLE_INT") == 0);
    MPI_Type_free(&found);
}

/* One on the stack and one on the heap: their addresses differ from run to run. */
static void absolute_addresses(void)
{
    int near = rank, *far = allocate(20000, sizeof *far);
    MPI_Aint addresses[2];
    MPI_Datatype type;
    fill(far, 20000 * sizeof *far, rank);
    MPI_Get_address(&near, &addresses[0]);
    MPI_Get_address(far, &addresses[1]);
    MPI_Type_create_hindexed(2, (int[]){1, 20000}, addresses, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Sendrecv_replace(MPI_BOTTOM, 1, type, 1 - rank, 0, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
    CHECK(near == 1 - rank && is_filled(far, 20000 * sizeof *far, 1 - rank));
    MPI_Bcast(MPI_BOTTOM, 1, type, 1, WORLD);
    CHECK(near == 0 && is_filled(far, 20000 * sizeof *far, 0));
    MPI_Type_free(&type);
    free(far);
}

int main(void)
{
    start(MPI_THREAD_SINGLE);
    regular_types();
    listed_types();
    MPI_Datatype record = record_type();
    packing_and_counting(record);
    decoding(record);
    absolute_addresses();
    return finish();
}
