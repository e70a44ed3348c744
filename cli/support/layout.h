/* Finds the parts of the installation from the path of the running executable. */
#ifndef HANGAR_CLI_LAYOUT_H
#define HANGAR_CLI_LAYOUT_H

#include <limits.h>

struct path {
    char text[PATH_MAX];
};

/* The absolute form of a path that starts at the folder above bin/. */
__attribute__((format(printf, 1, 2))) struct path layout_path(const char *format, ...);

#endif
