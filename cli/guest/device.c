#include <glob.h>
#include <string.h>
#include <unistd.h>

#include "cli/guest/guest.h"
#include "cli/guest/image.h"
#include "cli/guest/server.h"

static bool attribute_is(const char *device, const char *name, const char *expected)
{
    struct path path;
    snprintf(path.text, sizeof(path.text), "%s/%s", device, name);
    FILE *file = fopen(path.text, "re");
    if (file == NULL) {
        return false;
    }
    char value[80];
    bool equal = fgets(value, sizeof(value), file) != NULL && strcmp(value, expected) == 0;
    fclose(file);
    return equal;
}

/* A container may see its host's devices in /sys without having their files in /dev. */
bool guest_rxe_is_here(void)
{
    glob_t devices = {0};
    bool found = false;
    if (access("/dev/infiniband", X_OK) == 0 &&
        glob("/sys/class/infiniband/*", 0, NULL, &devices) == 0) {
        for (size_t i = 0; i < devices.gl_pathc && !found; i++) {
            found = attribute_is(devices.gl_pathv[i], "node_desc", "rxe\n") &&
                    attribute_is(devices.gl_pathv[i], "ports/1/state", "4: ACTIVE\n");
        }
    }
    globfree(&devices);
    return found;
}

const char *guest_obstacle(void)
{
    return guest_rxe_is_here() || server_shared_address() != NULL ? NULL : image_obstacle();
}
