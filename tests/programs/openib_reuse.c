/* Sends from one address again and again, with new pages behind it each time. A registration that
 * outlived its memory would have the adapter read the old pages. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <malloc.h>
#include <stdint.h>
#include <sys/mman.h>

#include "mpi_check.h"

enum {
    BYTES = 256 * 1024,
    PROTECTION = PROT_READ | PROT_WRITE,
    ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS
};

static char *by_free(char *buffer)
{
    free(buffer);
    return malloc(BYTES);
}

static char *by_munmap(char *buffer)
{
    munmap(buffer, BYTES);
    return mmap(buffer, BYTES, PROTECTION, ANONYMOUS, -1, 0);
}

static char *by_mapping_over(char *buffer)
{
    return mmap(buffer, BYTES, PROTECTION, ANONYMOUS | MAP_FIXED, -1, 0);
}

static char *by_mremap(char *buffer)
{
    void *fresh = mmap(NULL, BYTES, PROTECTION, ANONYMOUS, -1, 0);
    return mremap(fresh, BYTES, BYTES, MREMAP_MAYMOVE | MREMAP_FIXED, buffer);
}

static char *by_madvise(char *buffer)
{
    madvise(buffer, BYTES, MADV_DONTNEED);
    return buffer;
}

/* Twice, so that the second send finds the registration in the cache. */
static void pass_on(char *buffer)
{
    static unsigned seed;
    for (int i = 0; i < 2; i++) {
        seed++;
        if (rank == 0) {
            fill(buffer, BYTES, seed);
            MPI_Send(buffer, BYTES, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
        } else {
            MPI_Recv(buffer, BYTES, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            CHECK(is_filled(buffer, BYTES, seed));
        }
    }
}

static void renew(char *buffer, char *(*how)(char *))
{
    uintptr_t address = (uintptr_t)buffer;
    buffer = how(buffer);
    CHECK((uintptr_t)buffer == address);
    pass_on(buffer);
}

int main(void)
{
    mallopt(M_MMAP_THRESHOLD, BYTES / 2);
    start(MPI_THREAD_SINGLE);
    char *mapping = mmap(NULL, BYTES, PROTECTION, ANONYMOUS, -1, 0);
    pass_on(mapping);
    renew(mapping, by_munmap);
    renew(mapping, by_mapping_over);
    renew(mapping, by_mremap);
    renew(mapping, by_madvise);
    char *block = malloc(BYTES);
    pass_on(block);
    renew(block, by_free);
    return finish();
}
