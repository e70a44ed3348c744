#include "traces/export/archive.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/base/memory.h"
#include "traces/folder.h"

#define ANCHOR ".otf2"

static const char *const suffixes[] = {"", ".def", ANCHOR};

struct entry {
    char path[2 * PATH_MAX];
};

static struct entry entry_in(const char *folder, const char *name, const char *suffix)
{
    struct entry entry;
    snprintf(entry.path, sizeof(entry.path), "%s/%s%s", folder, name, suffix);
    return entry;
}

static bool has_type(struct entry entry, mode_t type)
{
    struct stat found;
    return lstat(entry.path, &found) == 0 && (found.st_mode & S_IFMT) == type;
}

static bool holds_only_locations(const char *path)
{
    DIR *folder = opendir(path);
    if (folder == NULL) {
        return false;
    }
    bool only = true;
    for (const struct dirent *item = NULL; only && (item = readdir(folder)) != NULL;) {
        only = fnmatch("@(.|..|+([0-9]).evt|+([0-9]).def)", item->d_name, FNM_EXTMATCH) == 0;
    }
    closedir(folder);
    return only;
}

static enum hangar_status check_room(const struct archive *archive, struct hangar_error *error)
{
    bool anchored = has_type(entry_in(archive->folder, archive->name, ANCHOR), S_IFREG);
    for (size_t i = 0; i < ARRAY_LENGTH(suffixes); i++) {
        struct entry entry = entry_in(archive->folder, archive->name, suffixes[i]);
        struct stat found;
        bool ours = i == 0 ? has_type(entry, S_IFDIR) && holds_only_locations(entry.path)
                           : has_type(entry, S_IFREG);
        if (lstat(entry.path, &found) == 0 && !(anchored && ours)) {
            return hangar_error_set(error, HANGAR_ERR_EXISTS,
                                    "%s is in the way, and is no part of an earlier OTF2 archive",
                                    entry.path);
        }
    }
    return HANGAR_OK;
}

static void split(struct archive *archive, const char *path)
{
    const char *name = basename(path);
    if (fnmatch("?*" ANCHOR, name, 0) == 0) {
        snprintf(archive->folder, sizeof(archive->folder), "%.*s", (int)max_size(name - path, 1),
                 name == path ? "." : path);
        snprintf(archive->name, sizeof(archive->name), "%.*s", (int)(strlen(name) - strlen(ANCHOR)),
                 name);
    } else {
        snprintf(archive->folder, sizeof(archive->folder), "%s", path);
        snprintf(archive->name, sizeof(archive->name), "traces");
        archive->made_folder = mkdir(path, ACCESSPERMS) == 0;
    }
}

enum hangar_status archive_open(struct archive *archive, const char *path,
                                struct hangar_error *error)
{
    *archive = (struct archive){0};
    split(archive, path);
    if (check_room(archive, error) != HANGAR_OK) {
        return HANGAR_ERR_EXISTS;
    }
    snprintf(archive->draft, sizeof(archive->draft), "%s/.hangar-XXXXXX", archive->folder);
    if (access(archive->folder, W_OK) != 0 || mkdtemp(archive->draft) == NULL) {
        return hangar_error_set(error, HANGAR_ERR_SYSTEM, "cannot write %s: %s", path,
                                strerror(errno));
    }
    return HANGAR_OK;
}

void archive_discard(struct archive *archive)
{
    folder_remove(archive->draft);
    if (archive->made_folder) {
        rmdir(archive->folder); /* Only if it is still empty. */
    }
}

/* Moves whichever of the entries exist. */
static bool move_entries(const struct archive *archive, const char *from, const char *to)
{
    for (size_t i = 0; i < ARRAY_LENGTH(suffixes); i++) {
        struct entry source = entry_in(from, archive->name, suffixes[i]);
        struct entry target = entry_in(to, archive->name, suffixes[i]);
        if (rename(source.path, target.path) != 0 && errno != ENOENT) {
            return false;
        }
    }
    return true;
}

/* The earlier archive goes into the draft, from where it can be put back. */
enum hangar_status archive_commit(struct archive *archive, struct hangar_error *error)
{
    struct entry earlier = entry_in(archive->draft, archive->name, ".old");
    bool cleared =
        mkdir(earlier.path, S_IRWXU) == 0 && move_entries(archive, archive->folder, earlier.path);
    enum hangar_status status = HANGAR_OK;
    if (!cleared || !move_entries(archive, archive->draft, archive->folder)) {
        status = hangar_error_set(error, HANGAR_ERR_SYSTEM, "cannot write in %s: %s",
                                  archive->folder, strerror(errno));
        if ((cleared && !move_entries(archive, archive->folder, archive->draft)) ||
            !move_entries(archive, earlier.path, archive->folder)) {
            return hangar_error_set(error, status,
                                    "cannot write in %s; the earlier archive is in %s",
                                    archive->folder, earlier.path);
        }
    }
    archive_discard(archive);
    return status;
}
