/* What every command asks of its own process and of this machine. */
#ifndef HANGAR_CLI_PROCESS_H
#define HANGAR_CLI_PROCESS_H

#include <stdint.h>

uint64_t real_now_ns(void);

/* The cores that this process may run on. */
uint32_t process_core_count(void);

/* $TMPDIR, or else /tmp. */
const char *process_temporary_folder(void);

/* For the signals by which a user stops a command. */
void process_catch_interrupts(void (*handler)(int signal));

#endif
