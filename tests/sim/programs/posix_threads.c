/* Threads and clocks. Like every posix_ file, these must pass on Linux and in the simulator. */
#include <errno.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/times.h>
#include <unistd.h>
#include <x86intrin.h>

#include "tests/sim/programs/cases.h"

#define THREADS 4

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_spinlock_t spin_lock;
static pthread_barrier_t barrier;
static pthread_key_t key;
static sem_t semaphore;
static atomic_int counter;
static _Thread_local int own_value = 7;

static void run_threads(int count, void *(*start)(void *), void *argument)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < count; i++) {
        CHECK(pthread_create(&threads[i], NULL, start, argument) == 0);
    }
    for (int i = 0; i < count; i++) {
        CHECK(pthread_join(threads[i], NULL) == 0);
    }
}

static void count(void *unused)
{
    (void)unused;
    counter++;
}

static void *leave_early(void *result)
{
    CHECK(pthread_setspecific(key, result) == 0);
    pthread_cleanup_push(count, NULL);
    pthread_exit(result);
    pthread_cleanup_pop(false);
}

CASE(thread_exit_runs_cleanups_and_key_destructors)
{
    CHECK(pthread_key_create(&key, count) == 0);
    pthread_t thread;
    void *result;
    CHECK(pthread_create(&thread, NULL, leave_early, &key) == 0);
    CHECK(pthread_join(thread, &result) == 0);
    CHECK(result == &key && counter == 2 && pthread_getspecific(key) == NULL);
    CHECK(pthread_join(pthread_self(), NULL) == EDEADLK);
}

static void *use_own_storage(void *unused)
{
    CHECK(own_value == 7 && gettid() != getpid());
    int mine = ++counter;
    own_value = errno = mine;
    pthread_barrier_wait(&barrier);
    CHECK(own_value == mine && errno == mine && counter == THREADS);
    return unused;
}

CASE(threads_have_their_own_storage)
{
    pthread_barrier_init(&barrier, NULL, THREADS);
    run_threads(THREADS, use_own_storage, NULL);
    CHECK(own_value == 7 && gettid() == getpid());
}

static void *use_large_stack(void *unused)
{
    volatile char array[12 << 20];
    array[0] = 1;
    CHECK(array[0] == 1 && sem_post(&semaphore) == 0);
    return unused;
}

CASE(detached_thread_with_large_stack)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, (size_t)16 << 20);
    sem_init(&semaphore, 0, 0);
    pthread_t thread;
    CHECK(pthread_create(&thread, &attributes, use_large_stack, NULL) == 0);
    CHECK(pthread_detach(thread) == 0 && sem_wait(&semaphore) == 0);
    CHECK_FAILS(sem_trywait(&semaphore), EAGAIN);
    struct timespec soon = time_after(CLOCK_REALTIME, MS);
    CHECK_FAILS(sem_timedwait(&semaphore, &soon), ETIMEDOUT);
}

static void add_slowly(int *total)
{
    int before = *total;
    sched_yield();
    *total = before + 1;
}

static void *add_under_each_lock(void *totals)
{
    for (int i = 0; i < 10; i++) {
        pthread_mutex_lock(&mutex);
        add_slowly((int *)totals);
        pthread_mutex_unlock(&mutex);
        pthread_rwlock_wrlock(&rwlock);
        add_slowly((int *)totals + 1);
        pthread_rwlock_unlock(&rwlock);
        pthread_spin_lock(&spin_lock);
        add_slowly((int *)totals + 2);
        pthread_spin_unlock(&spin_lock);
    }
    return NULL;
}

CASE(locks_exclude)
{
    int totals[3] = {0};
    pthread_spin_init(&spin_lock, PTHREAD_PROCESS_PRIVATE);
    run_threads(THREADS, add_under_each_lock, totals);
    CHECK(totals[0] == 40 && totals[1] == 40 && totals[2] == 40);
}

CASE(mutex_types)
{
    pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    pthread_mutex_t checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    CHECK(pthread_mutex_lock(&recursive) == 0 && pthread_mutex_trylock(&recursive) == 0);
    CHECK(pthread_mutex_unlock(&recursive) == 0);
    CHECK(pthread_mutex_unlock(&recursive) == 0);
    CHECK(pthread_mutex_unlock(&recursive) == EPERM);
    CHECK(pthread_mutex_lock(&checked) == 0);
    CHECK(pthread_mutex_lock(&checked) == EDEADLK && pthread_mutex_trylock(&checked) == EBUSY);
}

static void *fail_to_lock(void *unused)
{
    uint64_t start_ns = now_ns();
    struct timespec soon = time_after(CLOCK_REALTIME, 2 * MS);
    CHECK(pthread_mutex_timedlock(&mutex, &soon) == ETIMEDOUT);
    soon = time_after(CLOCK_MONOTONIC, 2 * MS);
    CHECK(pthread_mutex_clocklock(&mutex, CLOCK_MONOTONIC, &soon) == ETIMEDOUT);
    CHECK(now_ns() - start_ns >= 4 * MS && pthread_mutex_trylock(&mutex) == EBUSY);
    CHECK(pthread_rwlock_trywrlock(&rwlock) == EBUSY && pthread_rwlock_tryrdlock(&rwlock) == 0);
    return unused;
}

CASE(held_locks_time_out)
{
    pthread_mutex_lock(&mutex);
    pthread_rwlock_rdlock(&rwlock);
    run_threads(1, fail_to_lock, NULL);
}

CASE(conditions_time_out_on_either_clock)
{
    static const clockid_t clocks[] = {CLOCK_REALTIME, CLOCK_MONOTONIC};
    pthread_mutex_lock(&mutex);
    for (size_t i = 0; i < 2; i++) {
        pthread_condattr_t attributes;
        pthread_cond_t condition;
        pthread_condattr_init(&attributes);
        pthread_condattr_setclock(&attributes, clocks[i]);
        pthread_cond_init(&condition, &attributes);
        uint64_t start_ns = now_ns();
        struct timespec soon = time_after(clocks[i], 3 * MS);
        CHECK(pthread_cond_timedwait(&condition, &mutex, &soon) == ETIMEDOUT);
        CHECK(now_ns() - start_ns >= 3 * MS && now_ns() - start_ns < 5 * SECOND);
    }
}

static void initialise_slowly(void)
{
    usleep(1000);
    counter++;
}

static void *initialise_and_meet(void *arrived)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static pthread_cond_t all_here = PTHREAD_COND_INITIALIZER;
    CHECK(pthread_once(&once, initialise_slowly) == 0 && counter == 1);
    pthread_mutex_lock(&mutex);
    if (++*(int *)arrived == THREADS) {
        pthread_cond_broadcast(&all_here);
    }
    while (*(int *)arrived < THREADS) {
        CHECK(pthread_cond_wait(&all_here, &mutex) == 0);
    }
    pthread_mutex_unlock(&mutex);
    return NULL;
}

CASE(once_and_broadcast)
{
    run_threads(THREADS, initialise_and_meet, &(int){0});
}

static void *wait_on_bit(void *unused)
{
    CHECK(syscall(SYS_futex, &counter, FUTEX_WAIT_BITSET_PRIVATE, 0, NULL, NULL, 2) == 0);
    return unused;
}

CASE(futexes)
{
    CHECK_FAILS(syscall(SYS_futex, &counter, FUTEX_WAIT_PRIVATE, 1, NULL), EAGAIN);
    CHECK_FAILS(syscall(SYS_futex, &counter, FUTEX_WAIT, 0, &(struct timespec){0, MS}), ETIMEDOUT);
    pthread_t thread;
    pthread_create(&thread, NULL, wait_on_bit, NULL);
    usleep(2000);
    CHECK(syscall(SYS_futex, &counter, FUTEX_WAKE_BITSET_PRIVATE, 1, NULL, NULL, 1) == 0);
    while (syscall(SYS_futex, &counter, FUTEX_WAKE_PRIVATE, 1) == 0) {
        usleep(100);
    }
    CHECK(pthread_join(thread, NULL) == 0);
}

static void *count_late(void *unused)
{
    usleep(3000);
    counter++;
    return unused;
}

static void start_counting_late(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, count_late, NULL) == 0 && pthread_detach(thread) == 0);
}

CASE(spinning_loops_end)
{
    for (start_counting_late(); counter < 1;) {
        sched_yield();
    }
    for (start_counting_late(); counter < 2;) {
        pthread_mutex_lock(&mutex);
        pthread_mutex_unlock(&mutex);
    }
    pthread_mutex_lock(&mutex);
    for (start_counting_late(); counter < 3;) {
        CHECK(pthread_mutex_trylock(&mutex) == EBUSY);
    }
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 1000;) {
    }
}

CASE(clocks_agree)
{
    struct timeval before, after;
    clock_t ticks = times(NULL);
    gettimeofday(&before, NULL);
    struct timespec soon = time_after(CLOCK_MONOTONIC, 10 * MS);
    CHECK(clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &soon, NULL) == 0);
    CHECK(nanosleep(&(struct timespec){0, 20 * MS}, NULL) == 0);
    gettimeofday(&after, NULL);
    CHECK((after.tv_sec - before.tv_sec) * 1000000 + after.tv_usec - before.tv_usec >= 30000);
    CHECK(time(NULL) >= before.tv_sec - 1 && times(NULL) - ticks >= 2);
    CHECK_FAILS(nanosleep(&(struct timespec){0, SECOND}, NULL), EINVAL);
}

CASE(process_outlives_its_main_thread)
{
    start_counting_late();
    pthread_exit(NULL);
}

static pthread_cond_t never_signalled = PTHREAD_COND_INITIALIZER;
static sem_t never_posted;
static int silent_pipe[2];

static void unlock_and_count(void *unused)
{
    (void)unused;
    CHECK(pthread_mutex_trylock(&mutex) == EBUSY);
    usleep(100); /* Not a cancellation point any more. */
    counter++;
    pthread_mutex_unlock(&mutex);
}

static void *wait_for_ever(void *way)
{
    char byte;
    pthread_mutex_lock(&mutex);
    pthread_cleanup_push(unlock_and_count, NULL);
    for (;;) {
        switch ((intptr_t)way) {
        case 0:
            pthread_cond_wait(&never_signalled, &mutex);
            break;
        case 1:
            sem_wait(&never_posted);
            break;
        case 2:
            CHECK(read(silent_pipe[0], &byte, 1) == 1);
            break;
        case 3:
            poll(&(struct pollfd){silent_pipe[0], POLLIN, 0}, 1, -1);
            break;
        case 4:
            sleep(1000);
            break;
        case 5:
            pause();
            break;
        default:
            pthread_testcancel();
        }
    }
    pthread_cleanup_pop(false);
}

static bool ends_cancelled(pthread_t thread)
{
    void *result = NULL;
    return pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED;
}

CASE(cancellation_ends_each_kind_of_wait)
{
    CHECK(sem_init(&never_posted, 0, 0) == 0 && pipe(silent_pipe) == 0);
    for (int round = 0; round < 14; round++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, wait_for_ever, (void *)(intptr_t)(round / 2)) == 0);
        if (round % 2 == 1) {
            usleep(1000);
        }
        CHECK(pthread_cancel(thread) == 0 && ends_cancelled(thread) && counter == round + 1);
    }
    /* No cancelled call has kept the pipe open. */
    CHECK(close(silent_pipe[0]) == 0 && (await_events(silent_pipe[1], POLLERR) & POLLERR) != 0);
}

static void *cancel_self_and_do_io(void *way)
{
    char byte = 0;
    pthread_cancel(pthread_self());
    switch ((intptr_t)way) {
    case 0:
        CHECK(read(silent_pipe[0], &byte, 1) == 1);
        break;
    case 1:
        CHECK(write(silent_pipe[1], &byte, 1) == 1);
        break;
    case 2:
        poll(&(struct pollfd){silent_pipe[0], POLLIN, 0}, 1, -1);
        break;
    default:
        epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, 0);
    }
    return NULL;
}

CASE(io_that_need_not_wait_is_a_cancellation_point_too)
{
    CHECK(pipe(silent_pipe) == 0 && write(silent_pipe[1], "x", 1) == 1);
    for (intptr_t way = 0; way < 4; way++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, cancel_self_and_do_io, (void *)way) == 0);
        CHECK(ends_cancelled(thread));
    }
}

static void *put_off_cancellation(void *unused)
{
    int old = -1;
    pthread_mutex_lock(&mutex);
    CHECK(pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &old) == 0 &&
          old == PTHREAD_CANCEL_ENABLE);
    usleep(1000);
    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
    sched_yield();
    counter++;
    pthread_mutex_unlock(&mutex);
    pthread_testcancel();
    return unused;
}

static void *lock_asynchronously(void *unused)
{
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    pthread_mutex_lock(&mutex);
    return unused;
}

CASE(cancellation_waits_for_a_cancellation_point_unless_asynchronous)
{
    pthread_t deferred, asynchronous;
    pthread_mutex_lock(&mutex);
    CHECK(pthread_create(&deferred, NULL, put_off_cancellation, NULL) == 0);
    CHECK(pthread_create(&asynchronous, NULL, lock_asynchronously, NULL) == 0);
    usleep(1000);
    CHECK(pthread_cancel(deferred) == 0 && pthread_cancel(asynchronous) == 0);
    CHECK(ends_cancelled(asynchronous));
    pthread_mutex_unlock(&mutex);
    CHECK(ends_cancelled(deferred) && counter == 1);
    CHECK(pthread_setcancelstate(7, NULL) == EINVAL);
}

CASE(time_stamp_counter_advances)
{
    unsigned processor;
    uint64_t start = __rdtsc();
    while (__rdtscp(&processor) - start < 100000) {
    }
    start = __rdtsc();
    usleep(1000);
    CHECK(__rdtsc() - start >= 100000);
}
