#include "sim/core/fault.h"

#include <unistd.h>

#include "sim/core/base.h"
#include "sim/core/sanitizer.h"
#include "sim/core/thread.h"

#ifndef SS_AUTODISARM
#define SS_AUTODISARM (1U << 31)
#endif

#define SIGNAL_STACK_BYTES (512 * SIM_KIB)

static const int fault_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};

static sim_fault_handler *handle_fault;
static struct sim_trap own_trap;
static void (*explain_fault)(void);
static struct sim_stack armed_stack;

static void arm(struct sim_stack stack)
{
    armed_stack = stack;
    stack_t setting = {
        .ss_sp = stack.bottom, .ss_size = stack.bytes, .ss_flags = (int)SS_AUTODISARM};
    SIM_REAL(sigaltstack)(&setting, NULL);
}

static void on_fault(int signal, siginfo_t *info, void *machine_context)
{
    bool is_trap =
        signal == SIGSEGV && info->si_code == SI_KERNEL && own_trap.matches(machine_context);
    if (sim_self == NULL && is_trap) {
        own_trap.emulate(machine_context);
        return;
    }
    struct sim_stack interrupted = {0};
    if (sim_sanitized) {
        interrupted = sim_sanitizer_use_stack(armed_stack);
    }
    if (explain_fault != NULL) {
        explain_fault();
    }
    bool sent_by_another = info->si_code <= 0 && info->si_pid != SIM_REAL(getpid)();
    if (sim_self == NULL || sent_by_another) {
        sim_die_of(signal);
    }
    /* A handler that waits keeps the stack that it came in on, so the next fault needs another. */
    struct sim_stack own_stack = armed_stack;
    arm(sim_stack_create(SIGNAL_STACK_BYTES));
    if (is_trap) {
        own_trap.emulate(machine_context);
    } else {
        handle_fault(signal, info, machine_context);
    }
    if (sim_sanitized) {
        sim_sanitizer_use_stack(interrupted);
    }
    /* Returning from a signal arms the stack that it came in on. */
    sim_stack_destroy(armed_stack);
    armed_stack = own_stack;
}

void sim_faults_init(sim_fault_handler *handler, struct sim_trap trap)
{
    handle_fault = handler;
    own_trap = trap;
    arm(sim_stack_create(SIGNAL_STACK_BYTES));
    struct sigaction action = {.sa_sigaction = on_fault,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
    for (size_t i = 0; i < SIM_COUNT(fault_signals); i++) {
        SIM_REAL(sigaction)(fault_signals[i], &action, NULL);
    }
}

bool sim_signal_is_fault(int signal)
{
    for (size_t i = 0; i < SIM_COUNT(fault_signals); i++) {
        if (fault_signals[i] == signal) {
            return true;
        }
    }
    return false;
}

void sim_faults_explain_with(void (*explain)(void))
{
    explain_fault = explain;
}

void sim_die_of(int signal)
{
    SIM_REAL(sigaction)(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    SIM_REAL(raise)(signal);
    SIM_REAL(_exit)(128 + signal);
    __builtin_unreachable();
}
