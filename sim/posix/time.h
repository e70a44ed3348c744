/* Between libc's ways of writing times and virtual nanoseconds. */
#ifndef HANGAR_SIM_POSIX_TIME_H
#define HANGAR_SIM_POSIX_TIME_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/time.h>
#include <time.h>

/* NULL, which stands for no timeout, is valid. */
bool sim_timespec_is_valid(const struct timespec *time);

/* These saturate at 0 and SIM_NEVER. */
uint64_t sim_timespec_ns(const struct timespec *time);
uint64_t sim_timeval_ns(const struct timeval *time);

struct timespec sim_timespec_of(uint64_t ns);
struct timeval sim_timeval_of(uint64_t ns);

/* Deadlines in virtual time. NULL and negative milliseconds give SIM_NEVER. */
uint64_t sim_deadline_at(clockid_t clock, const struct timespec *time);
uint64_t sim_deadline_after(const struct timespec *timeout);
uint64_t sim_deadline_after_ms(int timeout_ms);

#endif
