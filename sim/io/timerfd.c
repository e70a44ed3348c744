#include <errno.h>
#include <stdlib.h>
#include <sys/timerfd.h>

#include "sim/core/base.h"
#include "sim/core/pacing.h"
#include "sim/io/descriptor.h"
#include "sim/posix/time.h"

/* The timer is set only until the first expiry; a read counts the later ones. */
struct ticker {
    struct sim_file file;
    struct sim_timer timer;
    clockid_t clock;
    uint64_t expiry_ns; /* The first that has not been read; SIM_NEVER when disarmed. */
    uint64_t interval_ns;
};

static struct ticker *ticker_of(struct sim_file *file)
{
    return container_of(file, struct ticker, file);
}

static void on_expiry(struct sim_timer *timer)
{
    sim_file_notify(&container_of(timer, struct ticker, timer)->file, POLLIN);
}

static void expire_at(struct ticker *ticker, uint64_t expiry_ns)
{
    ticker->expiry_ns = expiry_ns;
    sim_timer_set(&ticker->timer, expiry_ns);
}

static uint64_t unread_expiries(const struct ticker *ticker)
{
    if (ticker->expiry_ns > sim_now_ns()) {
        return 0;
    }
    return ticker->interval_ns == 0 ? 1
                                    : 1 + (sim_now_ns() - ticker->expiry_ns) / ticker->interval_ns;
}

static uint64_t next_expiry_ns(const struct ticker *ticker)
{
    uint64_t expiries = unread_expiries(ticker);
    return expiries > 0 && ticker->interval_ns == 0
               ? SIM_NEVER
               : ticker->expiry_ns + expiries * ticker->interval_ns;
}

static int poll_ticker(struct sim_file *file)
{
    return unread_expiries(ticker_of(file)) > 0 ? POLLIN : 0;
}

static ssize_t read_ticker(struct sim_file *file, struct sim_buffer *to, int flags)
{
    (void)flags;
    struct ticker *ticker = ticker_of(file);
    uint64_t expiries = unread_expiries(ticker);
    if (to->remaining < sizeof expiries) {
        return -EINVAL;
    }
    if (expiries == 0) {
        return -EAGAIN;
    }
    expire_at(ticker, next_expiry_ns(ticker));
    sim_buffer_put(to, &expiries, sizeof expiries);
    return sizeof expiries;
}

static void destroy_ticker(struct sim_file *file)
{
    sim_timer_cancel(&ticker_of(file)->timer);
    free(ticker_of(file));
}

static const struct sim_file_ops ticker_ops = {
    .poll = poll_ticker, .destroy = destroy_ticker, .read = read_ticker};

SIM_EXPORT int timerfd_create(clockid_t clock, int flags)
{
    if (!sim_call_begin()) {
        return SIM_REAL(timerfd_create)(clock, flags);
    }
    struct ticker *ticker = sim_alloc(sizeof *ticker);
    sim_file_init(&ticker->file, &ticker_ops);
    ticker->timer.fire = on_expiry;
    ticker->timer.is_drivers_own = sim_self->process->is_driver;
    ticker->clock = clock;
    ticker->expiry_ns = SIM_NEVER;
    return sim_fd_open(&ticker->file, flags);
}

static int get_setting(struct sim_file *file, struct itimerspec *setting)
{
    if (file == NULL || file->ops != &ticker_ops) {
        return file == NULL ? -EBADF : -EINVAL;
    }
    if (setting != NULL) {
        uint64_t next_ns = next_expiry_ns(ticker_of(file));
        setting->it_value = sim_timespec_of(next_ns == SIM_NEVER ? 0 : next_ns - sim_now_ns());
        setting->it_interval = sim_timespec_of(ticker_of(file)->interval_ns);
    }
    return 0;
}

SIM_EXPORT int timerfd_gettime(int fd, struct itimerspec *setting)
{
    if (!sim_fd_call_begin(fd)) {
        return SIM_REAL(timerfd_gettime)(fd, setting);
    }
    return (int)sim_result(get_setting(sim_fd_file(fd), setting));
}

SIM_EXPORT int timerfd_settime(int fd, int flags, const struct itimerspec *setting,
                               struct itimerspec *old)
{
    if (!sim_fd_call_begin(fd)) {
        return SIM_REAL(timerfd_settime)(fd, flags, setting, old);
    }
    const struct timespec *first = &setting->it_value;
    bool is_valid = sim_timespec_is_valid(first) && sim_timespec_is_valid(&setting->it_interval);
    int error = is_valid ? get_setting(sim_fd_file(fd), old) : -EINVAL;
    if (error != 0) {
        return (int)sim_result(error);
    }
    struct ticker *ticker = ticker_of(sim_fd_file(fd));
    ticker->interval_ns = sim_timespec_ns(&setting->it_interval);
    if (sim_timespec_ns(first) == 0) {
        expire_at(ticker, SIM_NEVER);
    } else {
        expire_at(ticker, (flags & TFD_TIMER_ABSTIME) != 0 ? sim_deadline_at(ticker->clock, first)
                                                           : sim_deadline_after(first));
    }
    return 0;
}
