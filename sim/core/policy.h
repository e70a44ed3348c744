/* Which thread runs, and when one loses its processor. See struct sim_schedule. */
#ifndef HANGAR_SIM_CORE_POLICY_H
#define HANGAR_SIM_CORE_POLICY_H

#include "sim/core/thread.h"

/* Call it once the seed is set. */
void sim_policy_init(const struct sim_schedule *schedule);

/* `any` is one of the threads that are ready. Returns it, or a sibling that goes before it. */
struct sim_thread *sim_policy_choose(struct sim_thread *any);

/* Whether the running thread stops at this call, at which another of its process is ready. */
bool sim_policy_preempts(struct sim_thread *self);

/* For how long the running thread loses its processor at this call. Mostly 0. */
uint64_t sim_policy_pause_ns(const struct sim_thread *self);

/* How long a thread that has been woken takes to become ready. */
uint64_t sim_policy_wake_delay_ns(void);

/* Puts a thread behind the others of its process. */
void sim_policy_demote(struct sim_thread *thread);

#endif
