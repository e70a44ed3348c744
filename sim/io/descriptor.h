/* Each process's table of descriptors.
 *
 * Files that a program opens by name are real, and libc opens them where the simulator cannot see.
 * So a number is made simulated by reserving it in the real table; after that every process may
 * use it for a file of its own. 0, 1 and 2 are simulated from the start. */
#ifndef HANGAR_SIM_IO_DESCRIPTOR_H
#define HANGAR_SIM_IO_DESCRIPTOR_H

#include "sim/io/file.h"

void sim_descriptors_init(void);

bool sim_fd_is_simulated(int fd);

/* Begins a simulated call. False if it belongs to libc: the caller is outside the simulation, or
 * the descriptor is real. */
bool sim_fd_call_begin(int fd);

/* NULL unless the number is simulated and open in the calling process. */
struct sim_file *sim_fd_file(int fd);

/* Takes over the caller's reference. `flags` may hold O_NONBLOCK and O_CLOEXEC. */
int sim_fd_open(struct sim_file *file, int flags);

/* As sim_fd_open(), with a number that is at least `lowest`. */
int sim_fd_open_from(struct sim_file *file, int flags, int lowest);

/* As sim_fd_open(), in place of what `fd` was. -EBUSY if that is a real file's number. */
int sim_fd_open_at(struct sim_file *file, int flags, int fd);

int sim_fd_close(int fd);

/* The FD_CLOEXEC flag of an open descriptor. */
bool *sim_fd_close_on_exec(int fd);

#endif
