/* The openib BTL: reliable queue pairs over libibverbs. */
#ifndef HANGAR_OPENIB_OPENIB_H
#define HANGAR_OPENIB_OPENIB_H

#include "engine/btl/btl.h"

extern const struct btl_component btl_openib_component;

#endif
