/* Who waits for whom in a captured job whose calls cannot be played, from its last calls alone. */
#ifndef HANGAR_CLI_CAPTURE_ENVELOPES_H
#define HANGAR_CLI_CAPTURE_ENVELOPES_H

#include <jansson.h>

#include "cli/capture/logs.h"

/* Adds the peer and tag to a thread's entry, if it waits for one message. */
void envelopes_describe(const struct thread_log *log, json_t *entry);

/* A sentence about ranks that wait for each other in a circle, or NULL. */
json_t *envelopes_find_cycle(const struct capture_logs *logs);

#endif
