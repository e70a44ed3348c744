/* Simulated processes: an image, some threads, and whatever other modules keep for each. */
#ifndef HANGAR_SIM_CORE_PROCESS_H
#define HANGAR_SIM_CORE_PROCESS_H

#include "engine/base/list.h"
#include "sim/sim.h"

#define SIM_MAX_LOCALS 24

/* IDs count from above any that Linux gives, so one that leaks to the kernel names no process. */
#define SIM_DRIVER_PID 5000000

/* Lives until the run ends, so that a pointer to an ended process stays good. */
struct sim_process {
    int pid;
    size_t host;
    void *context;
    bool is_driver;
    bool has_ended;
    int wait_status;
    void (*on_end)(struct sim_process *process);
    struct sim_image *image;
    int directory_fd;    /* The working directory; -1 for that of the real process at start. */
    struct list threads; /* Oldest first, with those that have ended but are not yet joined. */
    size_t live_threads;
    size_t ready_threads; /* Able to run, apart from the one that is running. */
    struct list pollers;  /* Threads that are backing off from a polling loop. */
    void *locals[SIM_MAX_LOCALS];
};

/* Declares state that a module keeps for each process that uses it. It starts as zeroes. */
struct sim_local {
    size_t bytes;
    void (*release)(void *state); /* Optional. Runs when the process ends, and must not wait. */
    size_t slot;                  /* Assigned on first use, from 1. */
};

/* The first process made is the driver. */
struct sim_process *sim_process_create(size_t host, void *context);

/* NULL if there never was one. */
struct sim_process *sim_process_find(int pid);

/* Stops every thread where it is. Does not return if the caller is one of them. */
void sim_process_end(struct sim_process *process, int wait_status);

/* Puts the process's globals and working directory in place. */
void sim_process_activate(struct sim_process *process);

/* Takes over a real descriptor of the new working directory. */
void sim_process_set_directory(struct sim_process *process, int directory_fd);

void *sim_local_create(struct sim_process *process, struct sim_local *local);

static inline void *sim_local(struct sim_process *process, struct sim_local *local)
{
    void *state = process->locals[local->slot];
    return state != NULL ? state : sim_local_create(process, local);
}

/* For state that is the head of a list. */
static inline struct list *sim_local_list(struct sim_process *process, struct sim_local *local)
{
    struct list *head = sim_local(process, local);
    if (head->next == NULL) {
        list_init(head);
    }
    return head;
}

#endif
