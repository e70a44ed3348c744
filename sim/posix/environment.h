/* Each process's environment. libc's functions read it through `environ`, which is swapped. */
#ifndef HANGAR_SIM_POSIX_ENVIRONMENT_H
#define HANGAR_SIM_POSIX_ENVIRONMENT_H

/* Keeps the real environment, as the base of every process's. */
void sim_environment_init(void);

/* Gives the calling process the real environment plus `additions`, whose strings it keeps. */
void sim_environment_create(char *const *additions);

#endif
