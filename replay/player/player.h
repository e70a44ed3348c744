/* Plays a trace's calls in place of the program that made them. */
#ifndef HANGAR_PLAYER_PLAYER_H
#define HANGAR_PLAYER_PLAYER_H

#include "engine/base/calls.h"

/* All that hangar-player's main() does. The process ends as the recorded one did. */
__attribute__((visibility("default"))) int hangar_play(void);

/* ---- The MPI calls: replay/player/mpi_*.c. ---- */

struct mpi_player; /* One to a rank, shared by its threads. */

struct mpi_player *mpi_player_create(void);

/* Makes the call through its public MPI function, which takes it from the trace in the usual way.
 * False, with no call made, if the record's arguments are not what that call records. */
bool mpi_player_play(struct mpi_player *player, const struct call *call);

/* Whether the call is a test or a probe that may find nothing. */
bool mpi_player_is_poll(enum call_kind kind);

/* ---- For them. ---- */

/* Plays the thread's calls up to the next one of kind `stop`, and gives that one, unplayed. Never
 * returns if there is none. */
const struct call *player_play_until(struct mpi_player *mpi, enum call_kind stop);

/* Memory that stands in for one of the call's buffers, or NULL for a null one. It stays valid for
 * good, and holds nothing of meaning. Ends the job if the trace asks for the impossible. */
void *player_buffer(const struct call *call, size_t place, size_t bytes);

#endif
