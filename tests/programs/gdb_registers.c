/* A sum is live in a vector register where gdb stops. With an argument, the rank then faults. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static volatile double term = 1.25;
static int *volatile unmapped = (int *)64;

static void on_fault(int signal, siginfo_t *info, void *context)
{
    (void)context;
    _exit(signal == SIGSEGV && info->si_addr == unmapped ? 7 : 8);
}

__attribute__((noinline)) static double doubled(double sum)
{
    return sum * 2;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    printf("twice the sum is %g\n", doubled(term + term));
    fflush(stdout);
    if (argc > 1) {
        sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO},
                  NULL);
        *unmapped = 1;
    }
    return MPI_Finalize();
}
