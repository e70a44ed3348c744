/* The transport over TCP sockets. */
#ifndef HANGAR_TCP_TCP_H
#define HANGAR_TCP_TCP_H

#include "engine/btl/btl.h"

extern const struct btl_component btl_tcp_component;

#endif
