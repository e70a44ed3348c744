/* An output file that takes its name only once it is complete. Until then an existing file of
 * that name is untouched, and where the file system allows, a kill leaves nothing behind. */
#ifndef HANGAR_TRACES_STAGED_FILE_H
#define HANGAR_TRACES_STAGED_FILE_H

#include <stddef.h>

#include "engine/base/status.h"

struct staged_file;

/* NULL if `path` cannot be written. A pipe or a device is written directly. */
struct staged_file *staged_file_open(const char *path, struct hangar_error *error);

/* After a failure, later writes do nothing and the commit reports it. */
void staged_file_write(struct staged_file *file, const void *bytes, size_t length);

/* Each frees the file. Discarding NULL does nothing. */
enum hangar_status staged_file_commit(struct staged_file *file, struct hangar_error *error);
void staged_file_discard(struct staged_file *file);

#endif
