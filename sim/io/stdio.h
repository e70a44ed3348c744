/* Standard input, output and error. Programs share three unbuffered streams, which pass each write
 * to the descriptors of whichever process is running. */
#ifndef HANGAR_SIM_IO_STDIO_H
#define HANGAR_SIM_IO_STDIO_H

#include <stdbool.h>

/* Replaces libc's streams. Must come before any library keeps a pointer to one. */
void sim_stdio_init(void);

/* Makes the stream pointers and the state of the streams part of every process image. */
void sim_stdio_add_to_images(void);

/* Gives libc's own streams back to the image that is in place: the driver's. */
void sim_stdio_restore(void);

/* Opens descriptors 0, 1 and 2 of the calling process. */
void sim_stdio_open(bool reads_real_input);

#endif
