/* Virtual time, and the choices that the seed makes. */
#include <pthread.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

#include "tests/sim/programs/cases.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

CASE(sleeps_are_exact)
{
    uint64_t start_ns = now_ns();
    CHECK(time(NULL) == 1704067200);
    sleep(20 * 3600);
    nanosleep(&(struct timespec){0, 7}, NULL);
    CHECK(now_ns() - start_ns == SECOND * 20 * 3600 + 7);
}

CASE(work_is_free)
{
    uint64_t start_ns = now_ns();
    int fd = eventfd(0, 0);
    for (int i = 0; i < 200000; i++) {
        CHECK(pthread_mutex_trylock(&mutex) == 0 && pthread_mutex_unlock(&mutex) == 0);
        CHECK(eventfd_write(fd, 1) == 0 && now_ns() == start_ns);
    }
}

CASE(clock_loops_end_nearly_on_time)
{
    for (uint64_t length_ns = 10 * US; length_ns <= 100 * SECOND; length_ns *= 10) {
        usleep(1);
        uint64_t end_ns = now_ns() + length_ns;
        while (now_ns() < end_ns) {
        }
        CHECK(now_ns() - end_ns <= length_ns / 8 && now_ns() - end_ns <= MS);
    }
}

static void *signal_after_a_second(void *fd)
{
    sleep(1);
    CHECK(eventfd_write(*(int *)fd, now_ns()) == 0);
    return NULL;
}

CASE(an_event_ends_a_back_off)
{
    int fd = eventfd(0, EFD_NONBLOCK);
    pthread_t thread;
    pthread_create(&thread, NULL, signal_after_a_second, &fd);
    eventfd_t written_ns;
    while (eventfd_read(fd, &written_ns) != 0) {
    }
    CHECK(now_ns() - written_ns < US);
}

static void *sign_four_times(void *name)
{
    for (int i = 0; i < 4; i++) {
        pthread_mutex_lock(&mutex);
        putchar(*(char *)name);
        pthread_mutex_unlock(&mutex);
    }
    return NULL;
}

CASE(lock_order)
{
    pthread_t threads[2];
    pthread_create(&threads[0], NULL, sign_four_times, "a");
    pthread_create(&threads[1], NULL, sign_four_times, "b");
    sign_four_times("c");
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
    putchar('\n');
}

CASE(long_computation)
{
    for (volatile long i = 0; i < 300000000; i++) {
    }
    puts("done");
}
