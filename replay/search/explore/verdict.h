/* What a search reads from the result of a run. */
#ifndef HANGAR_EXPLORE_VERDICT_H
#define HANGAR_EXPLORE_VERDICT_H

#include <jansson.h>

#include "replay/search/explore/draw.h"

/* What the run would exit with. Anything but 0 is a failure. */
int verdict_status(const json_t *result);

struct survey verdict_survey(const json_t *result);

/* Equal for failures of one kind at the same places, whichever ranks and how many are there. */
uint64_t verdict_signature(const json_t *result);

#endif
