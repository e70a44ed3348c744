/* The orderly end of a process. */
#ifndef HANGAR_SIM_POSIX_EXIT_H
#define HANGAR_SIM_POSIX_EXIT_H

/* exit(), without passing through any library that interposes it. */
_Noreturn void sim_exit(int status);

#endif
