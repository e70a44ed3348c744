#include "sim/core/process.h"

#include <assert.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "sim/core/base.h"
#include "sim/core/image.h"
#include "sim/core/scheduler.h"
#include "sim/core/thread.h"

static struct sim_process **processes;
static size_t process_count, process_capacity;
static const struct sim_local *declared_locals[SIM_MAX_LOCALS];
static size_t declared_count;
static int first_directory_fd = -1;
static int current_directory_fd = -1;

struct sim_process *sim_process_create(size_t host, void *context)
{
    struct sim_process *process = sim_alloc(sizeof *process);
    process->pid = SIM_DRIVER_PID + (int)process_count;
    process->host = host;
    process->context = context;
    process->is_driver = process_count == 0;
    process->image = process->is_driver ? sim_image_adopt() : sim_image_create();
    process->directory_fd = -1;
    list_init(&process->threads);
    list_init(&process->pollers);
    processes = sim_grow(processes, &process_capacity, process_count, sizeof(void *));
    processes[process_count++] = process;
    return process;
}

struct sim_process *sim_process_find(int pid)
{
    return pid >= SIM_DRIVER_PID && (size_t)(pid - SIM_DRIVER_PID) < process_count
               ? processes[pid - SIM_DRIVER_PID]
               : NULL;
}

void *sim_local_create(struct sim_process *process, struct sim_local *local)
{
    if (local->slot == 0) {
        local->slot = ++declared_count;
        assert(local->slot < SIM_MAX_LOCALS);
        declared_locals[local->slot] = local;
    }
    process->locals[local->slot] = sim_alloc(local->bytes);
    return process->locals[local->slot];
}

static void release_locals(struct sim_process *process)
{
    for (size_t slot = declared_count; slot > 0; slot--) {
        if (process->locals[slot] != NULL && declared_locals[slot]->release != NULL) {
            declared_locals[slot]->release(process->locals[slot]);
        }
        free(process->locals[slot]);
        process->locals[slot] = NULL;
    }
}

static void dismantle(void *argument)
{
    struct sim_process *process = argument;
    list_for_each (node, &process->threads) {
        sim_thread_stop(container_of(node, struct sim_thread, process_node));
    }
    list_for_each (node, &process->threads) {
        sim_thread_destroy(container_of(node, struct sim_thread, process_node));
    }
    release_locals(process);
    sim_image_destroy(process->image);
    process->image = NULL;
    process->on_end(process);
}

void sim_process_end(struct sim_process *process, int wait_status)
{
    if (process->has_ended) {
        return;
    }
    process->has_ended = true;
    process->wait_status = wait_status;
    if (sim_self != NULL && sim_self->process == process) {
        sim_thread_leave(dismantle, process);
    }
    dismantle(process);
}

void sim_process_activate(struct sim_process *process)
{
    sim_image_activate(process->image);
    if (process->directory_fd != current_directory_fd) {
        current_directory_fd = process->directory_fd;
        SIM_REAL(fchdir)(current_directory_fd < 0 ? first_directory_fd : current_directory_fd);
    }
}

void sim_process_set_directory(struct sim_process *process, int directory_fd)
{
    if (first_directory_fd < 0) {
        first_directory_fd = SIM_REAL(open)(".", O_PATH | O_CLOEXEC);
    }
    int old_fd = process->directory_fd;
    process->directory_fd = directory_fd;
    sim_process_activate(process);
    if (old_fd >= 0) {
        SIM_REAL(close)(old_fd);
    }
}

void *sim_context(void)
{
    return sim_self == NULL ? NULL : sim_self->process->context;
}
