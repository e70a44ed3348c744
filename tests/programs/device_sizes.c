/* Sends from device to device, from host to device and from device to host, at every size up to the
 * first argument, around each power of two up to the second, and around each further one. With
 * "unmatched", each rank begins with a short send that nobody receives. */
#include "mpi_check.h"

enum {
    GUARD_BYTES = 8
};

static char *host, *device, *expected;

/* Each message starts somewhere else in the pattern. The bytes after it must stay as they were. */
static void pass(int bytes, int from_device, int to_device)
{
    static int messages;
    static const char guard[GUARD_BYTES] = "guarded";
    const char *data = expected + messages++ % 251;
    char *buffer = (rank == 0 ? from_device : to_device) ? device : host;
    if (rank == 0) {
        MPIX_Memcpy(buffer, data, bytes);
        MPI_Send(buffer, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
        return;
    }
    MPIX_Memcpy(buffer + bytes, guard, GUARD_BYTES);
    MPI_Recv(buffer, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPIX_Memcpy(host, buffer, bytes + GUARD_BYTES);
    CHECK(memcmp(host, data, (size_t)bytes) == 0 && memcmp(host + bytes, guard, GUARD_BYTES) == 0);
}

static void pass_around(int bytes)
{
    pass(bytes - 1, 0, 1);
    pass(bytes, 1, 1);
    pass(bytes + 1, 1, 0);
}

int main(int argc, char **argv)
{
    start(MPI_THREAD_SINGLE);
    int most_bytes = (int)strtol(argv[2], NULL, 10);
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_memory_alloc_kinds", "device");
    MPI_Alloc_mem(most_bytes + 2 * GUARD_BYTES, info, &device);
    MPI_Info_free(&info);
    host = allocate(most_bytes + 2 * GUARD_BYTES, 1);
    expected = allocate(most_bytes + 256, 1);
    fill(expected, most_bytes + 256, 1);
    if (strcmp(argv[1], "unmatched") == 0) {
        MPI_Send(device, 8, MPI_BYTE, 1 - rank, 1, MPI_COMM_WORLD);
    }
    for (int bytes = 1; bytes <= strtol(argv[1], NULL, 10); bytes++) {
        pass(bytes, 1, 1);
    }
    for (int bytes = 1; bytes <= most_bytes; bytes *= 2) {
        pass_around(bytes);
    }
    for (int i = 3; i < argc; i++) {
        int bytes = (int)strtol(argv[i], NULL, 10);
        pass_around(bytes);
        pass_around(bytes + 1);
    }
    MPI_Free_mem(device);
    return finish();
}
