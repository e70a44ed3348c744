/* Turns an address in a file into functions, files and lines, from local debug information. */
#ifndef HANGAR_DIAGNOSIS_SYMBOLS_H
#define HANGAR_DIAGNOSIS_SYMBOLS_H

#include <jansson.h>
#include <stdint.h>

/* All zeroes is ready for use. */
struct symbols {
    struct symbol_file *files;
};

/* A new array of frames, inlined ones first, and never empty. A frame has `function` if that is
 * known, and either `file` and `line` or `module` and `offset`. */
json_t *symbols_resolve(struct symbols *symbols, const char *path, uint64_t address);

void symbols_fini(struct symbols *symbols);

#endif
