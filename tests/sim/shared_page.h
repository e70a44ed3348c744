/* The memory that the test driver shares with every process, through the descriptor SHARED_FD. */
#ifndef HANGAR_TESTS_SIM_SHARED_PAGE_H
#define HANGAR_TESTS_SIM_SHARED_PAGE_H

#include <stdint.h>

struct shared_page {
    struct shared_page *common; /* The driver's mapping. */
    uint32_t word;
    /* A buffer for the driver to double once all else is quiet. It then wakes request_bytes. */
    int requester;
    void *request;
    uint32_t request_bytes;
};

#endif
