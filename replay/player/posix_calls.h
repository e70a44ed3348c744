/* Plays the recorded calls that are not MPI's. */
#ifndef HANGAR_PLAYER_POSIX_CALLS_H
#define HANGAR_PLAYER_POSIX_CALLS_H

#include "engine/base/calls.h"

/* A recorded thread starts in `run`. False if the arguments are not what that call records. */
bool player_play_posix(const struct call *call, void *(*run)(void *), void *argument);

#endif
