/* The guest's kernel and initramfs, which the script make-image keeps in the user's cache. */
#ifndef HANGAR_CLI_GUEST_IMAGE_H
#define HANGAR_CLI_GUEST_IMAGE_H

#include <stdbool.h>

#include "cli/support/layout.h"

/* What this machine lacks to boot a guest, with the cure, or NULL. Downloads nothing. */
const char *image_obstacle(void);

/* Builds the image if the cache has none. Reports its progress and any failure. */
bool image_obtain(struct path *folder);

#endif
