/* Uses a wide range of MPI, and then deadlocks on a row of a grid. With an argument it also makes
 * an inter-communicator. */
#include <mpi.h>
#include <stdlib.h>

static int rank, size, out[64], in[64];

static void persistent_ring(void)
{
    MPI_Request requests[3];
    int left = (rank + size - 1) % size, indices[3];
    MPI_Recv_init(in, 1, MPI_INT, left, MPI_ANY_TAG, MPI_COMM_WORLD, &requests[0]);
    MPI_Send_init(out, 1, MPI_INT, (rank + 1) % size, 1, MPI_COMM_WORLD, &requests[1]);
    MPI_Send_init(out, 1, MPI_INT, MPI_PROC_NULL, 1, MPI_COMM_WORLD, &requests[2]);
    for (int round = 0; round < 4; round++) {
        MPI_Startall(3, requests);
        for (int left_over = 3, done = 0; left_over > 0 && round % 2 == 0; left_over -= done) {
            MPI_Waitsome(3, requests, &done, indices, MPI_STATUSES_IGNORE);
        }
        for (int done = 0; !done;) {
            MPI_Testall(3, requests, &done, MPI_STATUSES_IGNORE);
        }
    }
    for (int i = 0; i < 3; i++) {
        MPI_Request_free(&requests[i]);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

static void probe_and_cancel(MPI_Comm comm)
{
    MPI_Request send, never;
    MPI_Message message;
    MPI_Irecv(in + 1, 1, MPI_INT, rank ^ 1, 99, comm, &never);
    MPI_Isend(out, 1, MPI_INT, rank ^ 1, 2, comm, &send);
    for (int found = 0; !found;) {
        MPI_Improbe(MPI_ANY_SOURCE, 2, comm, &found, &message, MPI_STATUS_IGNORE);
    }
    MPI_Mrecv(in, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
    MPI_Cancel(&never);
    MPI_Waitall(2, (MPI_Request[]){send, never}, MPI_STATUSES_IGNORE);
}

static int on_delete(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm, (void)key, (void)value, (void)state;
    return MPI_Barrier(MPI_COMM_WORLD);
}

static void use_a_duplicate(void)
{
    MPI_Comm copy;
    MPI_Request request;
    int key;
    MPI_Comm_idup(MPI_COMM_WORLD, &copy, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, NULL);
    MPI_Comm_set_attr(copy, key, NULL);
    probe_and_cancel(copy);
    MPI_Iallreduce(out, in, 3, MPI_INT, MPI_SUM, copy, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_free(&copy);
}

/* The odd ranks from the last, then the even ones. */
static MPI_Comm shuffle(void)
{
    MPI_Group all, odd, even, both;
    MPI_Comm shuffled;
    MPI_Comm_group(MPI_COMM_WORLD, &all);
    MPI_Group_range_incl(all, 1, (int[][3]){{size - 1, 1, -2}}, &odd);
    MPI_Group_difference(all, odd, &even);
    MPI_Group_union(odd, even, &both);
    MPI_Comm_create(MPI_COMM_WORLD, both, &shuffled);
    return shuffled;
}

static void look_inside_a_datatype(void)
{
    MPI_Datatype pair, inner;
    MPI_Type_contiguous(2, MPI_INT, &pair);
    MPI_Type_get_contents(pair, 1, 1, 1, &(int){0}, &(MPI_Aint){0}, &inner);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    persistent_ring();
    use_a_duplicate();
    if (argc > 1) {
        look_inside_a_datatype();
    }
    MPI_Comm grid, row;
    MPI_Datatype column;
    int place;
    MPI_Cart_create(shuffle(), 2, (int[]){2, size / 2}, (int[]){0, 0}, 0, &grid);
    MPI_Cart_sub(grid, (int[]){0, 1}, &row);
    MPI_Comm_rank(row, &place);
    MPI_Type_vector(4, 1, 8, MPI_INT, &column);
    MPI_Type_commit(&column);
    if (rank % 2 == 1 && place > 0 && place < 3) {
        MPI_Request request;
        MPI_Ssend_init(out, 1, column, 3 - place, 0, row, &request);
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE); /* head to head */
    }
    MPI_Finalize();
    return 0;
}
