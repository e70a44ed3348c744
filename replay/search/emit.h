/* Writes a draft as a standard MPI program. Text from a trace only ever stands in its comments. */
#ifndef HANGAR_SEARCH_EMIT_H
#define HANGAR_SEARCH_EMIT_H

#include "replay/diagnosis/text.h"
#include "replay/search/shrink_draft.h"

/* `paragraphs` are the strings of the opening comment; one that begins with a space is a command,
 * and is not wrapped. False if the draft has a call that cannot be written. */
bool emit_program(const struct draft *draft, const json_t *paragraphs, struct text *program,
                  struct hangar_error *error);

/* Adds text that cannot end a comment, continue a line or form a trigraph. */
void emit_harmless(struct text *out, const char *text, size_t length);

/* ---- emit_call.c ---- */

/* The arrays that hold handles and the like: first one for each of FORM_OBJECTS, then these. */
enum emit_array {
    EMIT_THREADS = FORM_OBJECT_KINDS,
    EMIT_MUTEXES,
    EMIT_RWLOCKS,
    EMIT_CONDITIONS,
    EMIT_SEMAPHORES,
    EMIT_BARRIERS,
    EMIT_ARRAY_COUNT
};

struct emitter {
    const struct draft *draft;
    struct hangar_error *error;
    bool failed;
    bool synchronous_sends;           /* The draft has mpi_synchronous_sends. */
    size_t lengths[EMIT_ARRAY_COUNT]; /* The most that any rank needs. */
    bool uses_buffers, uses_sleeps, uses_typed_mutexes;

    /* Of the rank being written. */
    size_t used[EMIT_ARRAY_COUNT];
    struct map slots;       /* By step or by place: an index into one of the arrays, from 1. */
    struct pointers set_up; /* The statements that initialise its locks. */
};

void emit_declarations(const struct emitter *emitter, struct text *out);

/* Gives each object of a thread its place in an array. Comes before any of the rank's calls. */
void emit_assign_slots(struct emitter *emitter, const struct draft_thread *thread);

/* A statement, for the caller to free. The body of a new thread is `thread_@N`, for its number. */
char *emit_call(struct emitter *emitter, const struct draft_call *call);

/* ---- emit_fold.c ---- */

/* Replaces repeated statements with loops, in which numbers may rise or fall evenly. */
void emit_fold(struct pointers *statements);

/* Adds text whose line breaks are meant. */
void emit_lines(struct text *out, const char *lines, size_t length);

/* Adds each line of the text, one level further in. */
void emit_indented(struct text *out, const char *lines);

/* Leaves the text empty. */
char *emit_take(struct text *text);

#endif
