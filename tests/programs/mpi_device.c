/* Usage: INTS... Messages, collectives and datatypes on that many ints of device memory. With
 * "touch", host code reads the memory instead, and crashes. */
#include "mpi_check.h"

#define WORLD MPI_COMM_WORLD

static int *on_device(const char *kind, int count)
{
    MPI_Info info;
    int *memory;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_memory_alloc_kinds", kind);
    MPI_Alloc_mem(count * (MPI_Aint)sizeof(int), info, &memory);
    MPI_Info_free(&info);
    return memory;
}

/* Element i of `device` must be first + i * step. */
static void expect(const int *device, int count, int first, int step)
{
    int *host;
    MPI_Alloc_mem(count * (MPI_Aint)sizeof(int), MPI_INFO_NULL, &host);
    MPIX_Memcpy(host, device, count * (MPI_Aint)sizeof(int));
    for (int i = 0; i < count; i++) {
        CHECK(host[i] == first + i * step);
    }
    MPI_Free_mem(host);
}

static void add(void *left, void *right, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < *count; i++) {
        ((int *)right)[i] += ((int *)left)[i];
    }
}

static void collectives(const int *out, int *in, int count)
{
    MPI_Op op;
    MPI_Op_create(add, 1, &op);
    MPI_Allreduce(out, in, count, MPI_INT, MPI_SUM, WORLD);
    expect(in, count, size * (size - 1) / 2, size);
    MPI_Scan(out, in, count, MPI_INT, op, WORLD);
    expect(in, count, rank * (rank + 1) / 2, rank + 1);
    MPI_Bcast(in, count, MPI_INT, 0, WORLD);
    expect(in, count, 0, 1);
    MPI_Allgather(out, count, MPI_INT, in, count, MPI_INT, WORLD);
    expect(in + (size_t)rank * count, count, rank, 1);
    MPI_Alltoall(MPI_IN_PLACE, 0, MPI_INT, in, count, MPI_INT, WORLD);
    expect(in, count, rank, 1);
    MPI_Op_free(&op);
}

static void messages(const int *out, int *in, int count)
{
    int next = (rank + 1) % size, previous = (rank + size - 1) % size, position = 0;
    MPI_Datatype alternate;
    MPI_Type_vector(count, 1, 2, MPI_INT, &alternate);
    MPI_Type_commit(&alternate);
    MPI_Sendrecv(out, count, MPI_INT, next, 0, in, count, MPI_INT, previous, 0, WORLD,
                 MPI_STATUS_IGNORE);
    expect(in, count, previous, 1);
    MPI_Sendrecv(out, 1, alternate, next, 0, in, count, MPI_INT, previous, 0, WORLD,
                 MPI_STATUS_IGNORE);
    expect(in, count, previous, 2);
    MPI_Sendrecv_replace(in, count, MPI_INT, previous, 0, next, 0, WORLD, MPI_STATUS_IGNORE);
    expect(in, count, rank, 2);
    MPI_Pack(out + 1, 1, alternate, in, count * (int)sizeof(int), &position, WORLD);
    expect(in, count, rank + 1, 2);
    MPI_Type_free(&alternate);
}

static void run(int count)
{
    int *host = allocate(count, 2 * sizeof(int));
    int *out = on_device("device", 2 * count), *in = on_device("cuda:device", size * count);
    for (int i = 0; i < 2 * count; i++) {
        host[i] = rank + i;
    }
    MPIX_Memcpy(out, host, count * (MPI_Aint)sizeof(int[2]));
    messages(out, in, count);
    collectives(out, in, count);
    MPI_Free_mem(out);
    MPI_Free_mem(in);
    free(host);
}

int main(int argc, char **argv)
{
    start(MPI_THREAD_SINGLE);
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "touch") == 0) {
            return *on_device("cuda", 1);
        }
        run(atoi(argv[i]));
    }
    return finish();
}
