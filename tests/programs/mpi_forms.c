/* The collectives, blocking and not, within a group and between two. Needs 2 to 8 ranks. With an
 * argument, each waits for its opposite in the other group. */
#include "mpi_check.h"

enum {
    MOST = 8
};

static MPI_Comm comm;
static MPI_Request request = MPI_REQUEST_NULL;
static int nonblocking, inter, own, peers;
static int peer_ranks[MOST]; /* In MPI_COMM_WORLD. */
static int out[MOST], in[MOST], ones[MOST], backwards[MOST];

#define RUN(blocking, other, ...) \
    (memset(in, -1, sizeof in), \
     nonblocking ? MPI_##other(__VA_ARGS__, comm, &request) : MPI_##blocking(__VA_ARGS__, comm), \
     MPI_Wait(&request, MPI_STATUS_IGNORE))

/* What a rank of MPI_COMM_WORLD has in its block `index`. */
static int value(int world_rank, int index)
{
    return 100 * world_rank + index;
}

static void expect_from_each(int index, int reversed)
{
    for (int peer = 0; peer < peers; peer++) {
        CHECK(in[reversed ? backwards[peer] : peer] == value(peer_ranks[peer], index));
    }
}

static int sum_of(int index, int ranks)
{
    int sum = 0;
    for (int peer = 0; peer < ranks; peer++) {
        sum += value(peer_ranks[peer], index);
    }
    return sum;
}

static void among_all(void)
{
    int offsets[MOST];
    MPI_Datatype types[MOST];
    for (int peer = 0; peer < peers; peer++) {
        offsets[peer] = backwards[peer] * (int)sizeof(int);
        types[peer] = MPI_INT;
    }
    RUN(Allgather, Iallgather, out, 1, MPI_INT, in, 1, MPI_INT);
    expect_from_each(0, 0);
    RUN(Allgatherv, Iallgatherv, out, 1, MPI_INT, in, ones, backwards, MPI_INT);
    expect_from_each(0, 1);
    RUN(Alltoall, Ialltoall, out, 1, MPI_INT, in, 1, MPI_INT);
    expect_from_each(own, 0);
    RUN(Alltoallv, Ialltoallv, out, ones, (int[MOST]){0}, MPI_INT, in, ones, backwards, MPI_INT);
    expect_from_each(0, 1);
    RUN(Alltoallw, Ialltoallw, out + 1, ones, (int[MOST]){0}, types, in, ones, offsets, types);
    expect_from_each(1, 1);
    RUN(Allreduce, Iallreduce, out, in, 2, MPI_INT, MPI_SUM);
    CHECK(in[1] == sum_of(1, peers));
}

/* The root is the last rank of MPI_COMM_WORLD, and so of its group. */
static void rooted(void)
{
    int leaf = peer_ranks[peers - 1] == size - 1, is_root = rank == size - 1;
    int root = leaf ? peers - 1 : is_root ? MPI_ROOT : MPI_PROC_NULL;
    RUN(Bcast, Ibcast, is_root ? out : in, 2, MPI_INT, root);
    CHECK(in[1] == (leaf && !is_root ? value(size - 1, 1) : -1));
    RUN(Scatter, Iscatter, out, 1, MPI_INT, in, 1, MPI_INT, root);
    CHECK(in[0] == (leaf ? value(size - 1, own) : -1));
    RUN(Scatterv, Iscatterv, out + 1, ones, (int[MOST]){0}, MPI_INT, in, 1, MPI_INT, root);
    CHECK(in[0] == (leaf ? value(size - 1, 1) : -1));
    RUN(Reduce, Ireduce, out, in, 2, MPI_INT, MPI_SUM, root);
    CHECK(in[1] == (is_root ? sum_of(1, peers) : -1));
    RUN(Gather, Igather, out, 1, MPI_INT, in, 1, MPI_INT, root);
    if (is_root) {
        expect_from_each(0, 0);
    }
    RUN(Gatherv, Igatherv, out, 1, MPI_INT, in, ones, backwards, MPI_INT, root);
    if (is_root) {
        expect_from_each(0, 1);
    }
}

static void parts_and_scans(void)
{
    RUN(Reduce_scatter, Ireduce_scatter, out, in, (int[MOST]){3}, MPI_INT, MPI_SUM);
    CHECK(in[2] == (own == 0 ? sum_of(2, peers) : -1));
    if (!inter) {
        RUN(Reduce_scatter_block, Ireduce_scatter_block, out, in, 1, MPI_INT, MPI_SUM);
        CHECK(in[0] == sum_of(own, peers));
        RUN(Scan, Iscan, out, in, 2, MPI_INT, MPI_SUM);
        CHECK(in[1] == sum_of(1, own + 1));
        RUN(Exscan, Iexscan, out, in, 2, MPI_INT, MPI_SUM);
        CHECK(in[1] == (own > 0 ? sum_of(1, own) : -1));
    }
}

static void run_on(MPI_Comm chosen)
{
    MPI_Group world, group;
    int ranks[MOST];
    comm = chosen;
    MPI_Comm_test_inter(comm, &inter);
    MPI_Comm_rank(comm, &own);
    (inter ? MPI_Comm_remote_size : MPI_Comm_size)(comm, &peers);
    (inter ? MPI_Comm_remote_group : MPI_Comm_group)(comm, &group);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    for (int i = 0; i < MOST; i++) {
        ranks[i] = i;
        ones[i] = 1;
        backwards[i] = peers - 1 - i;
        out[i] = value(rank, i);
    }
    MPI_Group_translate_ranks(group, peers, ranks, world, peer_ranks);
    for (nonblocking = 0; nonblocking < 2; nonblocking++) {
        among_all();
        rooted();
        parts_and_scans();
        MPI_Barrier(comm);
    }
}

/* ---- An operation that does not commute, on a type with gaps. ---- */

struct run {
    int first, gap, last;
};

/* Joins runs of ranks, and spoils the result unless they are adjacent and in order. */
static void join(void *left, void *right, int *count, MPI_Datatype *type)
{
    struct run *a = left, *b = right;
    (void)type;
    for (int i = 0; i < *count; i++) {
        b[i].first = a[i].last + 1 == b[i].first ? a[i].first : -9;
    }
}

static void in_rank_order(int count)
{
    MPI_Op op;
    MPI_Datatype type;
    int commutes;
    struct run *mine = allocate(count, sizeof *mine), *all = allocate(count, sizeof *all),
               *last = &all[count - 1];
    MPI_Op_create(join, 0, &op);
    MPI_Op_commutative(op, &commutes);
    MPI_Type_vector(2, 1, 2, MPI_INT, &type);
    MPI_Type_commit(&type);
    for (int i = 0; i < count; i++) {
        mine[i] = (struct run){rank, 77, rank};
    }
    MPI_Reduce(mine, all, count, type, op, size - 1, MPI_COMM_WORLD);
    CHECK(!commutes && (rank < size - 1 || (last->first == 0 && last->last == size - 1)));
    MPI_Exscan(mine, all, count, type, op, MPI_COMM_WORLD);
    CHECK(rank == 0 || (last->first == 0 && last->last == rank - 1));
    MPI_Reduce_local(all, mine + count - 1, rank > 0, type, op);
    CHECK(mine[count - 1].first == 0);
    mine[count - 1].first = rank;
    MPI_Iallreduce(mine, all, count, type, op, MPI_COMM_WORLD, &request);
    MPI_Op_free(&op);
    MPI_Type_free(&type);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(last->first == 0 && last->last == size - 1 && last->gap == 0);
    free(mine);
    free(all);
}

/* ---- Two groups: the even ranks and the odd. ---- */

static void messages_between(MPI_Comm between)
{
    MPI_Status status;
    int got;
    if (own == 0) {
        MPI_Sendrecv(&rank, 1, MPI_INT, 0, 0, &got, 1, MPI_INT, MPI_ANY_SOURCE, 0, between,
                     &status);
        CHECK(got == 1 - rank && status.MPI_SOURCE == 0);
    }
}

static void derived_from(MPI_Comm between)
{
    MPI_Comm derived;
    int result;
    MPI_Intercomm_merge(between, rank % 2 == 0, &derived);
    MPI_Comm_rank(derived, &result);
    CHECK(result == rank / 2 + (rank % 2 == 0 ? size / 2 : 0));
    MPI_Comm_split(between, own, 0, &derived);
    CHECK((derived == MPI_COMM_NULL) == (own >= peers));
    MPI_Comm_idup(between, &derived, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_compare(between, derived, &result);
    CHECK(result == MPI_CONGRUENT);
    messages_between(derived);
}

/* Several searches for a context at once, among ranks that have different ones in use. */
static void many_duplicates(void)
{
    MPI_Comm copies[40], own_copies[4000];
    MPI_Request requests[LENGTH(copies)];
    for (int i = 0; rank == 1 && i < LENGTH(own_copies); i++) {
        MPI_Comm_dup(MPI_COMM_SELF, &own_copies[i]);
    }
    for (int i = 0; i < LENGTH(copies); i++) {
        MPI_Comm_idup(MPI_COMM_WORLD, &copies[i], &requests[i]);
    }
    MPI_Waitall(LENGTH(copies), requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < LENGTH(copies); i++) {
        int total;
        MPI_Allreduce(&i, &total, 1, MPI_INT, MPI_SUM, copies[i]);
        CHECK(total == i * size);
    }
}

int main(int argc, char **argv)
{
    MPI_Comm half, between;
    (void)argv;
    start(MPI_THREAD_SINGLE);
    run_on(MPI_COMM_WORLD);
    in_rank_order(2);
    in_rank_order(1500);
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - rank % 2, 9, &between);
    if (argc > 1) {
        MPI_Recv(in, 1, MPI_INT, rank / 2, 0, between, MPI_STATUS_IGNORE);
    }
    run_on(between);
    derived_from(between);
    many_duplicates();
    return finish();
}
