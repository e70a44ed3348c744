#include "cli/job/program.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/job/linkage.h"
#include "cli/scenario/scenario.h"
#include "cli/support/report.h"

/* NULL if the file can be run. */
static const char *obstacle(const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0) {
        return strerror(errno);
    }
    if (S_ISDIR(file.st_mode)) {
        return "it is a folder";
    }
    return S_ISREG(file.st_mode) && access(path, X_OK) == 0 ? NULL : "it is not executable";
}

bool program_find(const char *name, struct path *path)
{
    bool bare = strchr(name, '/') == NULL;
    const char *folder = bare ? getenv("PATH") : NULL;
    while (folder != NULL && *(folder += strspn(folder, ":")) != '\0') {
        size_t length = strcspn(folder, ":");
        snprintf(path->text, sizeof(path->text), "%.*s/%s", (int)length, folder, name);
        if (obstacle(path->text) == NULL) {
            return true;
        }
        folder += length;
    }
    snprintf(path->text, sizeof(path->text), "%s%s", bare ? "./" : "", name);
    if (bare && access(path->text, F_OK) != 0) {
        struct hangar_error error;
        hangar_error_set(&error, HANGAR_ERR_NOT_FOUND,
                         "cannot run %s: not found on PATH or in this folder", name);
        return scenario_refuse_missing(name, error.text);
    }
    const char *reason = obstacle(path->text);
    return reason == NULL || report_refusal("cannot run %s: %s", name, reason);
}

static bool refuse_open_mpi(const char *path, const struct linkage *linkage)
{
    bool direct = linkage->needed_by.text[0] == '\0';
    return report_refusal("%s is linked to Open MPI's %s%s%s, which Hangar cannot stand in for. "
                          "Rebuild it with hangar-mpicc, or capture it under its own mpirun",
                          path, linkage->open_mpi, direct ? "" : " through ",
                          linkage->needed_by.text);
}

bool program_check(const char *path, const struct world *world)
{
    struct linkage linkage;
    linkage_read(path, &linkage);
    if (linkage.open_mpi[0] != '\0') {
        return refuse_open_mpi(path, &linkage);
    }
    if (linkage.kind == LINKAGE_FOREIGN) {
        return report_refusal("cannot run %s: it is not a program for this kind of machine", path);
    }
    if (world->simulated && linkage.kind == LINKAGE_SCRIPT) {
        return report_refusal("%s is a script, and sim needs the executable itself; name that, or "
                              "use --on host",
                              path);
    }
    if (world->simulated && linkage.kind == LINKAGE_STATIC) {
        return report_refusal("%s is statically linked, so sim cannot take over its calls; link it "
                              "dynamically, or use --on host",
                              path);
    }
    if (world->simulated && linkage.thread_sanitizer) {
        return report_refusal("%s is built with ThreadSanitizer, which cannot follow simulated "
                              "threads; use --on host",
                              path);
    }
    struct stat file;
    if (world->simulated && stat(path, &file) == 0 && (file.st_mode & (S_ISUID | S_ISGID)) != 0) {
        return report_refusal(
            "%s is set-user-ID or set-group-ID, so sim cannot take over its calls", path);
    }
    return true;
}

bool program_is_same(const char *path, const char *other)
{
    struct stat a;
    struct stat b;
    return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}
