/* Files that are read or written in one piece, and their names. */
#ifndef HANGAR_CLI_SUPPORT_WHOLE_FILE_H
#define HANGAR_CLI_SUPPORT_WHOLE_FILE_H

#include <stdbool.h>
#include <stddef.h>

#include "cli/support/layout.h"

struct path path_in(const char *folder, const char *name);

/* The bytes and a zero after them, which the caller frees; or NULL with errno set. */
char *whole_file_read(const char *path, size_t *length);

/* These say what went wrong, and then leave an earlier file of that name as it was. */
bool whole_file_write(const char *path, const char *bytes, size_t length);
bool whole_file_copy(const char *from, const char *to);

/* As `mkdir -p`. Says what went wrong. */
bool folder_make(const char *path);

#endif
