#ifndef HANGAR_WORLDS_HOST_PMIX_H
#define HANGAR_WORLDS_HOST_PMIX_H

/* Exits if a PMIx launcher meant this process to be one rank of many, and it is about to become a
 * job by itself. */
void host_refuse_lone_pmix_rank(void);

#endif
