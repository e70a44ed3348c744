/* Says why no completion comes. The words follow the name of the call that waits or polls. */
#ifndef HANGAR_SIM_VERBS_EXPLAIN_H
#define HANGAR_SIM_VERBS_EXPLAIN_H

#include <stddef.h>

/* These take a struct ibv_cq and a struct ibv_comp_channel. */
void sim_explain_cq(const void *cq, char *text, size_t capacity);
void sim_explain_channel(const void *channel, char *text, size_t capacity);

#endif
