/* Gathers the entries of a list that read alike, so that each wording is printed once. */
#ifndef HANGAR_DIAGNOSIS_FOLD_H
#define HANGAR_DIAGNOSIS_FOLD_H

#include "replay/diagnosis/phrase.h"

/* A new object, in order of first appearance, that maps each wording to its ascending ranks. Peers
 * are written relative to the rank where that makes three or more entries alike. If there are
 * more than `wanted` wordings, and leaving numbers out makes them few enough, they are left out. */
json_t *fold_entries(const json_t *entries, phrase_fn *phrase, struct style style, size_t wanted);

#endif
