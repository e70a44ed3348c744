/* The logs that the *_base_verbose parameters turn on. A line goes to the rank's standard error and
 * passes neither the gate nor the simulator's scheduler, so logging alters no digest. */
#ifndef HANGAR_BASE_VERBOSE_H
#define HANGAR_BASE_VERBOSE_H

#include "engine/base/params/core.h"

/* The least value of the parameter that shows a line. */
enum verbose_level {
    VERBOSE_CHOICES = 1, /* What was selected, once for a rank or a peer. */
    VERBOSE_EVENTS = 20, /* Changes of state. */
};

/* Whether a line would be shown, so that costly arguments need not be gathered. */
bool verbose_wants(enum verbose_topic topic, enum verbose_level level);

/* Writes "[HOST:RANK] TOPIC: " and the text as one line. Not for signal handlers. */
__attribute__((format(printf, 3, 4))) void
verbose_log(enum verbose_topic topic, enum verbose_level level, const char *format, ...);

#endif
