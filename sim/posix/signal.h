/* Signals. Each process has its own handlers. One that a thread causes runs on that thread; one
 * from elsewhere runs on a thread of its own, and interrupts no call but pause(). */
#ifndef HANGAR_SIM_POSIX_SIGNAL_H
#define HANGAR_SIM_POSIX_SIGNAL_H

#include <signal.h>

/* Delivers a signal to the calling thread. One that it blocks is dropped. */
void sim_signal_raise(int signal);

/* The simulator's sim_fault_handler. */
void sim_signal_on_fault(int signal, siginfo_t *info, void *machine_context);

#endif
