/* Process images: each process's own copy of the globals, all at the same addresses. One image is
 * in place at a time and the others are parked, so a static address means nothing by itself. */
#ifndef HANGAR_SIM_CORE_IMAGE_H
#define HANGAR_SIM_CORE_IMAGE_H

#include <stdbool.h>
#include <stddef.h>

struct sim_image;

/* Adds memory to every image, before the first is made. It starts as `first_values` and then
 * zeroes. Memory that is already part of the images is left alone. */
void sim_image_add(void *address, size_t bytes, const void *first_values, size_t first_bytes);

/* The same, starting with the value that it has now. */
void sim_image_add_variable(void *address, size_t bytes);

/* The first image is what is in place already. */
struct sim_image *sim_image_adopt(void);
struct sim_image *sim_image_create(void);
void sim_image_destroy(struct sim_image *image);
void sim_image_activate(struct sim_image *image);

bool sim_image_covers(const void *address);

/* Copy from and to memory as an image sees it, whether or not it is in place. */
void sim_image_read(const struct sim_image *image, void *to, const void *address, size_t bytes);
void sim_image_write(const struct sim_image *image, void *address, const void *from, size_t bytes);

#endif
