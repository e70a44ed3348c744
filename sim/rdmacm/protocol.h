/* The messages between connection managers. Each function moves the identifier to its next state.
 * Private data must fit. */
#ifndef HANGAR_SIM_RDMACM_PROTOCOL_H
#define HANGAR_SIM_RDMACM_PROTOCOL_H

#include "sim/rdmacm/id.h"

/* What a message takes to pass the kernels at its two ends. */
#define SIM_CM_HANDLING_NS UINT64_C(20000)

void sim_cm_send_request(struct sim_cm_id *id, const void *data, size_t bytes);
void sim_cm_send_reply(struct sim_cm_id *id, const void *data, size_t bytes);
void sim_cm_send_ready(struct sim_cm_id *id);
void sim_cm_send_rejection(struct sim_cm_id *id, const void *data, size_t bytes);

/* Asks to disconnect, or agrees to, or does nothing, as the state requires. */
void sim_cm_send_disconnection(struct sim_cm_id *id);

/* The passive side counts the connection as made. */
void sim_cm_confirm(struct sim_cm_id *id);

/* Tells the peer, if there is one, that the identifier is going away. */
void sim_cm_abandon(struct sim_cm_id *id);

#endif
