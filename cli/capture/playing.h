/* Plays a captured job's calls in sim, to see whether they hang there as they did. */
#ifndef HANGAR_CLI_CAPTURE_PLAYING_H
#define HANGAR_CLI_CAPTURE_PLAYING_H

#include "cli/capture/verdict.h"

/* The replay's result, or NULL if there is none. Adds to `guesses` the matches that were not logged
 * and that make it end more like the job. */
json_t *capture_play(const struct capture_survey *survey, const struct capture_story *story,
                     json_t *guesses);

/* The entry of such a result in which this thread waits in its last call, or NULL. */
json_t *capture_played_wait(const json_t *played, const struct capture_survey *survey,
                            size_t index);

/* Whether it waits for messages in a call that had returned in the job. */
bool capture_played_short(const json_t *played, const struct capture_survey *survey, size_t index);

#endif
