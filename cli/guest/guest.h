/* Soft-RoCE for a machine that has none: Debian's kernel under QEMU, with the host's files. */
#ifndef HANGAR_CLI_GUEST_GUEST_H
#define HANGAR_CLI_GUEST_GUEST_H

#include "cli/options/options.h"

#define GUEST_COMMAND "guest"

/* Whether the kernel that we run on has an rxe device that is up. In the guest it has. */
bool guest_rxe_is_here(void);

/* Why neither this kernel nor a guest can give us one, with the cure, or NULL. */
const char *guest_obstacle(void);

/* `hangar guest`. Returns the status to exit with. */
int guest_command(struct words words);

/* Has the guest perform `hangar name words...`, from which `options` were parsed. Returns as a
 * command does. */
int guest_delegate(const char *name, struct words words, const struct options *options,
                   json_t **result);

/* If this process is such a delegate, sends its result and trace back to the host. */
void guest_redirect_outputs(struct options *options);

#endif
