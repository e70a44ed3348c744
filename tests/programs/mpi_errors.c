/* With no argument, makes every mistake under MPI_ERRORS_RETURN and checks its class. With one,
 * rank 0 makes the mistake of that name, which is fatal. Needs two ranks. */
#include "mpi_check.h"

#define WORLD MPI_COMM_WORLD
#define MISTAKE(name, class, call) \
    if (chosen == NULL || (rank == 0 && strcmp(chosen, name) == 0)) { \
        CHECK((call) == (class)); \
    }

static const char *chosen;
static int data[8], more[8], result;

static void in_messages(void)
{
    MPI_Status status;
    MPI_Request request;
    MISTAKE("dest", MPI_ERR_RANK, MPI_Send(data, 1, MPI_INT, 2, 0, WORLD));
    MISTAKE("any dest", MPI_ERR_RANK, MPI_Ssend(data, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD));
    MISTAKE("source", MPI_ERR_RANK, MPI_Recv(data, 1, MPI_INT, -7, 0, WORLD, &status));
    MISTAKE("tag", MPI_ERR_TAG, MPI_Isend(data, 1, MPI_INT, 1, MPI_ANY_TAG, WORLD, &request));
    MISTAKE("probe tag", MPI_ERR_TAG, MPI_Iprobe(1, -5, WORLD, &result, &status));
    MISTAKE("count", MPI_ERR_COUNT, MPI_Irecv(data, -1, MPI_INT, 1, 0, WORLD, &request));
    MISTAKE("datatype", MPI_ERR_TYPE, MPI_Send(data, 1, MPI_DATATYPE_NULL, 1, 0, WORLD));
    MISTAKE("swapped", MPI_ERR_TYPE, MPI_Type_size(MPI_SUM, &result));
    MISTAKE("buffer", MPI_ERR_BUFFER, MPI_Send(NULL, 3, MPI_INT, 1, 0, WORLD));
    MISTAKE("comm", MPI_ERR_COMM, MPI_Send(data, 1, MPI_INT, 1, 0, MPI_COMM_NULL));
    MISTAKE("zero comm", MPI_ERR_COMM, MPI_Probe(1, 0, 0, &status));
    MISTAKE("status", MPI_ERR_ARG, MPI_Recv(data, 1, MPI_INT, 1, 0, WORLD, NULL));
    MISTAKE("no request", MPI_ERR_ARG, MPI_Issend(data, 1, MPI_INT, 1, 0, WORLD, NULL));
    MISTAKE("no status", MPI_ERR_ARG, MPI_Get_count(MPI_STATUS_IGNORE, MPI_INT, &result));
    MISTAKE("truncation", MPI_ERR_TRUNCATE,
            MPI_Sendrecv(data, 8, MPI_INT, rank, 3, more, 2, MPI_INT, rank, 3, WORLD, &status));
}

static void in_completion(void)
{
    MPI_Request null = MPI_REQUEST_NULL, stale, twice[2], collective;
    MPI_Isend(data, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &twice[0]);
    stale = twice[0];
    MPI_Wait(&twice[0], MPI_STATUS_IGNORE);
    MPI_Isend(data, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &twice[0]);
    twice[1] = twice[0];
    MPI_Ibarrier(MPI_COMM_SELF, &collective);
    MISTAKE("stale", MPI_ERR_REQUEST, MPI_Wait(&stale, MPI_STATUS_IGNORE));
    MISTAKE("twice", MPI_ERR_REQUEST, MPI_Waitall(2, twice, MPI_STATUSES_IGNORE));
    MISTAKE("free null", MPI_ERR_REQUEST, MPI_Request_free(&null));
    MISTAKE("free collective", MPI_ERR_REQUEST, MPI_Request_free(&collective));
    MISTAKE("no flag", MPI_ERR_ARG, MPI_Test(&null, NULL, MPI_STATUS_IGNORE));
    MISTAKE("no requests", MPI_ERR_ARG, MPI_Waitany(2, NULL, &result, MPI_STATUS_IGNORE));
    MISTAKE("requests", MPI_ERR_COUNT, MPI_Testany(-1, twice, data, more, MPI_STATUS_IGNORE));
    MPI_Wait(&twice[0], MPI_STATUS_IGNORE);
    MPI_Wait(&collective, MPI_STATUS_IGNORE);
}

static void in_collectives(void)
{
    int counts[] = {1, -2}, places[] = {0, 1};
    MISTAKE("root", MPI_ERR_ROOT, MPI_Bcast(data, 1, MPI_INT, 2, WORLD));
    MISTAKE("op", MPI_ERR_OP, MPI_Allreduce(data, more, 1, MPI_FLOAT, MPI_BAND, WORLD));
    MISTAKE("null op", MPI_ERR_OP, MPI_Scan(data, more, 1, MPI_INT, MPI_OP_NULL, WORLD));
    MISTAKE("alias", MPI_ERR_BUFFER, MPI_Allreduce(data, data, 2, MPI_INT, MPI_SUM, WORLD));
    MISTAKE("in place", MPI_ERR_BUFFER,
            MPI_Reduce(MPI_IN_PLACE, more, 1, MPI_INT, MPI_SUM, 1 - rank, WORLD));
    MISTAKE("result in place", MPI_ERR_BUFFER,
            MPI_Alltoall(data, 1, MPI_INT, MPI_IN_PLACE, 1, MPI_INT, WORLD));
    MISTAKE("counts", MPI_ERR_COUNT,
            MPI_Allgatherv(data, 1, MPI_INT, more, counts, places, MPI_INT, WORLD));
    MISTAKE("parts", MPI_ERR_COUNT,
            MPI_Reduce_scatter(data, more, counts, MPI_INT, MPI_SUM, WORLD));
    MISTAKE("no displs", MPI_ERR_ARG,
            MPI_Scatterv(data, places, NULL, MPI_INT, more, 1, MPI_INT, rank, WORLD));
    MISTAKE("own block", MPI_ERR_TRUNCATE,
            MPI_Gather(data, 2, MPI_INT, more, 1, MPI_INT, 0, MPI_COMM_SELF));
}

static void in_communicators(void)
{
    MPI_Comm comm, freed, world = WORLD;
    MPI_Group all, group;
    int repeated[] = {1, 1}, outside[] = {2};
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    freed = comm;
    MPI_Comm_free(&comm);
    MPI_Comm_group(WORLD, &all);
    MISTAKE("freed", MPI_ERR_COMM, MPI_Barrier(freed));
    MISTAKE("free world", MPI_ERR_COMM, MPI_Comm_free(&world));
    MISTAKE("color", MPI_ERR_ARG, MPI_Comm_split(WORLD, -3, 0, &comm));
    MISTAKE("handler", MPI_ERR_ARG, MPI_Comm_set_errhandler(WORLD, MPI_ERRHANDLER_NULL));
    MISTAKE("group", MPI_ERR_GROUP, MPI_Group_size(MPI_GROUP_NULL, &result));
    MISTAKE("repeated", MPI_ERR_RANK, MPI_Group_incl(all, 2, repeated, &group));
    MISTAKE("outside", MPI_ERR_RANK, MPI_Group_incl(all, 1, outside, &group));
    MISTAKE("too many", MPI_ERR_ARG, MPI_Group_incl(all, 3, data, &group));
    MISTAKE("not a subset", MPI_ERR_GROUP, MPI_Comm_create_group(MPI_COMM_SELF, all, 0, &comm));
    MISTAKE("errorcode", MPI_ERR_ARG, MPI_Error_class(-1, &result));
    MISTAKE("second init", MPI_ERR_OTHER, MPI_Init(NULL, NULL));
}

static void in_datatypes(void)
{
    MPI_Datatype raw, type = MPI_INT;
    int position = 2;
    MPI_Type_contiguous(1 << 30, MPI_DOUBLE, &raw);
    MISTAKE("uncommitted", MPI_ERR_TYPE, MPI_Send(data, 0, raw, 1, 0, WORLD));
    MISTAKE("free int", MPI_ERR_TYPE, MPI_Type_free(&type));
    MISTAKE("overflow", MPI_ERR_ARG, MPI_Type_contiguous(1 << 30, raw, &type));
    MISTAKE("blocklength", MPI_ERR_ARG, MPI_Type_indexed(1, (int[]){-1}, data, MPI_INT, &type));
    MISTAKE("no types", MPI_ERR_ARG, MPI_Type_create_struct(1, data, (MPI_Aint[]){0}, NULL, &type));
    MISTAKE("start", MPI_ERR_ARG,
            MPI_Type_create_subarray(1, (int[]){3}, &position, &position, MPI_ORDER_C, raw, &type));
    MISTAKE("pack", MPI_ERR_TRUNCATE, MPI_Pack(data, 2, MPI_INT, more, 8, &position, WORLD));
    MPI_Type_commit(&raw);
    MISTAKE("derived sum", MPI_ERR_OP, MPI_Reduce_local(data, more, 0, raw, MPI_SUM));
}

static void in_requests(void)
{
    MPI_Request request;
    MPI_Message message = MPI_MESSAGE_NULL;
    MISTAKE("bsend", MPI_ERR_BUFFER, MPI_Bsend(data, 1, MPI_INT, 1, 0, WORLD));
    MISTAKE("message", MPI_ERR_REQUEST, MPI_Mrecv(data, 1, MPI_INT, &message, MPI_STATUS_IGNORE));
    MPI_Recv_init(data, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &request);
    MPI_Start(&request);
    MISTAKE("active", MPI_ERR_REQUEST, MPI_Start(&request));
    MISTAKE("not generalised", MPI_ERR_REQUEST, MPI_Grequest_complete(request));
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
}

static void in_other_objects(void)
{
    MPI_Comm comm;
    MPI_Info info;
    MPI_Win window;
    void *memory;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_memory_alloc_kinds", "tape");
    MISTAKE("kind", MPI_ERR_INFO_VALUE, MPI_Alloc_mem(8, info, &memory));
    MISTAKE("base", MPI_ERR_BASE, MPI_Free_mem(data));
    MISTAKE("no key", MPI_ERR_INFO_NOKEY, MPI_Info_delete(info, "colour"));
    MISTAKE("empty key", MPI_ERR_INFO_KEY, MPI_Info_set(info, "", "red"));
    MISTAKE("keyval", MPI_ERR_KEYVAL, MPI_Comm_set_attr(WORLD, MPI_TAG_UB, data));
    MISTAKE("topology", MPI_ERR_TOPOLOGY, MPI_Cart_shift(WORLD, 0, 1, data, more));
    MISTAKE("grid", MPI_ERR_ARG, MPI_Cart_create(WORLD, 1, (int[]){3}, data, 0, &comm));
    MISTAKE("dims", MPI_ERR_DIMS, MPI_Dims_create(7, 2, (int[]){2, 0}));
    MISTAKE("intra", MPI_ERR_COMM, MPI_Intercomm_merge(WORLD, 0, &comm));
    MISTAKE("window", MPI_ERR_UNSUPPORTED_OPERATION, MPI_Win_create_dynamic(info, WORLD, &window));
}

/* The handler is inherited, and a request keeps it after its communicator is freed. */
static void in_statuses(void)
{
    MPI_Comm comm;
    MPI_Request requests[3];
    MPI_Status statuses[3];
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Isend(data, 2, MPI_INT, 1 - rank, 0, comm, &requests[0]);
    MPI_Irecv(more, 1, MPI_INT, 1 - rank, 0, comm, &requests[1]);
    MPI_Irecv(more, 1, MPI_INT, MPI_PROC_NULL, 0, comm, &requests[2]);
    MPI_Comm_free(&comm);
    memset(statuses, 0x55, sizeof statuses);
    CHECK(MPI_Waitall(3, requests, statuses) == MPI_ERR_IN_STATUS);
    for (int i = 0; i < 3; i++) {
        CHECK(statuses[i].MPI_ERROR == (i == 1 ? MPI_ERR_TRUNCATE : MPI_SUCCESS));
    }
}

int main(int argc, char **argv)
{
    chosen = argc > 1 ? argv[1] : NULL;
    if (chosen != NULL && strcmp(chosen, "early") == 0) {
        MPI_Comm_rank(WORLD, &rank);
    }
    start(MPI_THREAD_SINGLE);
    if (chosen == NULL) {
        MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
        MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    }
    in_messages();
    in_completion();
    in_collectives();
    in_communicators();
    in_datatypes();
    in_requests();
    in_other_objects();
    if (chosen == NULL) {
        in_statuses();
    }
    finish();
    if (chosen != NULL) {
        MISTAKE("late", MPI_ERR_OTHER, MPI_Barrier(WORLD));
    }
    return 0;
}
