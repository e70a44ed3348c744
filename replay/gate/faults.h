/* The gate's own part in faults. */
#ifndef HANGAR_GATE_FAULTS_H
#define HANGAR_GATE_FAULTS_H

#include "replay/gate/state.h"

void faults_arm(struct gate_rank *rank);

/* The thread is entering an MPI call, where it may stall or be killed. */
void faults_on_call(struct gate_thread *self);

#endif
