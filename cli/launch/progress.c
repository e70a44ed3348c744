#include "cli/launch/progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/support/process.h"

#define QUIET_NS NS_PER_SECOND
#define PERIOD_NS (500 * NS_PER_MS)

/* A job in the background must not write over the shell's prompt. */
static bool has_terminal(void)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return isatty(STDERR_FILENO) && (foreground <= 0 || foreground == getpgrp());
}

/* A line that wraps cannot be erased. */
static size_t line_bytes(size_t most_bytes)
{
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    return window.ws_col > 0 && window.ws_col < most_bytes ? window.ws_col : most_bytes;
}

void progress_tick(struct progress *progress, const struct board *board, struct output *output)
{
    uint64_t now_ns = real_now_ns();
    if (progress->began_ns == 0) {
        *progress = (struct progress){now_ns, now_ns + QUIET_NS};
    }
    if (now_ns < progress->due_ns || !has_terminal()) {
        return;
    }
    progress->due_ns = now_ns + PERIOD_NS;
    char text[128];
    snprintf(text, line_bytes(sizeof(text)),
             "hangar: %.6f virtual s and %" PRIu64 " MPI calls in %" PRIu64 " s",
             (double)orders_of(board)->virtual_ns / NS_PER_SECOND, board_count_calls(board),
             (now_ns - progress->began_ns) / NS_PER_SECOND);
    output_status(output, text);
}
