/* The fuzz targets. One program holds them all, and --target=NAME chooses. */
#ifndef HANGAR_TESTS_FUZZ_H
#define HANGAR_TESTS_FUZZ_H

#include <stddef.h>
#include <stdint.h>

enum {
    FUZZ_RANKS = 4
};

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t length, size_t capacity);

/* A path at which the bytes can be read, until the next call. */
char *fuzz_file(const uint8_t *bytes, size_t length);

/* The bytes and a NUL, for the caller to free. */
char *fuzz_text(const uint8_t *bytes, size_t length);

/* What a wire half hands up goes to the PML's parser. */
void fuzz_pml_header(int32_t peer, uint8_t tag, const void *data, size_t bytes);

typedef void fuzz_fn(const uint8_t *bytes, size_t length);

fuzz_fn fuzz_faults, fuzz_queues, fuzz_hostfile, fuzz_parameters, fuzz_platform, fuzz_scenario;
fuzz_fn fuzz_handshake, fuzz_frames, fuzz_ofi, fuzz_openib, fuzz_udcm, fuzz_rdmacm;
fuzz_fn fuzz_runtime, fuzz_cluster, fuzz_osu, fuzz_trace;

/* Changes what a section holds, and makes the checksums right again. */
size_t fuzz_mutate_trace(uint8_t *bytes, size_t length, size_t capacity, unsigned seed);

#endif
