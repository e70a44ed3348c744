/* Usage: (OPERATION COUNT)... Runs each operation on that many ints, in place and not, and from the
 * first and the last rank where it has a root. */
#include "mpi_check.h"

#define WORLD MPI_COMM_WORLD

struct variant {
    int count, root, in_place;
};

/* Element `index` of what `from` has for `to`. */
static int value(int from, int to, int index)
{
    return (int)(((unsigned)index * 2654435761u + (unsigned)(from * 1009 + to) * 40503u) >> 12);
}

static void put(int *block, int count, int from, int to)
{
    for (int i = 0; i < count; i++) {
        block[i] = value(from, to, i);
    }
}

static void expect(const int *block, int count, int from, int to)
{
    for (int i = 0; i < count; i++) {
        CHECK(block[i] == value(from, to, i));
    }
}

/* No rank leaves before the root, which enters late, has had its message matched by each. */
static void barrier(struct variant run)
{
    MPI_Request request = MPI_REQUEST_NULL;
    int done = 0;
    if (rank != run.root) {
        MPI_Irecv(NULL, 0, MPI_INT, run.root, 0, WORLD, &request);
    }
    for (int peer = 0; rank == run.root && peer < size; peer++) {
        MPI_Ssend(NULL, 0, MPI_INT, peer == rank ? MPI_PROC_NULL : peer, 0, WORLD);
    }
    MPI_Barrier(WORLD);
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    CHECK(done);
}

static void bcast(struct variant run)
{
    int *data = allocate(run.count, sizeof *data);
    put(data, rank == run.root ? run.count : 0, run.root, 0);
    MPI_Bcast(data, run.count, MPI_INT, run.root, WORLD);
    expect(data, run.count, run.root, 0);
    CHECK(data[run.count] == 0);
    free(data);
}

/* Several at once, with a blocking collective among them. The root may use another datatype. */
static void ibcast(struct variant run)
{
    int *data[3];
    MPI_Request requests[4];
    for (int i = 0; i < 3; i++) {
        int root = (run.root + i) % size, pairs = rank == root && i == 0;
        data[i] = allocate(run.count, sizeof(int[2]));
        put(data[i], rank == root ? 2 * run.count : 0, root, i);
        MPI_Ibcast(data[i], pairs ? run.count : 2 * run.count, pairs ? MPI_2INT : MPI_INT, root,
                   WORLD, &requests[i]);
    }
    MPI_Ibarrier(WORLD, &requests[3]);
    bcast(run);
    for (int done = 0; !done;) {
        MPI_Test(&requests[2], &done, MPI_STATUS_IGNORE);
    }
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < 3; i++) {
        expect(data[i], 2 * run.count, (run.root + i) % size, i);
        free(data[i]);
    }
}

/* ---- Blocks. ---- */

struct blocks {
    int *memory, *base, *counts, *displacements;
};

/* Varying blocks differ in length, some being empty, and lie in reverse order below `base`. */
static struct blocks blocks_create(int count, int varying, int skew)
{
    struct blocks blocks = {allocate((size_t)size * (count + 1), sizeof(int)), NULL,
                            allocate(size, sizeof(int)), allocate(size, sizeof(int))};
    blocks.base = blocks.memory + (varying ? size * (count + 1) : 0);
    for (int peer = 0; peer < size; peer++) {
        blocks.counts[peer] = varying ? count * ((peer + skew + 2) % 3) / 2 : count;
        blocks.displacements[peer] = varying ? -(peer + 1) * (count + 1) : peer * count;
    }
    return blocks;
}

static int *block(struct blocks blocks, int peer)
{
    return blocks.base + blocks.displacements[peer];
}

static void blocks_free(struct blocks blocks)
{
    free(blocks.memory);
    free(blocks.counts);
    free(blocks.displacements);
}

static void gather_blocks(struct variant run, int varying, int to_all)
{
    struct blocks all = blocks_create(run.count, varying, 0);
    int receives = to_all || rank == run.root, in_place = run.in_place && receives;
    int count = all.counts[rank], *own = allocate(count, sizeof *own);
    put(in_place ? block(all, rank) : own, count, rank, 0);
    const void *send = in_place ? MPI_IN_PLACE : own;
    MPI_Datatype sendtype = in_place ? -1 : MPI_INT, recvtype = receives ? MPI_INT : -1;
    if (to_all && varying) {
        MPI_Allgatherv(send, count, sendtype, all.base, all.counts, all.displacements, recvtype,
                       WORLD);
    } else if (to_all) {
        MPI_Allgather(send, count, sendtype, all.base, count, recvtype, WORLD);
    } else if (varying) {
        MPI_Gatherv(send, count, sendtype, all.base, receives ? all.counts : NULL,
                    all.displacements, recvtype, run.root, WORLD);
    } else {
        MPI_Gather(send, count, sendtype, receives ? all.base : NULL, count, recvtype, run.root,
                   WORLD);
    }
    for (int peer = 0; receives && peer < size; peer++) {
        expect(block(all, peer), all.counts[peer], peer, 0);
    }
    free(own);
    blocks_free(all);
}

static void scatter_blocks(struct variant run, int varying)
{
    struct blocks all = blocks_create(run.count, varying, 0);
    int sends = rank == run.root, in_place = run.in_place && sends;
    int count = all.counts[rank], *own = allocate(count, sizeof *own);
    for (int peer = 0; sends && peer < size; peer++) {
        put(block(all, peer), all.counts[peer], rank, peer);
    }
    void *recv = in_place ? MPI_IN_PLACE : own;
    if (varying) {
        MPI_Scatterv(all.base, sends ? all.counts : NULL, all.displacements, MPI_INT, recv, count,
                     MPI_INT, run.root, WORLD);
    } else {
        MPI_Scatter(sends ? all.base : NULL, sends ? count : -1, MPI_INT, recv, count, MPI_INT,
                    run.root, WORLD);
    }
    expect(in_place ? block(all, rank) : own, count, run.root, rank);
    free(own);
    blocks_free(all);
}

static void exchange_blocks(struct variant run, int varying)
{
    struct blocks out = blocks_create(run.count, varying, rank);
    struct blocks in = blocks_create(run.count, varying, rank);
    for (int peer = 0; peer < size; peer++) {
        put(block(run.in_place ? in : out, peer), out.counts[peer], rank, peer);
    }
    const void *send = run.in_place ? MPI_IN_PLACE : out.base;
    if (varying) {
        MPI_Alltoallv(send, run.in_place ? NULL : out.counts, out.displacements, MPI_INT, in.base,
                      in.counts, in.displacements, MPI_INT, WORLD);
    } else {
        MPI_Alltoall(send, run.count, MPI_INT, in.base, run.count, MPI_INT, WORLD);
    }
    for (int peer = 0; peer < size; peer++) {
        expect(block(in, peer), in.counts[peer], peer, rank);
    }
    blocks_free(out);
    blocks_free(in);
}

static void gathers(struct variant run)
{
    for (int i = 0; i < 4; i++) {
        gather_blocks(run, i % 2, i / 2);
    }
}

static void scatters(struct variant run)
{
    scatter_blocks(run, 0);
    scatter_blocks(run, 1);
}

static void alltoalls(struct variant run)
{
    exchange_blocks(run, 0);
    exchange_blocks(run, 1);
}

/* ---- Reductions. Rank r gives r + 1 times a pattern. ---- */

struct sums {
    int *input, *result;
    const void *send;
};

static struct sums sums_create(int count, int in_place)
{
    struct sums sums = {allocate(count, sizeof(int)), allocate(count, sizeof(int)), MPI_IN_PLACE};
    for (int i = 0; i < count; i++) {
        (in_place ? sums.result : sums.input)[i] = (rank + 1) * (value(0, 0, i) % 1000);
    }
    sums.send = in_place ? MPI_IN_PLACE : sums.input;
    return sums;
}

static void sums_expect_and_free(struct sums sums, int first, int count, int ranks)
{
    for (int i = 0; i < count; i++) {
        CHECK(sums.result[i] == ranks * (ranks + 1) / 2 * (value(0, 0, first + i) % 1000));
    }
    free(sums.input);
    free(sums.result);
}

static void allreduce(struct variant run)
{
    struct sums sums = sums_create(run.count, run.in_place);
    MPI_Allreduce(sums.send, sums.result, run.count, MPI_INT, MPI_SUM, WORLD);
    sums_expect_and_free(sums, 0, run.count, size);
}

/* Elements of 32 bytes make a large message with fewer elements than ranks. */
static void wide_allreduce(struct variant run)
{
    long double _Complex *data = allocate(run.count, sizeof *data);
    for (int i = 0; i < run.count; i++) {
        data[i] = i + rank;
    }
    MPI_Allreduce(MPI_IN_PLACE, data, run.count, MPI_C_LONG_DOUBLE_COMPLEX, MPI_SUM, WORLD);
    for (int i = 0; i < run.count; i++) {
        CHECK(2 * data[i] == size * (2 * i + size - 1));
    }
    free(data);
}

static void reductions(struct variant run)
{
    struct sums sums = sums_create(run.count, run.in_place && rank == run.root);
    MPI_Reduce(sums.send, rank == run.root ? sums.result : NULL, run.count, MPI_INT, MPI_SUM,
               run.root, WORLD);
    sums_expect_and_free(sums, 0, rank == run.root ? run.count : 0, size);

    sums = sums_create(run.count, run.in_place);
    MPI_Scan(sums.send, sums.result, run.count, MPI_INT, MPI_SUM, WORLD);
    sums_expect_and_free(sums, 0, run.count, rank + 1);

    struct blocks parts = blocks_create(run.count, 1, 0);
    int first = 0, total = 0;
    for (int peer = 0; peer < size; peer++) {
        first += peer < rank ? parts.counts[peer] : 0;
        total += parts.counts[peer];
    }
    sums = sums_create(total, run.in_place);
    MPI_Reduce_scatter(sums.send, sums.result, parts.counts, MPI_INT, MPI_SUM, WORLD);
    sums_expect_and_free(sums, first, parts.counts[rank], size);
    blocks_free(parts);
}

static void run_variants(const char *name, int count)
{
    static const struct {
        const char *name;
        void (*run)(struct variant);
    } operations[] = {
        {"barrier", barrier},       {"bcast", bcast},
        {"ibcast", ibcast},         {"gathers", gathers},
        {"scatters", scatters},     {"alltoalls", alltoalls},
        {"allreduce", allreduce},   {"wide_allreduce", wide_allreduce},
        {"reductions", reductions},
    };
    int i = 0;
    for (; strcmp(name, operations[i].name) != 0; i++) {
        CHECK(i + 1 < LENGTH(operations));
    }
    operations[i].run((struct variant){count, 0, size % 2});
    operations[i].run((struct variant){count, size - 1, 1 - size % 2});
}

int main(int argc, char **argv)
{
    start(MPI_THREAD_SINGLE);
    for (int i = 1; i + 1 < argc; i += 2) {
        run_variants(argv[i], atoi(argv[i + 1]));
    }
    return finish();
}
