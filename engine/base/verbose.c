#include "engine/base/verbose.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "engine/base/gate.h"

bool verbose_wants(enum verbose_topic topic, enum verbose_level level)
{
    const struct world_place *place = gate_place();
    return place != NULL && place->board->job.params.verbosity[topic] >= level;
}

void verbose_log(enum verbose_topic topic, enum verbose_level level, const char *format, ...)
{
    static const char *const names[VERBOSE_TOPIC_COUNT] = {
        [VERBOSE_BTL] = "btl",   [VERBOSE_BML] = "bml",         [VERBOSE_PML] = "pml",
        [VERBOSE_COLL] = "coll", [VERBOSE_RUNTIME] = "runtime",
    };
    if (!verbose_wants(topic, level)) {
        return;
    }
    int saved_errno = errno;
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);

    /* Not write(): a simulation may switch threads there, but never inside a stream. */
    const struct world_place *place = gate_place();
    const char *host = board_host(place->board, board_rank(place->board, place->rank)->host)->name;
    fprintf(stderr, "[%s:%u] %s: %s\n", host, place->rank, names[topic], text);
    errno = saved_errno;
}
