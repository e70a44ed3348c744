/* Stages the three entries of an OTF2 archive: NAME.otf2, NAME.def and the folder NAME. */
#ifndef HANGAR_EXPORT_ARCHIVE_H
#define HANGAR_EXPORT_ARCHIVE_H

#include <limits.h>
#include <stdbool.h>

#include "engine/base/status.h"

struct archive {
    char folder[PATH_MAX], name[NAME_MAX + 1];
    char draft[PATH_MAX + 16]; /* The folder in which to write it. */
    bool made_folder;
};

/* `path` is the anchor if it ends in .otf2, and otherwise the folder for traces.otf2. It is refused
 * if something that is no archive is in the way. */
enum hangar_status archive_open(struct archive *archive, const char *path,
                                struct hangar_error *error);

/* Each removes the draft. */
enum hangar_status archive_commit(struct archive *archive, struct hangar_error *error);
void archive_discard(struct archive *archive);

#endif
