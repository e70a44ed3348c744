#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/support/words.h"
#include "engine/base/memory.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t length, size_t capacity, unsigned seed);

static const struct {
    const char *name;
    fuzz_fn *run;
} targets[] = {
    {"faults", fuzz_faults},         {"queues", fuzz_queues},     {"hostfile", fuzz_hostfile},
    {"parameters", fuzz_parameters}, {"platform", fuzz_platform}, {"scenario", fuzz_scenario},
    {"handshake", fuzz_handshake},   {"frames", fuzz_frames},     {"ofi", fuzz_ofi},
    {"openib", fuzz_openib},         {"udcm", fuzz_udcm},         {"rdmacm", fuzz_rdmacm},
    {"runtime", fuzz_runtime},       {"cluster", fuzz_cluster},   {"osu", fuzz_osu},
    {"trace", fuzz_trace},
};

static fuzz_fn *chosen;

char *fuzz_file(const uint8_t *bytes, size_t length)
{
    static int fd = -1;
    static char path[32];
    if (fd < 0) {
        fd = memfd_create("input", 0);
        snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
    }
    assert(ftruncate(fd, (off_t)length) == 0 && pwrite(fd, bytes, length, 0) == (ssize_t)length);
    return path;
}

char *fuzz_text(const uint8_t *bytes, size_t length)
{
    return memcpy(memory_zeroed(length + 1, 1), bytes, length);
}

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    const char *name = *argc > 1 ? after_prefix((*argv)[1], "--target=") : NULL;
    for (size_t i = 0; i < ARRAY_LENGTH(targets); i++) {
        if (name == NULL) {
            puts(targets[i].name);
        } else if (strcmp(name, targets[i].name) == 0) {
            chosen = targets[i].run;
        }
    }
    if (chosen == NULL) {
        fputs("usage: hangar_fuzz --target=NAME [libFuzzer's options]\n", stderr);
        exit(2);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    chosen(bytes, length);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t length, size_t capacity, unsigned seed)
{
    return chosen == fuzz_trace && seed % 16 != 0 ? fuzz_mutate_trace(bytes, length, capacity, seed)
                                                  : LLVMFuzzerMutate(bytes, length, capacity);
}
