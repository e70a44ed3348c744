/* Open files: whatever a simulated descriptor can refer to. A new kind embeds a sim_file, supplies
 * the operations, and calls sim_file_notify() when it may have become ready. */
#ifndef HANGAR_SIM_IO_FILE_H
#define HANGAR_SIM_IO_FILE_H

#include <poll.h>
#include <sys/types.h>

#include "sim/core/buffer.h"
#include "sim/core/thread.h"

struct sim_file;

/* None of these waits. Failures are negated errno values; after -EAGAIN, a blocking call waits for
 * poll() to show readiness and tries again. `flags` are those of recv(). Only poll() and destroy()
 * are required. */
struct sim_file_ops {
    int (*poll)(struct sim_file *file);
    void (*destroy)(struct sim_file *file);
    ssize_t (*read)(struct sim_file *file, struct sim_buffer *to, int flags);
    ssize_t (*write)(struct sim_file *file, struct sim_buffer *from);
    size_t (*unread_bytes)(struct sim_file *file);
    /* Follows the name of a call that waits on the file: "on port 7471". */
    void (*describe)(const void *file, char *text, size_t capacity);
    const struct sim_socket_ops *socket;
    /* The caller's own time before a write of up to `bytes`, and after a read of that many. */
    uint64_t (*write_cost_ns)(struct sim_file *file, size_t bytes);
    uint64_t (*read_cost_ns)(struct sim_file *file, size_t bytes);
};

struct sim_file {
    const struct sim_file_ops *ops;
    struct sim_process *process; /* Whose polling loops its events end. */
    size_t references;
    bool is_nonblocking;
    uint64_t read_timeout_ns, write_timeout_ns; /* SIM_NEVER for none. */
    struct list watchers;
};

struct sim_watcher {
    struct list node;
    int events; /* POLLERR and POLLHUP are always reported. */
    void (*notify)(struct sim_watcher *watcher);
    void (*forget)(struct sim_watcher *watcher); /* The file is being destroyed. */
};

/* The file belongs to the calling process, and the caller has its one reference. */
void sim_file_init(struct sim_file *file, const struct sim_file_ops *ops);
struct sim_file *sim_file_retain(struct sim_file *file);
void sim_file_release(struct sim_file *file);

/* May be called from a timer. */
void sim_file_notify(struct sim_file *file, int events);

/* Keeps a file open through a call that may wait, until the matching sim_cleanup_pop(). */
struct sim_file_hold {
    struct sim_cleanup cleanup;
    struct sim_file *file;
};
void sim_file_hold(struct sim_file_hold *hold, struct sim_file *file);

/* Wakes a waiting thread, and keeps the file open until sim_file_unwatch(). */
struct sim_thread_watcher {
    struct sim_watcher watcher;
    struct sim_thread *thread;
    struct sim_file *file;
};
void sim_file_watch(struct sim_thread_watcher *watch, struct sim_file *file, int events);
void sim_file_unwatch(struct sim_thread_watcher *watch);

/* Waits for the next notice of `events` on a file that the caller holds. False, with the call
 * counted as fruitless, if the deadline has passed already; false too if it comes first. */
bool sim_file_wait(struct sim_file *file, int events, const char *call, uint64_t deadline_ns);

/* When a call must give up: at once if the file or the flags say not to block. */
uint64_t sim_file_deadline_ns(const struct sim_file *file, int flags, uint64_t timeout_ns);

/* recv() and send() on a descriptor of any kind, waiting as the file and flags say. */
ssize_t sim_fd_read(int fd, struct sim_buffer to, int flags, const char *call);
ssize_t sim_fd_write(int fd, struct sim_buffer from, int flags, const char *call);

#endif
