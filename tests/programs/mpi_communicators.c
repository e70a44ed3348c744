/* Communicators and groups. Needs three ranks or more. */
#include "mpi_check.h"

/* Checks that the members are the world ranks first, first + step, and so on. */
static void expect_members(MPI_Comm comm, int first, int step, int count)
{
    int own_rank, own_size, *members = allocate(count, sizeof *members);
    MPI_Comm_rank(comm, &own_rank);
    MPI_Comm_size(comm, &own_size);
    CHECK(own_size == count && first + own_rank * step == rank);
    MPI_Allgather(&rank, 1, MPI_INT, members, 1, MPI_INT, comm);
    for (int i = 0; i < count; i++) {
        CHECK(members[i] == first + i * step);
    }
    int previous = (own_rank + count - 1) % count, value;
    MPI_Status status;
    MPI_Sendrecv(&rank, 1, MPI_INT, (own_rank + 1) % count, 0, &value, 1, MPI_INT, MPI_ANY_SOURCE,
                 0, comm, &status);
    CHECK(status.MPI_SOURCE == previous && value == members[previous]);
    free(members);
}

static void duplicates_keep_messages_apart(void)
{
    MPI_Comm comms[12] = {MPI_COMM_WORLD};
    for (int i = 1; i < LENGTH(comms); i++) {
        MPI_Comm_dup(comms[i / 2], &comms[i]);
    }
    for (int i = 0; rank == 0 && i < LENGTH(comms); i++) {
        MPI_Send(&i, 1, MPI_INT, 1, 0, comms[i]);
    }
    for (int i = LENGTH(comms) - 1, value; rank == 1 && i >= 0; i--) {
        MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comms[i], MPI_STATUS_IGNORE);
        CHECK(value == i);
    }
    for (int i = 1; i < LENGTH(comms); i++) {
        MPI_Comm_free(&comms[i]);
        CHECK(comms[i] == MPI_COMM_NULL);
    }
}

static void splits(void)
{
    MPI_Comm parity, forward, rest;
    int count = (size + 1 - rank % 2) / 2, lowest = rank % 2;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &parity);
    expect_members(parity, lowest + 2 * (count - 1), -2, count);
    MPI_Comm_split(parity, 9, rank, &forward);
    MPI_Comm_free(&parity);
    expect_members(forward, lowest, 2, count);
    MPI_Comm_free(&forward);

    MPI_Comm_split(MPI_COMM_WORLD, rank == 0 ? MPI_UNDEFINED : 0, 0, &rest);
    CHECK((rest == MPI_COMM_NULL) == (rank == 0));
    if (rank > 0) {
        expect_members(rest, 1, 1, size - 1);
    }
    expect_members(MPI_COMM_SELF, rank, 1, 1);
}

/* The same tag twice asks for the same context first, which only some of the ranks then have. */
static void from_groups(MPI_Comm parent, int reversed)
{
    MPI_Group all, pair, none;
    MPI_Comm of_pair, of_all, of_none;
    int ranks[] = {reversed ? size - 3 : 2, reversed ? size - 1 : 0}, group_rank, group_size;
    MPI_Comm_group(parent, &all);
    MPI_Group_incl(all, 2, ranks, &pair);
    MPI_Group_incl(all, 0, NULL, &none);
    MPI_Group_size(pair, &group_size);
    MPI_Group_rank(pair, &group_rank);
    CHECK(none == MPI_GROUP_EMPTY && group_size == 2);
    CHECK(group_rank == (rank == 2 ? 0 : rank == 0 ? 1 : MPI_UNDEFINED));

    MPI_Comm_create_group(parent, pair, 4, &of_pair);
    MPI_Comm_create_group(parent, all, 4, &of_all);
    MPI_Comm_create_group(parent, none, 4, &of_none);
    MPI_Group_free(&all);
    MPI_Group_free(&pair);
    MPI_Group_free(&none);
    CHECK(all == MPI_GROUP_NULL && of_none == MPI_COMM_NULL);
    CHECK((of_pair == MPI_COMM_NULL) == (group_rank == MPI_UNDEFINED));
    expect_members(of_all, reversed ? size - 1 : 0, reversed ? -1 : 1, size);
    if (of_pair != MPI_COMM_NULL) {
        expect_members(of_pair, 2, -2, 2);
        MPI_Comm_free(&of_pair);
    }
    MPI_Comm_free(&of_all);
}

static void requests_outlive_their_communicator(void)
{
    MPI_Comm comm;
    MPI_Request requests[3];
    int value = -1, shared = rank;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Irecv(&value, 1, MPI_INT, (rank + 1) % size, 0, comm, &requests[0]);
    MPI_Issend(&rank, 1, MPI_INT, (rank + size - 1) % size, 0, comm, &requests[1]);
    MPI_Ibcast(&shared, 1, MPI_INT, 2, comm, &requests[2]);
    MPI_Comm_free(&comm);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    CHECK(value == (rank + 1) % size && shared == 2);
}

int main(void)
{
    start(MPI_THREAD_SINGLE);
    duplicates_keep_messages_apart();
    splits();
    from_groups(MPI_COMM_WORLD, 0);
    MPI_Comm reversed;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    from_groups(reversed, 1);
    requests_outlive_their_communicator();
    return finish();
}
