/* The length of a union of intervals, which are given in the order of their ends. All zeroes is an
 * empty one. */
#ifndef HANGAR_MEASURE_COVERAGE_H
#define HANGAR_MEASURE_COVERAGE_H

#include <stddef.h>
#include <stdint.h>

struct coverage {
    uint64_t length;
    uint64_t floor; /* Nothing before it can be added any more. */
    struct coverage_piece {
        uint64_t begin, end;
    } * pieces; /* Apart from each other, and in order. The owner frees them. */
    size_t count, capacity;
};

void coverage_add(struct coverage *coverage, uint64_t begin, uint64_t end);

#endif
