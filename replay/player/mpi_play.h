/* What the files that play MPI calls share. By the time they see a call, it is known to have the
 * arguments of its kind. Whether those are valid is for the MPI function to say.
 *
 * `index` counts a call's arguments and `number` its pointers, as engine/base/calls.c lists them.
 * Wherever the program passed a null pointer, so does the player. */
#ifndef HANGAR_PLAYER_MPI_PLAY_H
#define HANGAR_PLAYER_MPI_PLAY_H

#include "engine/mpi/comm.h"
#include "replay/player/player.h"

enum {
    PLAY_MAX_POINTERS = 8
};

/* One call being played. */
struct play {
    const struct call *call;
    struct call_argument arguments[CALL_MAX_PARAMETERS];
    union {
        int handle;
        MPI_Aint wide;
        MPI_Status status;
    } results[PLAY_MAX_POINTERS];
    void *temporaries[CALL_MAX_PARAMETERS];
    size_t temporary_count;
};

/* Each returns false, with no call made, if the call is not one of its own. */
bool play_environment(struct play *play);
bool play_datatype(struct play *play);
bool play_communicator(struct play *play);
bool play_point_to_point(struct play *play);
bool play_completion(struct play *play);
bool play_collective(struct play *play);

/* ---- Arguments. What these point to lasts until the call has been played. ---- */

/* An int, or this run's handle. */
int play_in(const struct play *play, int index);

static inline MPI_Aint play_wide(const struct play *play, int index)
{
    return play->arguments[index].values[0];
}

/* Arrays of which MPI will read `length` elements. The job ends if the record has another number.
 */
int *play_ints(struct play *play, int index, int length);
MPI_Aint *play_wides(struct play *play, int index, int length);

/* For an array that a rank may have had no use for. An empty one is padded with zeroes, so a record
 * that lacks one which is used leads to a divergence. */
int *play_optional_ints(struct play *play, int index, int length);

const char *play_text(struct play *play, int index);

static inline bool play_has(const struct play *play, int64_t flag)
{
    return (play->call->arguments[0] & flag) != 0;
}

static inline bool play_is_null(const struct play *play, int number)
{
    return play_has(play, CALL_NULL_POINTER << number);
}

/* Room for one result, and for `count` of at most an MPI_Aint each. */
static inline void *play_out(struct play *play, int number)
{
    return play_is_null(play, number) ? NULL : &play->results[number];
}
void *play_outs(struct play *play, int number, int count);

static inline MPI_Status *play_ignored_status(const struct play *play, int number)
{
    return play_is_null(play, number) ? NULL : MPI_STATUS_IGNORE;
}

/* An argument that is passed by pointer 0, for the call to change. */
int *play_inout(struct play *play, int index);

/* The communicator that is the call's first argument; NULL if it is not valid. */
static inline const struct mpi_comm *play_comm(const struct play *play)
{
    return mpi_find(mpi_current(), OBJECT_COMM, play_in(play, 0));
}

/* Plays the calls that one of the program's callbacks made, and gives what that returned. */
int play_callback(int *flag);

/* ---- Buffers. ---- */

/* Widens a span to hold `count` elements that start `displacement` bytes in. */
void play_span_add(struct coll_span *span, int64_t displacement, int64_t count,
                   MPI_Datatype datatype);

static inline struct coll_span play_span(int64_t count, MPI_Datatype datatype)
{
    struct coll_span span = {0, 0};
    play_span_add(&span, 0, count, datatype);
    return span;
}

/* Of the count at `index` and the datatype after it. */
static inline struct coll_span play_data(const struct play *play, int index)
{
    return play_span(play_in(play, index), play_in(play, index + 1));
}

void *play_buffer(const struct play *play, size_t place, struct coll_span span);
void play_buffers(const struct play *play, struct coll_span first, struct coll_span second,
                  void *buffers[2]);

/* ---- Handles. ---- */

/* The handle that a recorded name stands for in this run. One that is gone gives the null handle.
 */
int play_handle(enum object_kind kind, int64_t recorded);

/* After each call: lets every thread find the objects that it made. */
void play_publish_handles(void);

/* This rank's. */
struct mpi_player *play_player(void);

#endif
