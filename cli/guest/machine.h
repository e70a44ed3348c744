/* The QEMU process. */
#ifndef HANGAR_CLI_GUEST_MACHINE_H
#define HANGAR_CLI_GUEST_MACHINE_H

#include <sys/types.h>

#include "cli/guest/spec.h"
#include "engine/base/status.h"

struct machine {
    pid_t pid;   /* 0 while there is none. */
    int console; /* A file of what QEMU and the guest's kernel have said. */
};

/* Gives the host's end of the port. The machine cannot outlive this process. */
enum hangar_status machine_start(struct machine *machine, const struct machine_spec *spec,
                                 int *port, struct hangar_error *error);

/* `last_words` gets the end of the console. */
void machine_stop(struct machine *machine, char *last_words, size_t capacity);

#endif
