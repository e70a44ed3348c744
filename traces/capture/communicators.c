/* Making and freeing communicators. */
#include "traces/capture/handles.h"

/* As the MPICH ABI has them. */
enum {
    RECORDED_UNDEFINED = -32766,
    RECORDED_TYPE_SHARED = 1,
    RECORDED_INFO_NULL = 0x1c000000,
    RECORDED_ERRORS_ARE_FATAL = 0x54000000,
    RECORDED_ERRORS_RETURN = 0x54000001,
};

enum {
    MOST_TRANSLATED = 1024 /* A library may take the square of this in steps. */
};

/* Finds where the members are in MPI_COMM_WORLD, if they are evenly spaced there. */
static void find_stride(struct handle *made, MPI_Comm comm)
{
    MPI_Group own, world;
    int first = 0, stride = 1;
    if (made->size > MOST_TRANSLATED) {
        return;
    }
    PMPI_Comm_group(comm, &own);
    PMPI_Comm_group(MPI_COMM_WORLD, &world);
    for (int member = 0, rank = 0; member < made->size && stride != 0; member++) {
        PMPI_Group_translate_ranks(own, 1, &member, world, &rank);
        first = member == 0 ? rank : first;
        stride = member == 1 ? rank - first : rank == first + member * stride ? stride : 0;
    }
    PMPI_Group_free(&own);
    PMPI_Group_free(&world);
    made->first = first;
    made->stride = stride;
}

static int leave_with_comm(struct recorder *recorder, int code, const MPI_Comm *comm,
                           int dimensions)
{
    if (recorder != NULL && code == MPI_SUCCESS && recorder->name == NULL &&
        *comm != MPI_COMM_NULL) {
        struct handle made = {
            .key = KEY(*comm), handles_next_name(recorder, HANDLE_COMM), .dimensions = dimensions};
        PMPI_Comm_rank(*comm, &made.rank);
        PMPI_Comm_size(*comm, &made.size);
        find_stride(&made, *comm);
        handles_define(HANDLE_COMM, made);
    }
    return recorder_leave(recorder, code);
}

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *newcomm)
{
    struct recorder *recorder = recorder_enter(CALL_MPI_COMM_DUP, CALLER);
    int dimensions = handles_add_team(recorder, comm).dimensions;
    recorder_commit(recorder);
    return leave_with_comm(recorder, ONWARD(MPI_Comm_dup)(comm, newcomm), newcomm, dimensions);
}

/* Hints do not change what a call means, so this is recorded as the plain one. */
int MPI_Comm_dup_with_info(MPI_Comm comm, MPI_Info info, MPI_Comm *newcomm)
{
    struct recorder *recorder = recorder_enter(CALL_MPI_COMM_DUP, CALLER);
    int dimensions = handles_add_team(recorder, comm).dimensions;
    recorder_commit(recorder);
    int code = ONWARD(MPI_Comm_dup_with_info)(comm, info, newcomm);
    return leave_with_comm(recorder, code, newcomm, dimensions);
}

/* Both libraries give the handle at once, though nothing may be asked of it yet. */
int MPI_Comm_idup(MPI_Comm comm, MPI_Comm *newcomm, MPI_Request *request)
{
    struct recorder *recorder = recorder_enter(CALL_MPI_COMM_IDUP, CALLER);
    struct handle made = handles_add_team(recorder, comm);
    recorder_commit_nonblocking(recorder);
    int code = ONWARD(MPI_Comm_idup)(comm, newcomm, request);
    if (recorder != NULL && code == MPI_SUCCESS && recorder->name == NULL) {
        made.key = KEY(*newcomm);
        made.name = handles_next_name(recorder, HANDLE_COMM);
        handles_define(HANDLE_COMM, made);
    }
    return handles_leave_with_request(recorder, code, request, (struct handle){0});
}

int MPI_Comm_split(MPI_Comm comm, int color, int key, MPI_Comm *newcomm)
{
    struct recorder *recorder = recorder_enter(CALL_MPI_COMM_SPLIT, CALLER);
    handles_add_team(recorder, comm);
    recorder_add(recorder, color == MPI_UNDEFINED ? RECORDED_UNDEFINED : color);
    recorder_add(recorder, key);
    recorder_commit(recorder);
    return leave_with_comm(recorder, ONWARD(MPI_Comm_split)(comm, color, key, newcomm), newcomm, 0);
}

int MPI_Comm_split_type(MPI_Comm comm, int type, int key, MPI_Info info, MPI_Comm *newcomm)
{
    struct recorder *recorder = recorder_enter(CALL_MPI_COMM_SPLIT_TYPE, CALLER);
    if (type != MPI_COMM_TYPE_SHARED && type != MPI_UNDEFINED) {
        recorder_give_up(recorder);
    }
    handles_add_team(recorder, comm);
    recorder_add(recorder, type == MPI_UNDEFINED ? RECORDED_UNDEFINED : RECORDED_TYPE_SHARED);
    recorder_add(recorder, key);
    recorder_add(recorder, RECORDED_INFO_NULL);
    recorder_commit(recorder);
    int code = ONWARD(MPI_Comm_split_type)(comm, type, key, info, newcomm);
    return leave_with_comm(recorder, code, newcomm, 0);
}

/* Gives the arguments of an MPI_Group_incl that picks `group` out of `comm`'s own. */
static int64_t *list_members(struct recorder *recorder, MPI_Comm comm, MPI_Group group, int size)
{
    MPI_Group whole;
    int64_t *arguments = recorder_scratch(recorder, (4 + (size_t)size) * sizeof(int64_t));
    PMPI_Comm_group(comm, &whole);
    for (int member = 0, rank = 0; member < size; member++) {
        PMPI_Group_translate_ranks(group, 1, &member, whole, &rank);
        arguments[4 + member] = rank;
    }
    PMPI_Group_free(&whole);
    arguments[0] = 0;
    arguments[1] = handles_next_name(recorder, HANDLE_GROUP);
    arguments[2] = arguments[3] = size;
    return arguments;
}

/* However the program made the group, a replay makes it from the communicator's. */
static void add_comm_and_group(struct recorder *recorder, MPI_Comm comm, MPI_Group group)
{
    int size = 0;
    int64_t parent = handles_add_team(recorder, comm).name;
    if (recorder == NULL || parent == 0 || group == MPI_GROUP_NULL) {
        recorder_give_up(recorder);
        return;
    }
    if (PMPI_Group_size(group, &size) != MPI_SUCCESS || size == 0) {
        recorder_add(recorder, CALL_GROUP_EMPTY);
        return;
    }
    const int64_t *members = list_members(recorder, comm, group, size);
    recorder_insert(recorder, CALL_MPI_COMM_GROUP, (int64_t[]){0, parent}, 2);
    recorder_insert(recorder, CALL_MPI_GROUP_INCL, members, 4 + (size_t)size);
    recorder_insert(recorder, CALL_MPI_GROUP_FREE, members, 2);
    recorder_add(recorder, handles_next_name(recorder, HANDLE_GROUP));
}

static int leave_with_group(struct recorder *recorder, int code, const MPI_Comm *newcomm)
{
    if (recorder != NULL && recorder->name == NULL && recorder->arguments[2] != CALL_GROUP_EMPTY) {
        recorder_insert(recorder, CALL_MPI_GROUP_FREE, (int64_t[]){0, recorder->arguments[2]}, 2);
    }
    return leave_with_comm(recorder, code, newcomm, 0);
}

int MPI_Comm_create(MPI_Comm comm, MPI_Group group, MPI_Comm *newcomm)
{
    struct recorder *recorder = recorder_enter(CALL_MPI_COMM_CREATE, CALLER);
    add_comm_and_group(recorder, comm, group);
    recorder_commit(recorder);
    return leave_with_group(recorder, ONWARD(MPI_Comm_create)(comm, group, newcomm), newcomm);
}

int MPI_Comm_create_group(MPI_Comm comm, MPI_Group group, int tag, MPI_Comm *newcomm)
{
    struct recorder *recorder = recorder_enter(CALL_MPI_COMM_CREATE_GROUP, CALLER);
    add_comm_and_group(recorder, comm, group);
    recorder_add(recorder, tag);
    recorder_commit(recorder);
    return leave_with_group(recorder, ONWARD(MPI_Comm_create_group)(comm, group, tag, newcomm),
                            newcomm);
}

static bool was_reordered(const MPI_Comm *grid, int old_rank)
{
    int rank = old_rank;
    if (*grid != MPI_COMM_NULL) {
        PMPI_Comm_rank(*grid, &rank);
    }
    return rank != old_rank;
}

/* Our engine keeps the ranks' order, so it cannot replay a grid whose library did not. */
int MPI_Cart_create(MPI_Comm comm, int ndims, const int dims[], const int periods[], int reorder,
                    MPI_Comm *newcomm)
{
    struct recorder *recorder = recorder_enter(CALL_MPI_CART_CREATE, CALLER);
    int rank = handles_add_team(recorder, comm).rank;
    recorder_add(recorder, ndims);
    recorder_add_array(recorder, dims, ndims);
    recorder_add_array(recorder, periods, ndims);
    recorder_add(recorder, 0);
    recorder_commit(recorder);
    int code = ONWARD(MPI_Cart_create)(comm, ndims, dims, periods, reorder, newcomm);
    if (recorder != NULL && code == MPI_SUCCESS && was_reordered(newcomm, rank)) {
        recorder_give_up(recorder);
        recorder_commit(recorder);
    }
    return leave_with_comm(recorder, code, newcomm, ndims);
}

int MPI_Cart_sub(MPI_Comm comm, const int remain_dims[], MPI_Comm *newcomm)
{
    struct recorder *recorder = recorder_enter(CALL_MPI_CART_SUB, CALLER);
    int dimensions = handles_add_team(recorder, comm).dimensions, kept = 0;
    recorder_add_array(recorder, remain_dims, dimensions);
    for (int i = 0; remain_dims != NULL && i < dimensions; i++) {
        kept += remain_dims[i] != 0;
    }
    recorder_commit(recorder);
    return leave_with_comm(recorder, ONWARD(MPI_Cart_sub)(comm, remain_dims, newcomm), newcomm,
                           kept);
}

int MPI_Comm_free(MPI_Comm *comm)
{
    struct recorder *recorder = recorder_enter(CALL_MPI_COMM_FREE, CALLER);
    handles_add_freed(recorder, HANDLE_COMM, comm != NULL ? KEY(*comm) : 0);
    return recorder_leave(recorder, ONWARD(MPI_Comm_free)(comm));
}

/* The program's own handler is recorded as one that returns. */
int MPI_Comm_set_errhandler(MPI_Comm comm, MPI_Errhandler handler)
{
    struct recorder *recorder = recorder_enter(CALL_MPI_COMM_SET_ERRHANDLER, CALLER);
    handles_add_comm(recorder, comm);
    recorder_add(recorder, handler == MPI_ERRORS_ARE_FATAL ? RECORDED_ERRORS_ARE_FATAL
                                                           : RECORDED_ERRORS_RETURN);
    recorder_commit(recorder);
    return recorder_leave(recorder, ONWARD(MPI_Comm_set_errhandler)(comm, handler));
}
