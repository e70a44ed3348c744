#include "sim/posix/signal.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#include "sim/core/address_wait.h"
#include "sim/core/base.h"
#include "sim/core/fault.h"
#include "sim/core/pacing.h"
#include "sim/posix/pthread.h"

struct action {
    sighandler_t handler;
    int flags;
};

struct signals {
    struct action actions[NSIG];
    struct sim_process *process;
    struct sim_timer alarm;
};

struct delivery {
    struct action action;
    siginfo_t *info;
    void *machine_context;
};

static void cancel_alarm(void *state)
{
    sim_timer_cancel(&((struct signals *)state)->alarm);
}

static struct sim_local all_signals = {.bytes = sizeof(struct signals), .release = cancel_alarm};
static struct sigaction real_actions[NSIG]; /* The driver's, for signals to the real process. */
static void (*signalled_visit)(void);

static struct signals *signals_of(struct sim_process *process)
{
    return sim_local(process, &all_signals);
}

static bool is_ignored_by_default(int signal)
{
    return signal == SIGCHLD || signal == SIGURG || signal == SIGWINCH || signal == SIGCONT;
}

static void run_handler(void *argument)
{
    const struct delivery *delivery = argument;
    /* A handler that takes only the number ignores the other two arguments. */
    struct sigaction either = {.sa_handler = delivery->action.handler};
    either.sa_sigaction(delivery->info->si_signo, delivery->info, delivery->machine_context);
}

static void deliver(siginfo_t *info, void *machine_context)
{
    struct action *action = &signals_of(sim_self->process)->actions[info->si_signo];
    struct delivery delivery = {*action, info, machine_context};
    if (action->handler == SIG_DFL) {
        if (!is_ignored_by_default(info->si_signo)) {
            sim_process_end(sim_self->process, info->si_signo);
        }
    } else if (action->handler != SIG_IGN) {
        if ((action->flags & SA_RESETHAND) != 0) {
            action->handler = SIG_DFL;
        }
        run_handler(&delivery);
    }
}

void sim_signal_raise(int signal)
{
    if (signal != 0 && (sim_self->blocked_signals >> (signal - 1) & 1) == 0) {
        ucontext_t context = {0};
        getcontext(&context);
        siginfo_t info = {.si_signo = signal, .si_code = SI_TKILL};
        deliver(&info, &context);
    }
}

void sim_signal_on_fault(int signal, siginfo_t *info, void *machine_context)
{
    /* A fault in the handler itself ends the process, as the signal is blocked by then. */
    uint64_t bit = UINT64_C(1) << (signal - 1);
    struct sim_pthread *self = sim_pthread_of(sim_self);
    bool can_handle = signals_of(sim_self->process)->actions[signal].handler != SIG_IGN &&
                      (self->faults_in_progress & bit) == 0;
    if (can_handle) {
        self->faults_in_progress |= bit;
        deliver(info, machine_context);
        self->faults_in_progress &= ~bit;
    }
    /* Only abort() raises the real SIGABRT, and it ends the process if the handler returns. */
    if (!can_handle || signal == SIGABRT) {
        sim_process_end(sim_self->process, signal);
    }
}

static void *deliver_on_own_thread(void *signal)
{
    sim_signal_raise((int)(intptr_t)signal);
    sim_address_wake_all(signals_of(sim_self->process));
    return NULL;
}

static void send_to(struct sim_process *process, int signal)
{
    if (signal != 0 && signals_of(process)->actions[signal].handler != SIG_IGN) {
        struct sim_thread *thread = sim_pthread_create(
            process, SIM_DEFAULT_STACK_BYTES, deliver_on_own_thread, (void *)(intptr_t)signal);
        sim_pthread_of(thread)->is_detached = true;
        sim_wake_at(thread, 0);
    }
}

static void on_real_signal(int signal, siginfo_t *info, void *machine_context)
{
    struct delivery delivery = {{real_actions[signal].sa_handler, 0}, info, machine_context};
    sim_call_outside(run_handler, &delivery);
}

/* The driver speaks for the real process: its handlers get real signals, outside the simulation. */
static void set_real_action(int signal, struct sigaction action)
{
    real_actions[signal] = action;
    if (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN) {
        action.sa_sigaction = on_real_signal;
        action.sa_flags |= SA_SIGINFO;
    }
    SIM_REAL(sigaction)(signal, &action, NULL);
}

static void on_visiting_signal(int signal)
{
    (void)signal;
    if (sim_self != NULL) {
        int interrupted_errno = errno;
        signalled_visit();
        errno = interrupted_errno;
    }
}

void sim_visit_on_signal(int signal, void (*visit)(void))
{
    signalled_visit = visit;
    struct sigaction action = {.sa_handler = on_visiting_signal, .sa_flags = SA_RESTART};
    SIM_REAL(sigaction)(signal, &action, NULL);
}

SIM_EXPORT int sigaction(int signal, const struct sigaction *action, struct sigaction *old)
{
    if (sim_self == NULL) {
        return SIM_REAL(sigaction)(signal, action, old);
    }
    if (signal < 1 || signal >= NSIG ||
        (action != NULL && (signal == SIGKILL || signal == SIGSTOP))) {
        return (int)sim_result(-EINVAL);
    }
    struct action *current = &signals_of(sim_self->process)->actions[signal];
    struct sigaction previous = {.sa_handler = current->handler, .sa_flags = current->flags};
    if (action != NULL) {
        *current = (struct action){action->sa_handler, action->sa_flags};
        if (sim_self->process->is_driver && !sim_signal_is_fault(signal)) {
            set_real_action(signal, *action);
        }
    }
    if (old != NULL) {
        *old = previous;
    }
    return 0;
}

static sighandler_t set_handler(int signal, sighandler_t handler, int flags)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags};
    return sigaction(signal, &action, &action) == 0 ? action.sa_handler : SIG_ERR;
}

SIM_EXPORT sighandler_t signal(int number, sighandler_t handler)
{
    return set_handler(number, handler, SA_RESTART);
}

/* What signal() becomes in strict ISO C. */
SIM_EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler)
{
    return set_handler(number, handler, (int)(SA_RESETHAND | SA_NODEFER));
}

/* Fault handlers always run on a stack of their own. */
SIM_EXPORT int sigaltstack(const stack_t *stack, stack_t *old)
{
    if (sim_self == NULL) {
        return SIM_REAL(sigaltstack)(stack, old);
    }
    if (old != NULL) {
        *old = (stack_t){.ss_flags = SS_DISABLE};
    }
    return 0;
}

SIM_EXPORT int pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    if (sim_self == NULL) {
        return SIM_REAL(pthread_sigmask)(how, set, old);
    }
    uint64_t before = sim_self->blocked_signals;
    if (set != NULL) {
        if (how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK) {
            return EINVAL;
        }
        uint64_t bits;
        memcpy(&bits, set, sizeof bits);
        bits &= ~(UINT64_C(1) << (SIGKILL - 1));
        sim_self->blocked_signals = how == SIG_BLOCK     ? before | bits
                                    : how == SIG_UNBLOCK ? before & ~bits
                                                         : bits;
    }
    if (old != NULL) {
        memcpy(memset(old, 0, sizeof *old), &before, sizeof before);
    }
    return 0;
}

SIM_EXPORT int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    return (int)sim_result(-pthread_sigmask(how, set, old));
}

SIM_EXPORT int raise(int signal)
{
    if (!sim_call_begin()) {
        return SIM_REAL(raise)(signal);
    }
    if (signal < 0 || signal >= NSIG) {
        return (int)sim_result(-EINVAL);
    }
    sim_signal_raise(signal);
    return 0;
}

/* A program can reach simulated processes only. */
SIM_EXPORT int kill(pid_t pid, int signal)
{
    struct sim_process *target = sim_process_find(pid);
    if (!sim_call_begin() || (target == NULL && sim_self->process->is_driver)) {
        return SIM_REAL(kill)(pid, signal);
    }
    if (pid == 0 || target == sim_self->process) {
        return raise(signal);
    }
    if (signal < 0 || signal >= NSIG) {
        return (int)sim_result(-EINVAL);
    }
    if (target == NULL || target->has_ended) {
        return (int)sim_result(-ESRCH);
    }
    send_to(target, signal);
    return 0;
}

static void on_alarm(struct sim_timer *timer)
{
    send_to(container_of(timer, struct signals, alarm)->process, SIGALRM);
}

SIM_EXPORT unsigned alarm(unsigned seconds)
{
    if (!sim_call_begin()) {
        return SIM_REAL(alarm)(seconds);
    }
    struct signals *signals = signals_of(sim_self->process);
    uint64_t due_ns = sim_timer_due_ns(&signals->alarm);
    signals->process = sim_self->process;
    signals->alarm.fire = on_alarm;
    sim_timer_set(&signals->alarm, seconds == 0 ? SIM_NEVER : sim_after_ns(seconds * SIM_SECOND));
    return due_ns == SIM_NEVER ? 0 : (due_ns - sim_now_ns() + SIM_SECOND - 1) / SIM_SECOND;
}

SIM_EXPORT int pause(void)
{
    if (!sim_call_begin()) {
        return SIM_REAL(pause)();
    }
    sim_address_wait_interruptibly(signals_of(sim_self->process), "pause", SIM_NEVER);
    sim_interruption_point();
    return (int)sim_result(-EINTR);
}
