#include "cli/guest/image.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/support/report.h"

static void stop_group(int number)
{
    signal(number, SIG_IGN);
    kill(0, number);
}

/* Stands between us and the script. However we end, all its tools stop and it tidies up. */
static _Noreturn void supervise_script(const char *action, pid_t parent)
{
    setsid();
    struct sigaction stop = {.sa_handler = stop_group, .sa_flags = SA_RESTART};
    sigaction(SIGTERM, &stop, NULL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    pid_t script = getppid() == parent ? fork() : -1;
    if (script == 0) {
        struct path path = layout_path("lib/hangar/guest/make-image");
        signal(SIGPIPE, SIG_DFL);
        execl(path.text, path.text, action, NULL);
        dprintf(STDOUT_FILENO, "cannot run %s: %s\n", path.text, strerror(errno));
        _exit(1);
    }
    int status = 1;
    _exit(script > 0 && waitpid(script, &status, 0) == script && status == 0 ? 0 : 1);
}

/* Gives the line that the script printed, and returns whether it succeeded. */
static bool run_script(const char *action, struct path *line)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        snprintf(line->text, sizeof(line->text), "cannot make a pipe: %s", strerror(errno));
        return false;
    }
    signal(SIGCHLD, SIG_DFL);
    pid_t self = getpid();
    pid_t child = fork();
    if (child == 0) {
        dup2(ends[1], STDOUT_FILENO);
        supervise_script(action, self);
    }
    close(ends[1]);
    int status = 1;
    bool succeeded = child > 0 && waitpid(child, &status, 0) == child && status == 0;
    ssize_t got = read(ends[0], line->text, sizeof(line->text));
    line->text[got > 0 ? got - 1 : 0] = '\0';
    close(ends[0]);
    return succeeded;
}

const char *image_obstacle(void)
{
    static struct path reason;
    return run_script("check", &reason) ? NULL : reason.text;
}

bool image_obtain(struct path *folder)
{
    if (run_script("build", folder)) {
        return true;
    }
    return folder->text[0] != '\0' && report_refusal("cannot boot a guest: %s", folder->text);
}
