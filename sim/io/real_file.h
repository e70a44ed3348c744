/* Real descriptors, where they meet simulated ones: in poll(), epoll and dup2(). Reading or
 * writing one takes no virtual time, and holds up the whole simulation if it blocks. */
#ifndef HANGAR_SIM_IO_REAL_FILE_H
#define HANGAR_SIM_IO_REAL_FILE_H

#include "sim/io/file.h"

/* A file that passes its calls to `fd`, and closes it at the end if it `owns` it. */
struct sim_file *sim_real_file_create(int fd, bool owns);

/* The real descriptor beneath a file; -1 if the file is simulated. */
int sim_real_file_fd(const struct sim_file *file);

/* The file behind a descriptor of either kind, without a reference; NULL if it is not open. */
struct sim_file *sim_fd_pollable(int fd);

/* From now on the real descriptors that are open count as inherited by every process. */
void sim_real_fds_share(void);

/* close(), except that a process cannot close for the others what they all inherited. */
int sim_real_fd_close(int fd);

#endif
