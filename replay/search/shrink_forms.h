/* What shrinking knows about each kind of call. To cover another, add a row to shrink_forms.c. */
#ifndef HANGAR_SEARCH_SHRINK_FORMS_H
#define HANGAR_SEARCH_SHRINK_FORMS_H

#include "engine/base/calls.h"

enum role {
    ROLE_UNKNOWN, /* Kept as it is. */
    ROLE_NOISE,   /* No other call can tell whether it was made. */
    ROLE_LOCAL,
    ROLE_FRAME,    /* Starts or ends MPI, a thread or the process. */
    ROLE_FOLLOWER, /* Stays or goes with the object that is its first argument. */
    ROLE_SYNC,
    ROLE_TRANSFER,
    ROLE_PROBE,
    ROLE_PERSISTENT,
    ROLE_START,
    ROLE_GENERALISED, /* Becomes one end of an empty message to the rank itself. */

    /* These follow their requests. */
    ROLE_WAIT,
    ROLE_PICK_ONE,
    ROLE_PICK_SOME,
    ROLE_PICK_ALL,
    ROLE_PEEK,
    ROLE_CANCEL,

    /* These are collective. */
    ROLE_COLLECTIVE,
    ROLE_BRIDGE,
    ROLE_MERGE,
    ROLE_DUP,
    ROLE_GRAPH,
    ROLE_SPLIT,
    ROLE_SPLIT_BY_HOST,
    ROLE_GRID,
    ROLE_SUBGRID,
    ROLE_CREATE,
    ROLE_CREATE_IN_GROUP,

    ROLE_GROUP_OF,
    ROLE_GROUP_INCL,
    ROLE_GROUP_EXCL,
    ROLE_GROUP_RANGES,
    ROLE_GROUP_PAIR,
};

/* Communicator, group, request, message, datatype, operation, error handler, info, memory. */
#define FORM_OBJECTS "cgrmtoefa"

enum {
    FORM_OBJECT_KINDS = sizeof(FORM_OBJECTS) - 1,
    FORM_MAX_FIELDS = 12
};

/* `letters` has one for each recorded parameter: a letter of FORM_OBJECTS, or
 *     i  a number     d  a destination     s  a source; a tag follows either     p  a root
 *     h  a thread     n  the length of the next array     l  the other group's leader
 * and for an array
 *     I  numbers      V  a number for each member     R  requests     M  ranks in a group
 *     T  datatypes    W  a datatype for each member     A  addresses
 *
 * `in_c` is the call's arguments in C, or NULL if it cannot be written:
 *     $N    parameter N                ^     where the object that it makes goes
 *     @PNT  buffer P, for N of type T  #PNT  the same for each rank or neighbour */
struct form {
    const char *name;
    enum role role;
    const char *letters;
    char makes; /* A letter of FORM_OBJECTS, or 0. */
    const char *in_c;
    const char *becomes; /* The plainer call that a successful probe, or the like, amounts to. */
    bool polls;
    bool nonblocking; /* `in_c` is that of the blocking call, and lacks the request. */
};

/* Where a parameter's values are among a call's arguments. */
struct field {
    char letter;
    size_t at, count;
};

const struct form *form_of(enum call_kind kind);

/* CALL_NONE if there is no such call. */
enum call_kind form_kind_named(const char *name);

/* Returns how many fields there are, or -1 if the arguments do not fit the form. */
int form_split(const struct call *call, struct field fields[FORM_MAX_FIELDS]);

/* The place in FORM_OBJECTS of what a field names, or -1. */
int form_object_kind(char letter);

static inline bool form_is_array(char letter)
{
    return letter >= 'A' && letter <= 'Z';
}

static inline bool form_is_completion(const struct form *form)
{
    return form->role >= ROLE_WAIT && form->role <= ROLE_CANCEL;
}

static inline bool form_is_collective(const struct form *form)
{
    return form->role >= ROLE_COLLECTIVE && form->role <= ROLE_CREATE_IN_GROUP;
}

#endif
