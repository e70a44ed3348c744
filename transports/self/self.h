/* The transport from a rank to itself. */
#ifndef HANGAR_SELF_SELF_H
#define HANGAR_SELF_SELF_H

#include "engine/btl/btl.h"

extern const struct btl_component btl_self_component;

#endif
