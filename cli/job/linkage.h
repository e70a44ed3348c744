/* Reads how a program is linked, following its libraries as the loader would. */
#ifndef HANGAR_CLI_JOB_LINKAGE_H
#define HANGAR_CLI_JOB_LINKAGE_H

#include <stdbool.h>

#include "cli/support/layout.h"

enum linkage_kind {
    LINKAGE_DYNAMIC,
    LINKAGE_STATIC,
    LINKAGE_SCRIPT,  /* Anything that is not ELF. */
    LINKAGE_FOREIGN, /* ELF that this machine cannot run. */
    LINKAGE_UNREADABLE,
};

struct linkage {
    enum linkage_kind kind;
    char open_mpi[32];     /* The soname of Open MPI's library, if it is needed; else empty. */
    struct path needed_by; /* The library that needs it; empty for the program itself. */
    bool thread_sanitizer; /* That runtime is needed, as a shared library. */
};

void linkage_read(const char *path, struct linkage *linkage);

#endif
