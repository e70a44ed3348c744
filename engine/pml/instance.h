/* How the engine makes and ends a PML. */
#ifndef HANGAR_PML_INSTANCE_H
#define HANGAR_PML_INSTANCE_H

#include "engine/bml/bml.h"
#include "engine/pml/pml.h"

/* Sets context->receiver. The BML need not be open yet. */
struct pml *pml_create(struct btl_context *context, struct bml *bml);
void pml_destroy(struct pml *pml);

/* Sets a peer up ahead of its first use. */
void pml_add_peer(struct pml *pml, int32_t rank);

#endif
