/* Plays the calls on communicators, groups, attributes and topologies. */
#include "engine/mpi/topology.h"
#include "replay/player/mpi_play.h"

static int copy_attribute(MPI_Comm comm, int keyval, void *extra_state, void *value, void *copy,
                          int *flag)
{
    MPIR_Dup_fn(comm, keyval, extra_state, value, copy, flag);
    return play_callback(flag);
}

static int delete_attribute(MPI_Comm comm, int keyval, void *value, void *extra_state)
{
    (void)comm;
    (void)keyval;
    (void)value;
    (void)extra_state;
    return play_callback(&(int){0});
}

/* The ranks, or ranges of `width` numbers, that pick a subset of a group. */
static void *subset_of(struct play *play, int width)
{
    const struct mpi_group *from = mpi_find(mpi_current(), OBJECT_GROUP, play_in(play, 0));
    int n = play_in(play, 1);
    return play_ints(play, 2, from != NULL && n > 0 && n <= from->members->size ? n * width : 0);
}

static int dimensions_of(const struct play *play)
{
    const struct mpi_comm *comm = play_comm(play);
    return comm != NULL && comm->topology != NULL ? comm->topology->ndims : 0;
}

/* For the edges whose count is at `index`. */
static const int *weights_of(struct play *play, int index)
{
    return play_in(play, 7) ? play_ints(play, index + 2, play_in(play, index)) : MPI_UNWEIGHTED;
}

static bool play_group(struct play *play)
{
    switch (play->call->kind) {
    case CALL_MPI_COMM_GROUP:
        MPI_Comm_group(play_in(play, 0), play_out(play, 0));
        return true;
    case CALL_MPI_COMM_REMOTE_GROUP:
        MPI_Comm_remote_group(play_in(play, 0), play_out(play, 0));
        return true;
    case CALL_MPI_GROUP_SIZE:
        MPI_Group_size(play_in(play, 0), play_out(play, 0));
        return true;
    case CALL_MPI_GROUP_RANK:
        MPI_Group_rank(play_in(play, 0), play_out(play, 0));
        return true;
    case CALL_MPI_GROUP_FREE:
        MPI_Group_free(play_inout(play, 0));
        return true;
    case CALL_MPI_GROUP_COMPARE:
        MPI_Group_compare(play_in(play, 0), play_in(play, 1), play_out(play, 0));
        return true;
    case CALL_MPI_GROUP_UNION:
        MPI_Group_union(play_in(play, 0), play_in(play, 1), play_out(play, 0));
        return true;
    case CALL_MPI_GROUP_INTERSECTION:
        MPI_Group_intersection(play_in(play, 0), play_in(play, 1), play_out(play, 0));
        return true;
    case CALL_MPI_GROUP_DIFFERENCE:
        MPI_Group_difference(play_in(play, 0), play_in(play, 1), play_out(play, 0));
        return true;
    case CALL_MPI_GROUP_TRANSLATE_RANKS:
        MPI_Group_translate_ranks(play_in(play, 0), play_in(play, 1),
                                  play_ints(play, 2, play_in(play, 1)), play_in(play, 3),
                                  play_outs(play, 1, play_in(play, 1)));
        return true;
    case CALL_MPI_GROUP_INCL:
        MPI_Group_incl(play_in(play, 0), play_in(play, 1), subset_of(play, 1), play_out(play, 1));
        return true;
    case CALL_MPI_GROUP_EXCL:
        MPI_Group_excl(play_in(play, 0), play_in(play, 1), subset_of(play, 1), play_out(play, 1));
        return true;
    case CALL_MPI_GROUP_RANGE_INCL:
        MPI_Group_range_incl(play_in(play, 0), play_in(play, 1), subset_of(play, 3),
                             play_out(play, 1));
        return true;
    case CALL_MPI_GROUP_RANGE_EXCL:
        MPI_Group_range_excl(play_in(play, 0), play_in(play, 1), subset_of(play, 3),
                             play_out(play, 1));
        return true;
    default:
        return false;
    }
}

static bool play_creation(struct play *play)
{
    switch (play->call->kind) {
    case CALL_MPI_COMM_DUP:
        MPI_Comm_dup(play_in(play, 0), play_out(play, 0));
        return true;
    case CALL_MPI_COMM_IDUP:
        MPI_Comm_idup(play_in(play, 0), play_out(play, 1), play_out(play, 0));
        return true;
    case CALL_MPI_COMM_SPLIT:
        MPI_Comm_split(play_in(play, 0), play_in(play, 1), play_in(play, 2), play_out(play, 0));
        return true;
    case CALL_MPI_COMM_SPLIT_TYPE:
        MPI_Comm_split_type(play_in(play, 0), play_in(play, 1), play_in(play, 2), play_in(play, 3),
                            play_out(play, 0));
        return true;
    case CALL_MPI_COMM_CREATE:
        MPI_Comm_create(play_in(play, 0), play_in(play, 1), play_out(play, 0));
        return true;
    case CALL_MPI_COMM_CREATE_GROUP:
        MPI_Comm_create_group(play_in(play, 0), play_in(play, 1), play_in(play, 2),
                              play_out(play, 0));
        return true;
    case CALL_MPI_INTERCOMM_CREATE:
        MPI_Intercomm_create(play_in(play, 0), play_in(play, 1), play_in(play, 2), play_in(play, 3),
                             play_in(play, 4), play_out(play, 0));
        return true;
    case CALL_MPI_INTERCOMM_MERGE:
        MPI_Intercomm_merge(play_in(play, 0), play_in(play, 1), play_out(play, 0));
        return true;
    default:
        return false;
    }
}

static bool play_attribute(struct play *play)
{
    switch (play->call->kind) {
    case CALL_MPI_COMM_CREATE_KEYVAL:
        MPI_Comm_create_keyval(play_in(play, 0) ? copy_attribute : NULL,
                               play_in(play, 1) ? delete_attribute : NULL, play_out(play, 0), NULL);
        return true;
    case CALL_MPI_COMM_SET_ATTR:
        MPI_Comm_set_attr(play_in(play, 0), play_in(play, 1), NULL);
        return true;
    case CALL_MPI_COMM_FREE_KEYVAL:
        MPI_Comm_free_keyval(play_inout(play, 0));
        return true;
    case CALL_MPI_COMM_GET_ATTR:
        MPI_Comm_get_attr(play_in(play, 0), play_in(play, 1), play_out(play, 0), play_out(play, 1));
        return true;
    case CALL_MPI_COMM_DELETE_ATTR:
        MPI_Comm_delete_attr(play_in(play, 0), play_in(play, 1));
        return true;
    case CALL_MPI_COMM_SET_NAME:
        MPI_Comm_set_name(play_in(play, 0), play_text(play, 1));
        return true;
    case CALL_MPI_COMM_GET_NAME:
        MPI_Comm_get_name(play_in(play, 0), play_outs(play, 0, MPI_MAX_OBJECT_NAME),
                          play_out(play, 1));
        return true;
    default:
        return false;
    }
}

static bool play_topology(struct play *play)
{
    switch (play->call->kind) {
    case CALL_MPI_CART_CREATE:
        MPI_Cart_create(play_in(play, 0), play_in(play, 1), play_ints(play, 2, play_in(play, 1)),
                        play_ints(play, 3, play_in(play, 1)), play_in(play, 4), play_out(play, 2));
        return true;
    case CALL_MPI_DIMS_CREATE:
        MPI_Dims_create(play_in(play, 0), play_in(play, 1), play_ints(play, 2, play_in(play, 1)));
        return true;
    case CALL_MPI_CART_SUB:
        MPI_Cart_sub(play_in(play, 0), play_ints(play, 1, dimensions_of(play)), play_out(play, 1));
        return true;
    case CALL_MPI_CART_RANK:
        MPI_Cart_rank(play_in(play, 0), play_ints(play, 1, dimensions_of(play)), play_out(play, 1));
        return true;
    case CALL_MPI_CART_GET:
        MPI_Cart_get(play_in(play, 0), play_in(play, 1), play_outs(play, 0, dimensions_of(play)),
                     play_outs(play, 1, dimensions_of(play)),
                     play_outs(play, 2, dimensions_of(play)));
        return true;
    case CALL_MPI_CART_COORDS:
        MPI_Cart_coords(play_in(play, 0), play_in(play, 1), play_in(play, 2),
                        play_outs(play, 0, dimensions_of(play)));
        return true;
    case CALL_MPI_CARTDIM_GET:
        MPI_Cartdim_get(play_in(play, 0), play_out(play, 0));
        return true;
    case CALL_MPI_CART_SHIFT:
        MPI_Cart_shift(play_in(play, 0), play_in(play, 1), play_in(play, 2), play_out(play, 0),
                       play_out(play, 1));
        return true;
    case CALL_MPI_TOPO_TEST:
        MPI_Topo_test(play_in(play, 0), play_out(play, 0));
        return true;
    case CALL_MPI_DIST_GRAPH_NEIGHBORS_COUNT:
        MPI_Dist_graph_neighbors_count(play_in(play, 0), play_out(play, 0), play_out(play, 1),
                                       play_out(play, 2));
        return true;
    case CALL_MPI_DIST_GRAPH_CREATE_ADJACENT:
        MPI_Dist_graph_create_adjacent(
            play_in(play, 0), play_in(play, 1), play_ints(play, 2, play_in(play, 1)),
            weights_of(play, 1), play_in(play, 4), play_ints(play, 5, play_in(play, 4)),
            weights_of(play, 4), play_in(play, 8), play_in(play, 9), play_out(play, 4));
        return true;
    case CALL_MPI_DIST_GRAPH_NEIGHBORS:
        MPI_Dist_graph_neighbors(
            play_in(play, 0), play_in(play, 1), play_outs(play, 0, play_in(play, 1)),
            MPI_UNWEIGHTED, play_in(play, 2), play_outs(play, 1, play_in(play, 2)), MPI_UNWEIGHTED);
        return true;
    default:
        return false;
    }
}

bool play_communicator(struct play *play)
{
    switch (play->call->kind) {
    case CALL_MPI_COMM_RANK:
        MPI_Comm_rank(play_in(play, 0), play_out(play, 0));
        return true;
    case CALL_MPI_COMM_SIZE:
        MPI_Comm_size(play_in(play, 0), play_out(play, 0));
        return true;
    case CALL_MPI_COMM_FREE:
        MPI_Comm_free(play_inout(play, 0));
        return true;
    case CALL_MPI_COMM_COMPARE:
        MPI_Comm_compare(play_in(play, 0), play_in(play, 1), play_out(play, 0));
        return true;
    case CALL_MPI_COMM_TEST_INTER:
        MPI_Comm_test_inter(play_in(play, 0), play_out(play, 0));
        return true;
    case CALL_MPI_COMM_REMOTE_SIZE:
        MPI_Comm_remote_size(play_in(play, 0), play_out(play, 0));
        return true;
    default:
        return play_group(play) || play_creation(play) || play_attribute(play) ||
               play_topology(play);
    }
}
