/* Groups, topologies, attributes, error handlers and info objects. Needs six ranks, three to a
 * host. With an argument, rank 0 leaves the others in a neighbourhood collective. */
#include "mpi_check.h"

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE
#define RANKS(...) \
    LENGTH(((int[]){__VA_ARGS__})), (int[]) \
    { \
        __VA_ARGS__ \
    }

static MPI_Group world;

static void expect_group(MPI_Group group, int count, const int *ranks)
{
    MPI_Group expected;
    int result;
    MPI_Group_incl(world, count, ranks, &expected);
    MPI_Group_compare(group, expected, &result);
    CHECK(result == MPI_IDENT);
}

static void groups(void)
{
    MPI_Group odd, low, group;
    MPI_Comm comm;
    int result;
    MPI_Comm_group(WORLD, &world);
    MPI_Group_range_incl(world, 1, (int[][3]){{5, 0, -2}}, &odd);
    MPI_Group_range_excl(world, 2, (int[][3]){{3, 4, 1}, {5, 5, 1}}, &low);
    MPI_Group_excl(odd, RANKS(1), &group);
    expect_group(group, RANKS(5, 1));
    MPI_Group_union(odd, low, &group);
    expect_group(group, RANKS(5, 3, 1, 0, 2));
    MPI_Group_intersection(low, odd, &group);
    expect_group(group, RANKS(1));
    MPI_Group_difference(world, odd, &group);
    MPI_Comm_create(WORLD, rank % 2 ? odd : group, &comm);
    MPI_Comm_rank(comm, &result);
    CHECK(result == (rank % 2 ? 2 - rank / 2 : rank / 2));
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, -rank, MPI_INFO_NULL, &comm);
    MPI_Comm_rank(comm, &result);
    CHECK(result == 2 - rank % 3);
}

/* ---- Topologies. ---- */

static MPI_Request request = MPI_REQUEST_NULL;

#define RUN(name, ...) \
    (memset(in, -1, sizeof in), \
     nonblocking ? MPI_Ineighbor_##name(__VA_ARGS__, comm, &request) \
                 : MPI_Neighbor_##name(__VA_ARGS__, comm), \
     MPI_Wait(&request, IGNORE))

/* Edge i comes from sources[i], as its edge edges[i]; or with `edges` NULL brings its first block.
 */
static void expect_edges(const int *in, int count, const int *sources, const int *edges)
{
    for (int i = 0; i < count; i++) {
        CHECK(in[i] == (sources[i] < 0 ? -1 : 10 * sources[i] + (edges != NULL ? edges[i] : 0)));
    }
}

static void exchange(MPI_Comm comm, int count, const int *sources, const int *edges)
{
    int out[] = {10 * rank, 10 * rank + 1, 10 * rank + 2, 10 * rank + 3}, in[4];
    int ones[] = {1, 1, 1, 1}, places[] = {0, 1, 2, 3};
    MPI_Aint offsets[] = {0, 4, 8, 12};
    MPI_Datatype types[] = {MPI_INT, MPI_INT, MPI_INT, MPI_INT};
    for (int nonblocking = 0; nonblocking < 2; nonblocking++) {
        RUN(allgather, out, 1, MPI_INT, in, 1, MPI_INT);
        expect_edges(in, count, sources, NULL);
        RUN(allgatherv, out, 1, MPI_INT, in, ones, places, MPI_INT);
        expect_edges(in, count, sources, NULL);
        RUN(alltoall, out, 1, MPI_INT, in, 1, MPI_INT);
        expect_edges(in, count, sources, edges);
        RUN(alltoallv, out, ones, places, MPI_INT, in, ones, places, MPI_INT);
        expect_edges(in, count, sources, edges);
        RUN(alltoallw, out, ones, offsets, types, in, ones, offsets, types);
        expect_edges(in, count, sources, edges);
    }
}

/* Three rows of two. A row is periodic, so both of a rank's neighbours in it are one rank. */
static MPI_Comm grid(void)
{
    MPI_Comm comm, row;
    int dims[3] = {0}, many[40] = {0}, periods[2], coords[2], sources[4], result;
    MPI_Dims_create(735134400, 40, many);
    CHECK(many[0] == 17 && many[39] == 1);
    MPI_Dims_create(72, 3, dims);
    CHECK(dims[0] == 6 && dims[1] == 4 && dims[2] == 3);
    MPI_Dims_create(size, 2, memset(dims, 0, sizeof dims));
    MPI_Cart_create(WORLD, 2, dims, (int[]){0, 1}, 1, &comm);
    MPI_Cart_get(comm, 2, dims, periods, coords);
    CHECK(dims[0] == 3 && periods[1] && coords[0] == rank / 2 && coords[1] == rank % 2);
    MPI_Cart_coords(comm, 5, 2, coords);
    coords[1] -= 3;
    MPI_Cart_rank(comm, coords, &result);
    CHECK(result == 4);
    MPI_Cart_shift(comm, 0, 1, &sources[0], &sources[1]);
    MPI_Cart_shift(comm, 1, 1, &sources[2], &sources[3]);
    CHECK(sources[1] == (rank < 4 ? rank + 2 : MPI_PROC_NULL) && sources[2] == (rank ^ 1));
    exchange(comm, 4, sources, (int[]){1, 0, 3, 2});
    MPI_Cart_sub(comm, (int[]){0, 1}, &row);
    MPI_Cartdim_get(row, &result);
    MPI_Allreduce(&rank, coords, 1, MPI_INT, MPI_MIN, row);
    CHECK(result == 1 && coords[0] == rank / 2 * 2);
    return comm;
}

static void graph(void)
{
    MPI_Comm comm, copy;
    int from[] = {(rank + 5) % 6, (rank + 4) % 6}, to[] = {(rank + 1) % 6, (rank + 2) % 6};
    int degrees[2], weighted, kind, seen[4][2];
    MPI_Dist_graph_create_adjacent(WORLD, 2, from, to, 2, to, from, MPI_INFO_NULL, 0, &comm);
    MPI_Comm_dup(comm, &copy);
    MPI_Comm_free(&comm);
    MPI_Topo_test(copy, &kind);
    MPI_Dist_graph_neighbors_count(copy, &degrees[0], &degrees[1], &weighted);
    MPI_Dist_graph_neighbors(copy, 2, seen[0], seen[1], 2, seen[2], seen[3]);
    CHECK(kind == MPI_DIST_GRAPH && weighted && degrees[0] == 2 && degrees[1] == 2);
    CHECK(seen[0][1] == from[1] && seen[1][1] == to[1] && seen[2][0] == to[0] &&
          seen[3][0] == from[0]);
    MPI_Dist_graph_create_adjacent(WORLD, 2, from, MPI_UNWEIGHTED, 2, to, MPI_UNWEIGHTED,
                                   MPI_INFO_NULL, 0, &comm);
    exchange(comm, 2, from, (int[]){0, 1});
}

/* ---- As a library does it: an attribute holds a private communicator. ---- */

static int privates;

static int copy_private(MPI_Comm comm, int key, void *state, void *value, void *copy, int *flag)
{
    (void)comm, (void)key, (void)state;
    privates++;
    *flag = 1;
    return MPI_Comm_dup(*(MPI_Comm *)value, *(MPI_Comm **)copy = allocate(1, sizeof(MPI_Comm)));
}

static int delete_private(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm, (void)key, (void)state;
    privates--;
    MPI_Barrier(*(MPI_Comm *)value);
    MPI_Comm_free(value);
    free(value);
    return MPI_SUCCESS;
}

static void attributes(void)
{
    MPI_Comm copy, *private;
    int key, plain, found, *limit;
    MPI_Comm_create_keyval(copy_private, delete_private, &key, NULL);
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &plain, NULL);
    copy_private(WORLD, key, NULL, &(MPI_Comm){WORLD}, &private, &found);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, private);
    MPI_Comm_set_attr(MPI_COMM_SELF, plain, &plain);
    MPI_Comm_free_keyval(&key);
    MPI_Comm_dup(MPI_COMM_SELF, &copy);
    MPI_Comm_get_attr(copy, plain, &limit, &found);
    CHECK(privates == 2 && found && limit == &plain);
    MPI_Comm_delete_attr(copy, plain);
    MPI_Comm_get_attr(copy, plain, &limit, &found);
    MPI_Comm_free(&copy);
    CHECK(privates == 1 && !found);
    MPI_Comm_get_attr(WORLD, MPI_TAG_UB, &limit, &found);
    CHECK(found && *limit == 2147483647);
}

static int handled;

static void on_error(MPI_Comm *comm, int *error, ...)
{
    char name[MPI_MAX_OBJECT_NAME];
    MPI_Comm_get_name(*comm, name, &(int){0});
    CHECK(strcmp(name, "solver") == 0);
    MPI_Error_class(*error, &handled);
}

static void handlers(void)
{
    MPI_Comm comm;
    MPI_Errhandler handler, found;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_name(comm, "solver");
    MPI_Comm_create_errhandler(on_error, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    MPI_Comm_get_errhandler(comm, &found);
    CHECK(found == handler);
    MPI_Errhandler_free(&handler);
    CHECK(MPI_Send(NULL, 0, MPI_INT, size, 0, comm) == MPI_ERR_RANK && handled == MPI_ERR_RANK);
    CHECK(MPI_Comm_call_errhandler(comm, MPI_ERR_TAG) == MPI_SUCCESS && handled == MPI_ERR_TAG);
}

static void infos(void)
{
    MPI_Info info, copy;
    char text[MPI_MAX_INFO_KEY + 1];
    int found, number;
    MPI_Info_create(&info);
    MPI_Info_set(info, "colour", "red");
    MPI_Info_set(info, "shape", "round");
    MPI_Info_set(info, "shape", "square");
    MPI_Info_dup(info, &copy);
    MPI_Info_free(&info);
    MPI_Info_delete(copy, "colour");
    MPI_Info_get_nkeys(copy, &number);
    MPI_Info_get_nthkey(copy, 0, text);
    CHECK(number == 1 && strcmp(text, "shape") == 0);
    MPI_Info_get_valuelen(copy, "shape", &number, &found);
    MPI_Info_get(copy, "shape", 3, text, &found);
    CHECK(found && number == 6 && strcmp(text, "squ") == 0);
    MPI_Info_get(copy, "colour", 3, text, &found);
    CHECK(!found);
}

int main(int argc, char **argv)
{
    (void)argv;
    start(MPI_THREAD_SINGLE);
    groups();
    MPI_Comm cells = grid();
    if (argc > 1 && rank > 0) {
        MPI_Neighbor_allgather(&rank, 1, MPI_INT, (int[4]){0}, 1, MPI_INT, cells);
    }
    graph();
    attributes();
    handlers();
    infos();
    finish();
    CHECK(privates == 0);
    return 0;
}
