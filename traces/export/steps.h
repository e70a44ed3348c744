/* The moments at which ranks post their sends and receives, and take them as complete. */
#ifndef HANGAR_EXPORT_STEPS_H
#define HANGAR_EXPORT_STEPS_H

#include "traces/export/run.h"

struct export_step {
    const struct timeline_message *message;
    size_t lane, call; /* Indices. */
    uint64_t turn;
    bool sends, awaits;
};

/* By lane, and then in the order in which they happened; past the last is one whose lane is
 * SIZE_MAX. An operation that nothing waited for is only posted. The caller frees them. */
struct export_step *export_list_steps(const struct export_run *run);

static inline const struct timeline_end *export_step_end(const struct export_step *step)
{
    return step->sends ? &step->message->sender : &step->message->receiver;
}

#endif
