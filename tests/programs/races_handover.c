/* A thread frees and replaces an operation that another has used. Atomic flags order the two, which
 * no library can see. With `overlap` the other's call is still under way; with `returned` or
 * `serialized` it is not. */
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "mpi_check.h"

static MPI_Op op;
static int overlap;
static atomic_int used, replaced;

static void await(const atomic_int *flag)
{
    while (!*flag) {
        usleep(100);
    }
}

static void combine(void *in, void *inout, int *count, MPI_Datatype *datatype)
{
    (void)in, (void)inout, (void)count, (void)datatype;
    if (overlap) {
        used = 1;
        await(&replaced);
    }
}

static void *use(void *argument)
{
    int in = 0, inout = 0;
    MPI_Reduce_local(&in, &inout, 1, MPI_INT, op); /* the use */
    used = 1;
    return argument;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    overlap = strcmp(argv[1], "overlap") == 0;
    start(strcmp(argv[1], "serialized") == 0 ? MPI_THREAD_SERIALIZED : MPI_THREAD_MULTIPLE);
    MPI_Op_create(combine, 1, &op);

    pthread_t thread;
    pthread_create(&thread, NULL, use, NULL);
    await(&used);
    MPI_Op_free(&op);
    MPI_Op_create(combine, 1, &op); /* the replacement */
    replaced = 1;
    pthread_join(thread, NULL);
    MPI_Op_free(&op);
    return finish();
}
