/* Atomic fields in structures that the C++ tests also see. */
#ifndef HANGAR_BASE_SHARED_H
#define HANGAR_BASE_SHARED_H

#ifdef __cplusplus
#define ATOMIC(type) type
#define NORETURN [[noreturn]]
#else
#include <stdatomic.h>
#define ATOMIC(type) _Atomic(type)
#define NORETURN _Noreturn
#endif

/* The general case of a function on the message path. Kept out of line, it costs the usual case no
 * saved registers. */
#define SLOW_PATH __attribute__((noinline))

#endif
