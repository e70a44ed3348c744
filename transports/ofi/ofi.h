/* The transport over libfabric's reliable datagram endpoints. */
#ifndef HANGAR_OFI_OFI_H
#define HANGAR_OFI_OFI_H

#include "engine/btl/btl.h"

extern const struct btl_component btl_ofi_component;

#endif
