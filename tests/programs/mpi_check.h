/* What the self-checking MPI programs share. A failed check aborts the job with status 99. */
#ifndef HANGAR_TESTS_MPI_CHECK_H
#define HANGAR_TESTS_MPI_CHECK_H

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LENGTH(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define CHECK(condition) ((condition) ? (void)0 : check_failed(#condition, __FILE__, __LINE__))

static int rank, size;

__attribute__((noreturn)) static inline void check_failed(const char *condition, const char *file,
                                                          int line)
{
    fprintf(stderr, "rank %d: %s:%d: failed: %s\n", rank, file, line, condition);
    MPI_Abort(MPI_COMM_WORLD, 99);
    exit(99);
}

static inline void start(int thread_level)
{
    int provided;
    MPI_Init_thread(NULL, NULL, thread_level, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    CHECK(provided == thread_level);
}

static inline int finish(void)
{
    MPI_Finalize();
    if (rank == 0) {
        puts("passed");
    }
    return 0;
}

static inline void *allocate(size_t count, size_t item_bytes)
{
    void *memory = calloc(count + 1, item_bytes);
    CHECK(memory != NULL);
    return memory;
}

static inline int count_of(const MPI_Status *status, MPI_Datatype datatype)
{
    int count;
    MPI_Get_count(status, datatype, &count);
    return count;
}

/* Data in which a misplaced piece shows. */
static inline unsigned char pattern(unsigned seed, size_t index)
{
    return (unsigned char)(((unsigned)index + seed * 7919u) * 2654435761u >> 24);
}

static inline void fill(void *buffer, size_t bytes, unsigned seed)
{
    for (size_t i = 0; i < bytes; i++) {
        ((unsigned char *)buffer)[i] = pattern(seed, i);
    }
}

static inline int is_filled(const void *buffer, size_t bytes, unsigned seed)
{
    for (size_t i = 0; i < bytes; i++) {
        if (((const unsigned char *)buffer)[i] != pattern(seed, i)) {
            return 0;
        }
    }
    return 1;
}

#endif
