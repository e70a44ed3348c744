/* When two results are the same failure, and whom a failure involves. */
#ifndef HANGAR_SEARCH_SHRINK_FAILURE_H
#define HANGAR_SEARCH_SHRINK_FAILURE_H

#include "replay/search/shrink_script.h"

/* Why a result cannot be shrunk, to follow the trace's name; NULL if it can. */
const char *failure_objection(const json_t *result);

bool failure_is_same(const json_t *original, const json_t *candidate);

/* Marks the steps at which the script fails as required. For each rank, sets whether the failure
 * names it, and the rank that follows it in the wait cycle or -1. */
void failure_locate(struct script *script, bool *involved, int64_t *awaited);

#endif
