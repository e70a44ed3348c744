/* Turns the board of a job that has stopped into a result: the JSON object that --json writes, a
 * trace stores, and `explain` prints. */
#ifndef HANGAR_DIAGNOSIS_DIAGNOSIS_H
#define HANGAR_DIAGNOSIS_DIAGNOSIS_H

#include <jansson.h>
#include <stdio.h>

#include "engine/base/board.h"
#include "replay/diagnosis/ending.h"

struct diagnosis_input {
    const struct board *board;
    struct ending ending;
    const char *world;
    const json_t *recorded_sites; /* A replayed trace's diagnosis_sites(); otherwise NULL. */
    const char *library_folder;   /* Code in files under it is Hangar's own. */
};

/* Has outcome, kind, exit_status, digest, world, seed, ranks, calls and seconds, then whatever
 * explains the ending. */
json_t *diagnosis_build(const struct diagnosis_input *input);

/* The function, file and line of every site, for a trace to keep. */
json_t *diagnosis_sites(const struct diagnosis_input *input);

/* Prints the cause, then the detail: folded to one screen, or all of it with `full`. The result
 * may come from a stranger's trace: any field may be missing or wrong, and text stays text. */
void diagnosis_print(const json_t *result, bool full, FILE *out);

#endif
