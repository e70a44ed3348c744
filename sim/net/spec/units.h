/* Quantities as people write them. Each function reads the whole text, or returns false. */
#ifndef HANGAR_SIM_NET_SPEC_UNITS_H
#define HANGAR_SIM_NET_SPEC_UNITS_H

#include <stdbool.h>
#include <stdint.h>

/* "100Gbps", "100 Gbit/s", "12.5 GB/s", "1GiB/s". From 1 bit/s to 1 Pbit/s. */
bool units_parse_rate(const char *text, double *bytes_per_ns);

/* "3000", "32kB", "1 MiB". Up to a terabyte. */
bool units_parse_size(const char *text, uint64_t *bytes);

/* "2us", "0.6 µs", "1ms", "0". Up to an hour. */
bool units_parse_time(const char *text, uint64_t *ns);

/* "2", "1.5" or "3:2". */
bool units_parse_ratio(const char *text, double *ratio);

/* Reads the decimal digits at *text, and moves past them and any blanks. */
bool units_take_count(const char **text, uint32_t least, uint32_t most, uint32_t *count);

#endif
