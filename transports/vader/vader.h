/* Shared memory between the ranks of one node. */
#ifndef HANGAR_VADER_VADER_H
#define HANGAR_VADER_VADER_H

#include "engine/btl/btl.h"

extern const struct btl_component btl_vader_component;

#endif
