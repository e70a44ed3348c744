/* The program and its private libraries: the modules whose globals belong to each process. */
#ifndef HANGAR_SIM_CORE_MODULE_H
#define HANGAR_SIM_CORE_MODULE_H

#include <stdbool.h>

/* Notes what is loaded, and its data. Must come before any library's constructor. */
void sim_modules_survey(void);

/* Decides which are private, and makes their globals part of every process image. */
void sim_modules_choose(const char *const *private_sonames);

bool sim_module_is_private(const void *address);

/* Run the private modules' constructors and destructors for the calling process. */
void sim_modules_construct(int argc, char **argv, char **env);
void sim_modules_destruct(void);

#endif
