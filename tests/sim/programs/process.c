/* What each simulated process has to itself. The sleeps let the others run in between. */
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "tests/sim/programs/cases.h"
#include "tests/sim/shared_page.h"

int library_append(int value);
void library_print(const char *text);

static int initialised = 5;
static int constructions;
static char array[ARRAY_BYTES] = {1};

__attribute__((constructor)) static void construct(void)
{
    constructions++;
    CHECK(library_append(0) == 102);
}

CASE(globals)
{
    CHECK(initialised == 5 && constructions == 1 && array[0] == 1);
    for (int round = 0; round < 3; round++) {
        initialised += own_rank();
        array[ARRAY_BYTES / 2] = array[ARRAY_BYTES - 1] = (char)initialised;
        usleep(10);
        CHECK(library_append(round) == 103 + round);
        CHECK(array[ARRAY_BYTES / 2] == initialised && array[ARRAY_BYTES - 1] == initialised);
    }
    CHECK(initialised == 5 + 3 * own_rank());
}

CASE(parsers)
{
    char *argv[] = {"program", "file", "-ab", "--size", getenv("RANK"), NULL};
    static const struct option words[] = {{"size", required_argument, NULL, 's'}, {0}};
    for (const char *expected = "abs"; *expected != '\0'; expected++) {
        CHECK(getopt_long(5, argv, "ab", words, NULL) == *expected);
        usleep(10);
    }
    CHECK(strtol(optarg, NULL, 10) == own_rank());
    CHECK(getopt_long(5, argv, "ab", words, NULL) == -1 && strcmp(argv[optind], "file") == 0);
    char text[] = "a,b";
    CHECK(strtok(text, ",") == text);
    usleep(10);
    CHECK(strtok(NULL, ",") == text + 2);
}

CASE(environment_and_directory)
{
    const char *folder = own_rank() % 2 == 0 ? "/usr" : "/";
    CHECK(getenv("FOLDER") == NULL && setenv("FOLDER", folder, 1) == 0 && chdir(folder) == 0);
    CHECK(getenv("SIM_CASE") != NULL && unsetenv("SIM_CASE") == 0);
    usleep(10);
    char path[PATH_MAX];
    const char *value = getenv("FOLDER");
    CHECK(value != NULL && strcmp(value, folder) == 0);
    CHECK(strcmp(getcwd(path, sizeof path), folder) == 0);
}

CASE(generators)
{
    CHECK(rand() == 1804289383); /* libc's first value when unseeded. */
    srand48(1);
    usleep(10);
    CHECK(random() == 846930886 && lrand48() == 89400484);
}

CASE(entropy)
{
    unsigned values[3];
    CHECK(getrandom(&values[0], sizeof values[0], 0) == sizeof values[0]);
    CHECK(read(open("/dev/urandom", O_RDONLY), &values[1], sizeof values[1]) == sizeof values[1]);
    CHECK(fread(&values[2], sizeof values[2], 1, fopen("/dev/urandom", "r")) == 1);
    printf("%x %x %x\n", values[0], values[1], values[2]);
}

CASE(identity)
{
    char host[64];
    struct utsname system;
    CHECK(gethostname(host, sizeof host) == 0 && uname(&system) == 0);
    printf("%s %s %s %d\n", host, system.nodename, program_invocation_short_name,
           getpid() - getppid());
}

CASE(unfinished_lines)
{
    setvbuf(stdout, array, _IOFBF, BUFSIZ);
    printf("printf %d,", own_rank());
    usleep(10);
    library_print("cout,");
    usleep(10);
    CHECK(write(STDOUT_FILENO, "write\n", 6) == 6);
    errno = ENOENT;
    perror("perror");
}

CASE(standard_input)
{
    usleep(10 * (unsigned)(rank_count() - own_rank()));
    char line[32];
    printf("%s", fgets(line, sizeof line, stdin) != NULL ? line : "nothing\n");
}

CASE(file_left_open)
{
    fputs("flushed", fopen(getenv("OUTPUT"), "w"));
}

static void say_atexit(void)
{
    printf("atexit,");
}

static void say_status(int status, void *unused)
{
    (void)unused;
    printf("status %d\n", status);
}

CASE(exit_handlers)
{
    CHECK(on_exit(say_status, NULL) == 0 && atexit(say_atexit) == 0);
    usleep(10);
    if (own_rank() == 1) {
        exit(3);
    }
    if (own_rank() == 2) {
        _exit(4);
    }
}

/* Closing the inherited descriptor must not close it for the others. */
static struct shared_page *common_page(void)
{
    const char *number = getenv("SHARED_FD");
    CHECK(number != NULL);
    int fd = (int)strtol(number, NULL, 10);
    const struct shared_page *own = mmap(NULL, sizeof *own, PROT_READ, MAP_SHARED, fd, 0);
    CHECK(own != MAP_FAILED && close(fd) == 0);
    return own->common;
}

/* Process 0 wakes the others through shared memory, but cannot through a global. */
CASE(futex_scope)
{
    uint32_t *word = &common_page()->word;
    if (own_rank() == 0) {
        sleep(1);
        CHECK(syscall(SYS_futex, &initialised, FUTEX_WAKE, INT_MAX) == 0);
        sleep(2);
        CHECK(syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX) == rank_count() - 1);
    } else {
        struct timespec timeout = {2, 0};
        CHECK_FAILS(syscall(SYS_futex, &initialised, FUTEX_WAIT, 5, &timeout), ETIMEDOUT);
        CHECK(syscall(SYS_futex, word, FUTEX_WAIT, 0, NULL) == 0);
    }
}

CASE(parked_memory)
{
    struct shared_page *page = common_page();
    memset(array, own_rank(), sizeof array);
    if (own_rank() == 1) {
        page->requester = own_rank();
        page->request = array;
        page->request_bytes = sizeof array;
        CHECK(syscall(SYS_futex, &page->request_bytes, FUTEX_WAIT, sizeof array, NULL) == 0);
        CHECK(array[0] == 2 && memcmp(array, array + 1, sizeof array - 1) == 0);
    }
}

CASE(openmp)
{
    int total = 0;
#pragma omp parallel for num_threads(4)
    for (int i = 0; i < 8; i++) {
#pragma omp critical
        {
            usleep(1);
            total += i;
        }
    }
    CHECK(total == 28);
}

CASE(forks)
{
    CHECK(fork() >= 0);
}
