#include "cli/analysis.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "cli/support/layout.h"
#include "cli/support/report.h"

#define PYTHON_VARIABLE "HANGAR_PYTHON"
#define PARENT_VARIABLE "HANGAR_ANALYSIS_PID"

/* The system's, because the first on PATH is often a virtual one without NumPy. */
#define DEFAULT_PYTHON "/usr/bin/python3"

int analysis_become(const char *module, struct words words)
{
    char *chosen = getenv(PYTHON_VARIABLE);
    char *python = chosen != NULL && chosen[0] != '\0' ? chosen : DEFAULT_PYTHON;
    struct path entry = layout_path("share/hangar/analysis");
    struct path hangar = layout_path("bin/hangar");
    struct words line = {0};
    words_append(&line, python);
    words_append(&line, "-B");
    words_append(&line, entry.text);
    words_append(&line, hangar.text);
    words_append(&line, (char *)module);
    for (size_t i = 0; i < words.count; i++) {
        words_append(&line, words.items[i]);
    }
    words_append(&line, NULL);
    char pid[16];
    snprintf(pid, sizeof(pid), "%d", getpid());
    setenv(PARENT_VARIABLE, pid, 1);
    execvp(python, line.items);
    report_notice("cannot run %s: %s; %s can name another Python", python, strerror(errno),
                  PYTHON_VARIABLE);
    free((void *)line.items);
    return EXIT_UNAVAILABLE;
}

void analysis_follow_parent(void)
{
    const char *text = getenv(PARENT_VARIABLE);
    uint64_t parent = 0;
    if (text != NULL && parse_count(text, 1, INT_MAX, &parent)) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() != (pid_t)parent) {
            _exit(EXIT_FAILURE);
        }
    }
    unsetenv(PARENT_VARIABLE);
}
