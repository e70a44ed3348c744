/* Threads that race through every kind of POSIX call that the gate records, and print the order. */
#include <errno.h>
#include <mpi.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

enum {
    THREADS = 3,
    ROUNDS = 10
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_cond_t never_signalled = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_spinlock_t spin;
static pthread_barrier_t barrier;
static sem_t semaphore;
static int tokens, writes;
static char journal[1 << 14];

static void write_down(long thread, char what, long value)
{
    pthread_spin_lock(&spin);
    size_t used = strlen(journal);
    snprintf(journal + used, sizeof(journal) - used, " %ld%c%ld", thread, what, value);
    pthread_spin_unlock(&spin);
}

static struct timespec in_microseconds(long microseconds)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_nsec += microseconds * 1000;
    deadline.tv_sec += deadline.tv_nsec / 1000000000;
    deadline.tv_nsec %= 1000000000;
    return deadline;
}

static void pass_token(long self)
{
    pthread_mutex_lock(&mutex);
    tokens++;
    pthread_cond_signal(&condition);
    pthread_mutex_unlock(&mutex);
    usleep(rand() % 50);
    long busy = 0;
    for (; pthread_mutex_trylock(&mutex) != 0; busy++) {
        usleep(1);
    }
    struct timespec deadline = in_microseconds(30);
    int waited = pthread_cond_timedwait(&condition, &mutex, &deadline);
    write_down(self, 'c', tokens-- * 100L + busy * 2 + (waited == ETIMEDOUT));
    pthread_mutex_unlock(&mutex);
}

static void *race(void *argument)
{
    long self = (long)argument;
    for (int round = 0; round < ROUNDS; round++) {
        write_down(self, 'b', pthread_barrier_wait(&barrier) != 0);
        pass_token(self);
        pthread_rwlock_wrlock(&rwlock);
        writes++;
        pthread_rwlock_unlock(&rwlock);
        pthread_rwlock_rdlock(&rwlock);
        write_down(self, 'r', writes);
        pthread_rwlock_unlock(&rwlock);
        int tried = sem_trywait(&semaphore);
        if (tried != 0) {
            sem_wait(&semaphore);
        }
        write_down(self, 's', tried);
        sem_post(&semaphore);
    }
    return NULL;
}

static void *beat(void *beats)
{
    for (;;) {
        usleep(100);
        pthread_spin_lock(&spin);
        ++*(long *)beats;
        pthread_spin_unlock(&spin);
    }
    return NULL;
}

static void unlock(void *held)
{
    pthread_mutex_unlock(held);
}

static void *wait_for_ever(void *unused)
{
    pthread_mutex_lock(&mutex);
    pthread_cleanup_push(unlock, &mutex);
    for (;;) {
        pthread_cond_wait(&never_signalled, &mutex);
    }
    pthread_cleanup_pop(1);
    return unused;
}

int main(int argc, char **argv)
{
    static long beats, beats_until_exit;
    struct timeval now;
    gettimeofday(&now, NULL);
    srand((unsigned)now.tv_usec);
    pthread_spin_init(&spin, PTHREAD_PROCESS_PRIVATE);
    pthread_barrier_init(&barrier, NULL, THREADS);
    sem_init(&semaphore, 0, 1);
    pthread_t cancelled[2], abandoned, racers[THREADS];
    pthread_create(&cancelled[0], NULL, beat, &beats);
    pthread_create(&cancelled[1], NULL, wait_for_ever, NULL);
    pthread_create(&abandoned, NULL, beat, &beats_until_exit);
    MPI_Init(&argc, &argv);
    for (long i = 0; i < THREADS; i++) {
        pthread_create(&racers[i], NULL, race, (void *)i);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(racers[i], NULL);
    }
    for (int i = 0; i < 2; i++) {
        void *result = NULL;
        pthread_cancel(cancelled[i]);
        pthread_join(cancelled[i], &result);
        write_down(i, 'x', result == PTHREAD_CANCELED);
    }
    unsigned char noise[11];
    if (getrandom(noise, sizeof(noise), 0) != sizeof(noise)) {
        return 1;
    }
    printf("%s; %ld beats, noise %d %d, at %ld\n", journal, beats, noise[0], noise[10],
           (long)time(NULL));
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
