/* Real faults, such as a bad access or abort(), which the kernel reports to the real process. */
#ifndef HANGAR_SIM_CORE_FAULT_H
#define HANGAR_SIM_CORE_FAULT_H

#include <signal.h>
#include <stdbool.h>

/* Runs as the thread at fault, on a stack of its own, so it may wait or never return. */
typedef void sim_fault_handler(int signal, siginfo_t *info, void *machine_context);

/* An instruction that is made to fault, so that the simulator can carry it out. */
struct sim_trap {
    bool (*matches)(const void *machine_context);
    void (*emulate)(void *machine_context); /* Inside the simulation or outside. */
};

void sim_faults_init(sim_fault_handler *handler, struct sim_trap trap);
bool sim_signal_is_fault(int signal);

/* While `explain` is set, it is called for any fault, and must not return. */
void sim_faults_explain_with(void (*explain)(void));

/* Ends the real process as the signal's default action does. */
_Noreturn void sim_die_of(int signal);

#endif
