/* What Hangar itself says, and the statuses that it exits with. */
#ifndef HANGAR_CLI_REPORT_H
#define HANGAR_CLI_REPORT_H

#include <stdbool.h>

#include "replay/diagnosis/exit_status.h"

/* One line on standard error. Control characters, which a trace may hold, are made harmless. */
__attribute__((format(printf, 1, 2))) void report_notice(const char *format, ...);

/* Likewise; returns false, so that a refusal is reported and returned in one statement. */
__attribute__((format(printf, 1, 2))) bool report_refusal(const char *format, ...);

/* Finds what a misspelt word was meant to be. Set `word`, zero the rest, and offer candidates. */
struct suggestion {
    const char *word;
    const char *best; /* NULL while none is close. */
    unsigned distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);

#endif
