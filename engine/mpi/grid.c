/* Cartesian topologies. Ranks lie in row-major order. */
#include <limits.h>
#include <string.h>

#include "engine/base/collective_tags.h"
#include "engine/mpi/topology.h"

/* The ranks between neighbours in a dimension. */
static int stride_of(const struct mpi_topology *grid, int dimension)
{
    int stride = 1;
    for (int i = dimension + 1; i < grid->ndims; i++) {
        stride *= grid->dims[i];
    }
    return stride;
}

static int coordinate_of(const struct mpi_topology *grid, int rank, int dimension)
{
    return rank / stride_of(grid, dimension) % grid->dims[dimension];
}

/* Wraps round if the dimension is periodic; -1 off its ends if it is not. */
static int place_in(const struct mpi_topology *grid, int dimension, long coordinate)
{
    long length = grid->dims[dimension], wrapped = (coordinate % length + length) % length;
    return wrapped == coordinate || grid->periods[dimension] ? (int)wrapped : -1;
}

static int shifted(const struct mpi_topology *grid, int rank, int dimension, long distance)
{
    int from = coordinate_of(grid, rank, dimension),
        to = place_in(grid, dimension, from + distance);
    return to >= 0 ? rank + (to - from) * stride_of(grid, dimension) : MPI_PROC_NULL;
}

/* Gives `comm` the dimensions that are `kept`, or all of them if that is NULL. */
static void lay_out(struct mpi_comm *comm, int ndims, const int *dims, const int *periods,
                    const int *kept)
{
    int count = 0;
    for (int i = 0; i < ndims; i++) {
        count += kept == NULL || kept[i];
    }
    struct mpi_topology *grid = mpi_topology_create(MPI_CART, 2 * count, 2 * count, count);
    for (int i = 0, next = 0; i < ndims; i++) {
        if (kept == NULL || kept[i]) {
            grid->dims[next] = dims[i];
            grid->periods[next++] = periods[i] != 0;
        }
    }
    for (int edge = 0; edge < 2 * count; edge++) {
        grid->sources[edge] = grid->destinations[edge] =
            shifted(grid, comm->team.rank, edge / 2, edge % 2 == 0 ? -1 : 1);
    }
    comm->topology = grid;
}

/* ---- Creating one. ---- */

/* 0 after an error. */
static int32_t check_grid_size(struct mpi_call *call, int ndims, const int *dims)
{
    int64_t size = 1;
    bool valid = mpi_check_range(call, MPI_ERR_DIMS, "ndims", ndims, 0, INT_MAX);
    for (int i = 0; valid && i < ndims; i++) {
        size *= dims[i];
        valid = mpi_check_range(call, MPI_ERR_DIMS, "a dimension", dims[i], 1, INT_MAX) &&
                (size <= call->comm->team.size ||
                 mpi_fail(call, MPI_ERR_ARG, "the grid has more places than comm's %d ranks",
                          call->comm->team.size));
    }
    return valid ? (int32_t)size : 0;
}

int PMPI_Cart_create(MPI_Comm comm, int ndims, const int dims[], const int periods[], int reorder,
                     MPI_Comm *newcomm)
{
    MPI_CALL(call, CALL_MPI_CART_CREATE);
    mpi_record_comm(&call, comm);
    mpi_record(&call, ndims);
    mpi_record_array(&call, dims, ndims);
    mpi_record_array(&call, periods, ndims);
    mpi_record(&call, reorder != 0);
    mpi_record_pointer(&call, newcomm, true);
    int32_t size =
        mpi_begin(&call) && mpi_check_intra(&call) ? check_grid_size(&call, ndims, dims) : 0;
    struct mpi_comm *created =
        size > 0 ? mpi_comm_split(&call, TAG_CART_CREATE,
                                  call.comm->team.rank < size ? 0 : MPI_UNDEFINED, 0, newcomm)
                 : NULL;
    if (created != NULL) {
        lay_out(created, ndims, dims, periods, NULL);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Cart_create);

static int dimensions_of(const struct mpi_comm *comm)
{
    return comm != NULL && comm->topology != NULL ? comm->topology->ndims : 0;
}

/* NULL after an error. */
static const struct mpi_topology *begin_on_grid(struct mpi_call *call)
{
    return mpi_begin(call) ? mpi_check_topology(call, MPI_CART) : NULL;
}

int PMPI_Cart_sub(MPI_Comm comm, const int remain_dims[], MPI_Comm *newcomm)
{
    MPI_CALL(call, CALL_MPI_CART_SUB);
    mpi_record_comm(&call, comm);
    mpi_record_array(&call, remain_dims, dimensions_of(call.comm));
    mpi_record_pointer(&call, newcomm, true);
    const struct mpi_topology *grid = begin_on_grid(&call);
    int color = 0;
    for (int i = 0; grid != NULL && i < grid->ndims; i++) {
        color +=
            remain_dims[i] ? 0 : coordinate_of(grid, call.comm->team.rank, i) * stride_of(grid, i);
    }
    struct mpi_comm *created =
        grid != NULL ? mpi_comm_split(&call, TAG_CART_SUB, color, 0, newcomm) : NULL;
    if (created != NULL) {
        lay_out(created, grid->ndims, grid->dims, grid->periods, remain_dims);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Cart_sub);

/* ---- Questions. ---- */

static bool check_room(struct mpi_call *call, const struct mpi_topology *grid, int maxdims)
{
    return grid != NULL &&
           mpi_check_range(call, MPI_ERR_ARG, "maxdims", maxdims, grid->ndims, INT_MAX);
}

int PMPI_Cartdim_get(MPI_Comm comm, int *ndims)
{
    MPI_CALL(call, CALL_MPI_CARTDIM_GET);
    mpi_record_comm(&call, comm);
    mpi_record_pointer(&call, ndims, true);
    if (begin_on_grid(&call) != NULL) {
        *ndims = dimensions_of(call.comm);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Cartdim_get);

int PMPI_Cart_get(MPI_Comm comm, int maxdims, int dims[], int periods[], int coords[])
{
    MPI_CALL(call, CALL_MPI_CART_GET);
    mpi_record_comm(&call, comm);
    mpi_record(&call, maxdims);
    mpi_record_pointer(&call, dims, maxdims > 0);
    mpi_record_pointer(&call, periods, maxdims > 0);
    mpi_record_pointer(&call, coords, maxdims > 0);
    const struct mpi_topology *grid = begin_on_grid(&call);
    for (int i = 0; check_room(&call, grid, maxdims) && i < grid->ndims; i++) {
        dims[i] = grid->dims[i];
        periods[i] = grid->periods[i];
        coords[i] = coordinate_of(grid, call.comm->team.rank, i);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Cart_get);

int PMPI_Cart_coords(MPI_Comm comm, int rank, int maxdims, int coords[])
{
    MPI_CALL(call, CALL_MPI_CART_COORDS);
    mpi_record_comm(&call, comm);
    mpi_record(&call, rank);
    mpi_record(&call, maxdims);
    mpi_record_pointer(&call, coords, maxdims > 0);
    const struct mpi_topology *grid = begin_on_grid(&call);
    if (check_room(&call, grid, maxdims) && mpi_check_rank(&call, MPI_ERR_RANK, "rank", rank, "")) {
        for (int i = 0; i < grid->ndims; i++) {
            coords[i] = coordinate_of(grid, rank, i);
        }
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Cart_coords);

static void find_rank(struct mpi_call *call, const struct mpi_topology *grid, const int *coords,
                      int *rank)
{
    int found = 0;
    for (int i = 0; i < grid->ndims; i++) {
        int place = place_in(grid, i, coords[i]);
        if (place < 0) {
            mpi_fail(
                call, MPI_ERR_ARG,
                "coords[%d] is %d, but must be from 0 to %d, as that dimension is not periodic", i,
                coords[i], grid->dims[i] - 1);
            return;
        }
        found = found * grid->dims[i] + place;
    }
    *rank = found;
}

int PMPI_Cart_rank(MPI_Comm comm, const int coords[], int *rank)
{
    MPI_CALL(call, CALL_MPI_CART_RANK);
    mpi_record_comm(&call, comm);
    mpi_record_array(&call, coords, dimensions_of(call.comm));
    mpi_record_pointer(&call, rank, true);
    const struct mpi_topology *grid = begin_on_grid(&call);
    if (grid != NULL) {
        find_rank(&call, grid, coords, rank);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Cart_rank);

int PMPI_Cart_shift(MPI_Comm comm, int direction, int disp, int *source, int *dest)
{
    MPI_CALL(call, CALL_MPI_CART_SHIFT);
    mpi_record_comm(&call, comm);
    mpi_record(&call, direction);
    mpi_record(&call, disp);
    mpi_record_pointer(&call, source, true);
    mpi_record_pointer(&call, dest, true);
    const struct mpi_topology *grid = begin_on_grid(&call);
    if (grid != NULL &&
        mpi_check_range(&call, MPI_ERR_DIMS, "direction", direction, 0, grid->ndims - 1)) {
        *source = shifted(grid, call.comm->team.rank, direction, -(long)disp);
        *dest = shifted(grid, call.comm->team.rank, direction, disp);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Cart_shift);

/* ---- Choosing dimensions. ---- */

enum {
    MOST_FACTORS = 31, /* Of an int, other than 1. */
    MOST_DIVISORS = 1600
};

struct factoring {
    int divisors[MOST_DIVISORS], divisor_count; /* Ascending. */
    int count;
    int trial[MOST_FACTORS], best[MOST_FACTORS]; /* Descending. */
};

static void find_divisors(struct factoring *search, int product)
{
    int count = 0;
    for (int divisor = 1; divisor <= product / divisor; divisor++) {
        if (product % divisor == 0) {
            search->divisors[count++] = divisor;
        }
    }
    for (int i = count - 1; i >= 0; i--) {
        if (search->divisors[i] != product / search->divisors[i]) {
            search->divisors[count++] = product / search->divisors[i];
        }
    }
    search->divisor_count = count;
}

/* Whether `count` factors of at most `largest` can make `product`. */
static bool can_reach(int largest, int count, int product)
{
    int64_t reached = 1;
    for (; count > 0 && reached < product; count--) {
        reached *= largest;
    }
    return reached >= product;
}

/* The best factors are those whose first and last are closest; among equals, the first found. */
static void factor(struct factoring *search, int index, int product)
{
    int last = search->count - 1, *trial = search->trial, *best = search->best;
    if (index > last) {
        if (product == 1 && (best[0] == 0 || trial[0] - trial[last] < best[0] - best[last])) {
            memcpy(best, trial, sizeof search->best);
        }
        return;
    }
    for (int i = product > 1; i < search->divisor_count; i++) {
        int divisor = trial[index] = search->divisors[i];
        if (divisor > product || (index > 0 && divisor > trial[index - 1])) {
            return;
        }
        bool promising = best[0] == 0 || trial[0] - divisor < best[0] - best[last];
        if (promising && product % divisor == 0 && can_reach(divisor, last - index + 1, product)) {
            factor(search, index + 1, product / divisor);
        }
    }
}

/* What the dimensions that are still 0 must multiply to, and how many they are. 0 after an error.
 */
static int check_free_product(struct mpi_call *call, int nnodes, int ndims, const int *dims,
                              int *free_count)
{
    int product = nnodes;
    for (int i = 0; i < ndims && product > 0; i++) {
        *free_count += dims[i] == 0;
        product = dims[i] == 0                            ? product
                  : dims[i] > 0 && product % dims[i] == 0 ? product / dims[i]
                                                          : 0;
    }
    if (product <= 0 || ndims < 0 || (*free_count == 0 && product != 1)) {
        mpi_fail(call, MPI_ERR_DIMS,
                 "%d nodes cannot fill a grid of %d dimensions with those that are given", nnodes,
                 ndims);
        return 0;
    }
    return product;
}

int PMPI_Dims_create(int nnodes, int ndims, int dims[])
{
    MPI_CALL(call, CALL_MPI_DIMS_CREATE);
    mpi_record(&call, nnodes);
    mpi_record(&call, ndims);
    mpi_record_array(&call, dims, ndims);
    int free_count = 0;
    int product =
        mpi_begin(&call) ? check_free_product(&call, nnodes, ndims, dims, &free_count) : 0;
    if (product > 0 && free_count > 0) {
        struct factoring search = {.count = free_count < MOST_FACTORS ? free_count : MOST_FACTORS};
        find_divisors(&search, product);
        factor(&search, 0, product);
        for (int i = 0, next = 0; i < ndims; i++) {
            dims[i] = dims[i] != 0 ? dims[i] : next < search.count ? search.best[next++] : 1;
        }
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Dims_create);
