/* Hangar's own exit statuses. Any other is the job's. */
#ifndef HANGAR_DIAGNOSIS_EXIT_STATUS_H
#define HANGAR_DIAGNOSIS_EXIT_STATUS_H

enum {
    EXIT_BAD_INPUT = 2,
    EXIT_UNAVAILABLE = 69,
    EXIT_HANG = 110,
    EXIT_FINDING = 111,
    EXIT_DIVERGED = 112,
    EXIT_SIGNAL_BASE = 128, /* Plus the signal, as in a shell. */
};

#endif
