/* An output file that takes its name only once it is complete. Until then an existing file of
 * that name is untouched, and where the file system allows, a kill leaves nothing behind. */
#ifndef HANGAR_TRACES_STAGED_FILE_H
#define HANGAR_TRACES_STAGED_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "engine/base/status.h"

#define STAGED_FILE_SUFFIX ".unfinished"

struct staged_file;

/* NULL if `path` cannot be written. A pipe or a device is written directly. */
struct staged_file *staged_file_open(const char *path, struct hangar_error *error);

/* Likewise, but meanwhile the file is PATH.unfinished, with a number after it if that is taken, and
 * outlives a kill. */
struct staged_file *staged_file_open_lasting(const char *path, struct hangar_error *error);

const char *staged_file_path(const struct staged_file *file);
const char *staged_file_lasting_path(const struct staged_file *file); /* NULL if it has none. */
int staged_file_fd(const struct staged_file *file);

/* After a failure, later writes do nothing and the commit reports it. */
void staged_file_write(struct staged_file *file, const void *bytes, size_t length);

void staged_file_overwrite(struct staged_file *file, uint64_t offset, const void *bytes,
                           size_t length);
int staged_file_failure(const struct staged_file *file); /* An errno, or 0. */

/* Goes back to the first `length` bytes, and forgets any failure. False if the file is written
 * directly. */
bool staged_file_rewind(struct staged_file *file, uint64_t length);

/* Each frees the file. Discarding NULL does nothing. */
enum hangar_status staged_file_commit(struct staged_file *file, struct hangar_error *error);
void staged_file_discard(struct staged_file *file);
void staged_file_abandon(struct staged_file *file); /* Leaves it at its lasting path. */

#endif
