/* Parameters of the ofi BTL. */
#ifndef HANGAR_PARAMS_OFI_H
#define HANGAR_PARAMS_OFI_H

#include "engine/base/params/limits.h"

enum ofi_mode {
    OFI_ONE_SIDED,
    OFI_TWO_SIDED,
    OFI_BOTH
};

enum ofi_progress {
    OFI_PROGRESS_UNSPEC,
    OFI_PROGRESS_AUTO,
    OFI_PROGRESS_MANUAL
};

struct ofi_params {
    struct btl_limits limits;
    char provider_include[PARAM_TEXT_BYTES], provider_exclude[PARAM_TEXT_BYTES];
    char interface[PARAM_TEXT_BYTES];
    int64_t mode;          /* enum ofi_mode */
    int64_t progress_mode; /* enum ofi_progress */
    int64_t num_cq_read, rd_num, progress_threshold;
    bool serialize_polling;
};

/* Whether provider_include names only providers that are not here. It then counts as empty. */
bool ofi_params_include_nothing(const struct ofi_params *params);

/* "sockets" or "tcp"; NULL if the two lists leave neither. */
const char *ofi_params_provider(const struct ofi_params *params);

#endif
