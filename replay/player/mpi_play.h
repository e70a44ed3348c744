/* What the files that play MPI calls share. By the time they see a call, it is known to have the
 * arguments of its kind. Whether those are valid is for the MPI function to say. */
#ifndef HANGAR_PLAYER_MPI_PLAY_H
#define HANGAR_PLAYER_MPI_PLAY_H

#include "engine/mpi/mpi.h"
#include "engine/mpi/objects.h"
#include "replay/player/player.h"

/* One call being played. Arguments are taken in recorded order. */
struct play {
    struct mpi_player *player;
    const struct call *call;
    const int64_t *next;
    MPI_Comm comm;
    int rank, size; /* In `comm`: -1 and 0 when it is not valid. */
};

/* These return false, with no call made, if the record contradicts itself. */
bool play_environment(struct play *play);
bool play_communicator(struct play *play);
bool play_point_to_point(struct play *play);
bool play_completion(struct play *play);
bool play_collective(struct play *play);

/* ---- Arguments. ---- */

static inline int play_int(struct play *play)
{
    return (int)*play->next++;
}

static inline bool play_has(const struct play *play, int64_t flag)
{
    return (play->call->arguments[0] & flag) != 0;
}

/* `pointer`, or NULL if the program passed that as its pointer parameter `number`. */
static inline void *play_pointer(const struct play *play, int number, void *pointer)
{
    return play_has(play, CALL_NULL_POINTER << number) ? NULL : pointer;
}

/* Takes the communicator into `play`. */
MPI_Comm play_comm(struct play *play);

/* Takes the array that is pointer parameter `number`, of which MPI will read `length` elements. The
 * caller frees it, whatever the result. */
bool play_array(struct play *play, int number, int length, int **elements);

/* The elements of a buffer that a call may touch, counted from its address. */
struct span {
    int64_t first, end;
    MPI_Datatype datatype;
};

/* Takes a count and a datatype, for a buffer of `blocks` times that many elements. */
struct span play_data(struct play *play, int blocks, int *count);

void *play_buffer(const struct play *play, size_t place, struct span span);
void play_buffers(const struct play *play, struct span send, struct span recv, void *buffers[2]);

/* ---- Communicators, groups and requests. ---- */

/* The handle that a recorded name stands for in this run. One that is gone gives the null handle.
 */
int play_handle(const struct play *play, enum object_kind kind, int64_t recorded);

/* After a call that may have made an object. */
void play_created(const struct play *play, enum object_kind kind, int handle);

/* After a call that may have freed one, and so left its null handle in `handle`. */
void play_released(const struct play *play, enum object_kind kind, int64_t recorded, int handle);

#endif
