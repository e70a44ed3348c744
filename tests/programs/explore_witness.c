/* Shows from inside what a search does with a job. The first argument chooses how. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

/* In sim this follows from the seed alone. */
static unsigned long long mark_of_seed(void)
{
    unsigned long long mark = 0;
    return getrandom(&mark, sizeof(mark), 0) == sizeof(mark) ? mark : 0;
}

static int log_seed(const char *path)
{
    FILE *log = fopen(path, "a");
    return log == NULL || fprintf(log, "%llx\n", mark_of_seed()) < 0 || fclose(log) != 0;
}

static int fail_in_two_ways(void)
{
    unsigned long long mark = mark_of_seed();
    printf("mark %llx\n", mark);
    if (mark % 16 == 1) {
        MPI_Abort(MPI_COMM_WORLD, 5);
    }
    return mark % 16 == 2 ? 7 : 0;
}

static int read_input(void)
{
    int number = 0;
    return scanf("%d", &number) == 1 && number == 42 ? 0 : 9;
}

static int act(const char *mode, const char *path)
{
    if (strcmp(mode, "log") == 0) {
        return log_seed(path);
    }
    if (strcmp(mode, "spin") == 0 && log_seed(path) == 0) {
        for (;;) {
        }
    }
    if (strcmp(mode, "fork") == 0) {
        return fork() < 0;
    }
    return strcmp(mode, "input") == 0 ? read_input() : fail_in_two_ways();
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int status = act(argv[1], argv[argc - 1]);
    MPI_Finalize();
    return status;
}
