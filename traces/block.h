/* Reads one block of a stream. It is all that a rank needs of the trace file. */
#ifndef HANGAR_TRACES_BLOCK_H
#define HANGAR_TRACES_BLOCK_H

#include "engine/base/board.h"

/* Decompresses into `raw`, which has room for block->raw_bytes. Any thread may call it. */
enum hangar_status trace_block_read(int fd, const struct board_block *block, void *raw,
                                    struct hangar_error *error);

#endif
