#include "cli/job/platform_xml.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/support/layout.h"
#include "cli/support/report.h"
#include "engine/base/memory.h"

/* Starts platform_hosts.cpp, and gives its output. NULL, with errno set, on failure. */
static FILE *start_lister(const char *path, pid_t *pid)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return NULL;
    }
    struct path lister = layout_path("lib/hangar/hangar-platform-hosts");
    char *const argv[] = {lister.text, (char *)path, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    int failure = posix_spawn(pid, lister.text, &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (failure != 0) {
        close(ends[0]);
        errno = failure;
        return NULL;
    }
    return fdopen(ends[0], "r");
}

/* Lines are "host CORES NAME"; the first of any other kind is SimGrid's complaint. */
static void take_line(struct platform *platform, char *line, struct hangar_error *complaint)
{
    line[strcspn(line, "\n")] = '\0';
    if (strncmp(line, "host ", 5) != 0) {
        if (complaint->text[0] == '\0') {
            hangar_error_set(complaint, HANGAR_ERR_INVALID, "%s", line);
        }
        return;
    }
    char *name = NULL;
    struct platform_host host = {.cores = (uint32_t)strtoul(line + 5, &name, 10)};
    if (*name == ' ' && trace_host_name_is_valid(name + 1) && host.cores > 0) {
        snprintf(host.host.name, sizeof(host.host.name), "%s", name + 1);
        platform->hosts = memory_resize(platform->hosts, platform->host_count + 1, sizeof(host));
        platform->hosts[platform->host_count++] = host;
    }
}

bool platform_xml_list_hosts(struct platform *platform, const char *path)
{
    pid_t pid = 0;
    FILE *lines = start_lister(path, &pid);
    if (lines == NULL) {
        return report_refusal("cannot read the platform %s: %s", path, strerror(errno));
    }
    struct hangar_error complaint = {""};
    for (char line[1024]; fgets(line, sizeof(line), lines) != NULL;) {
        take_line(platform, line, &complaint);
    }
    fclose(lines);
    int wait_status = 0;
    waitpid(pid, &wait_status, 0);
    if (wait_status != 0) {
        return report_refusal("SimGrid cannot load the platform %s: %s", path, complaint.text);
    }
    return platform->host_count > 0 ||
           report_refusal("the platform %s has no host to run on", path);
}
