/* Fits a list of Open MPI's components, such as the value of `btl`, to those that Hangar has. */
#ifndef HANGAR_CLI_JOB_COMPONENTS_H
#define HANGAR_CLI_JOB_COMPONENTS_H

#include "cli/job/assignments.h"

/* `list` comes in as the value that holds by default. It goes out naming only components that are
 * here, with no ^. Gives a notice for each name that is not, and says what is wrong, if anything.
 */
bool components_choose(char list[PARAM_TEXT_BYTES], const struct param *param,
                       const struct assignment *assignment, const struct world *world);

/* Whether a value of `pml`, as the user gave it, names one that needs no BTL. */
bool components_bypass_btls(const char *pml);

/* Whether a list that components_choose() made can reach another node. */
bool components_have_network(const char *btl);

/* Whether a parameter's name belongs to something that only Open MPI has, and so is no
 * misspelling, however like one of ours it looks. */
bool components_is_foreign_parameter(const char *name);

#endif
