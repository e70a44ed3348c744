/* Sends from one address again and again, with new pages behind it each time. A registration that
 * outlived its memory would have the adapter read the old pages. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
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

static void *pass_on_from_stack(void *unused)
{
    char buffer[BYTES];
    pass_on(buffer);
    return unused;
}

static void use_a_thread(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, pass_on_from_stack, NULL) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
}

static void use_a_library(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    CHECK(library != NULL);
    char *buffers = dlsym(library, "buffers");
    pass_on(buffers + (size_t)rank * BYTES); /* Simulated ranks share a library. */
    CHECK(dlclose(library) == 0);
}

/* The argument is a library whose `buffers` has room for two. */
int main(int argc, char **argv)
{
    mallopt(M_MMAP_THRESHOLD, BYTES / 2);
    start(MPI_THREAD_SERIALIZED);
    CHECK(argc == 2);
    char *mapping = mmap(NULL, BYTES, PROTECTION, ANONYMOUS, -1, 0);
    pass_on(mapping);
    renew(mapping, by_munmap);
    renew(mapping, by_mapping_over);
    renew(mapping, by_mremap);
    renew(mapping, by_madvise);
    char *block = malloc(BYTES);
    pass_on(block);
    renew(block, by_free);
    use_a_library(argv[1]);
    use_a_library(argv[1]);
    use_a_thread();
    use_a_thread();
    return finish();
}
