/* The lists of names in the table of calls.c, for the files that walk them. */
#ifndef HANGAR_BASE_CALL_LISTS_H
#define HANGAR_BASE_CALL_LISTS_H

#include <string.h>

#include "engine/base/calls.h"

/* Both are empty for an unknown kind. */
const char *call_argument_list(enum call_kind kind);
const char *call_pointer_list(enum call_kind kind);

/* Past the end of the list, its name is empty. */
static inline struct call_argument call_list_next(const char **list)
{
    const char *name = *list;
    size_t length = strcspn(name, " ");
    *list += length + (name[length] == ' ');
    return (struct call_argument){name, (int)strcspn(name, " :[$"),
                                  .array = length > 0 &&
                                           (name[length - 1] == ']' || name[length - 1] == '$')};
}

static inline bool call_name_ends_with(const struct call_argument *argument, const char *suffix)
{
    size_t length = strlen(suffix);
    const char *end = argument->name + argument->name_length;
    return (size_t)argument->name_length >= length && end[-1] == suffix[length - 1] &&
           memcmp(end - length, suffix, length) == 0;
}

#endif
