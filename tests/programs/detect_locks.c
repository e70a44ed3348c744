/* Misuses of locks, and correct uses that look like them. The argument names one. */
#include <mpi.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <unistd.h>

static pthread_mutex_t a = PTHREAD_MUTEX_INITIALIZER, b = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t c = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
static pthread_spinlock_t spin;
static pthread_barrier_t barrier;
static sem_t semaphore;

/* Threads take turns through a pipe of which Hangar knows nothing, so no run deadlocks. */
static int baton[2];

typedef void step(void);

static void *run(void *argument)
{
    ((step *)argument)();
    return (void *)write(baton[1], "", 1);
}

static pthread_t take_turn(step *body)
{
    pthread_t thread;
    char byte;
    pthread_create(&thread, NULL, run, body);
    return read(baton[0], &byte, 1) == 1 ? thread : 0;
}

static void in_turns(step *first, step *between, step *second)
{
    pthread_t one = take_turn(first);
    pthread_t two = between != NULL ? take_turn(between) : 0;
    pthread_join(take_turn(second), NULL);
    pthread_join(one, NULL);
    if (between != NULL) {
        pthread_join(two, NULL);
    }
}

static void nest(pthread_mutex_t *outer, pthread_mutex_t *inner)
{
    pthread_mutex_lock(outer);
    pthread_mutex_lock(inner);
    pthread_mutex_unlock(inner);
    pthread_mutex_unlock(outer);
}

static void a_b(void)
{
    pthread_mutex_lock(&a);
    pthread_mutex_lock(&b); /* FORWARDS */
    pthread_mutex_unlock(&b);
    pthread_mutex_unlock(&a);
}

static void b_a(void)
{
    pthread_mutex_lock(&b);
    pthread_mutex_lock(&a); /* BACKWARDS */
    pthread_mutex_unlock(&a);
    pthread_mutex_unlock(&b);
}

static void b_c(void)
{
    nest(&b, &c);
}

static void c_a(void)
{
    nest(&c, &a);
}

static void b_try_a(void)
{
    pthread_mutex_lock(&b);
    if (pthread_mutex_trylock(&a) == 0) {
        pthread_mutex_unlock(&a);
    }
    pthread_mutex_unlock(&b);
}

static void guarded_a_b(void)
{
    pthread_mutex_lock(&c);
    a_b();
    pthread_mutex_unlock(&c);
}

static void guarded_b_a(void)
{
    pthread_mutex_lock(&c);
    b_a();
    pthread_mutex_unlock(&c);
}

static void read_a(void)
{
    pthread_rwlock_rdlock(&table);
    pthread_mutex_lock(&a); /* READS */
    pthread_mutex_unlock(&a);
    pthread_rwlock_unlock(&table);
}

static void a_read(void)
{
    pthread_mutex_lock(&a);
    pthread_rwlock_rdlock(&table);
    pthread_rwlock_unlock(&table);
    pthread_mutex_unlock(&a);
}

static void a_write(void)
{
    pthread_mutex_lock(&a);
    pthread_rwlock_wrlock(&table); /* WRITES */
    pthread_rwlock_unlock(&table);
    pthread_mutex_unlock(&a);
}

static void a_spin(void)
{
    pthread_mutex_lock(&a);
    pthread_spin_lock(&spin);
    pthread_spin_unlock(&spin);
    pthread_mutex_unlock(&a);
}

static void spin_a(void)
{
    pthread_spin_lock(&spin);
    pthread_mutex_lock(&a);
    pthread_mutex_unlock(&a);
    pthread_spin_unlock(&spin);
}

/* The first way is that of a std::mutex: no call says that it is a new one. */
static void renew(void)
{
    b = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    pthread_spin_destroy(&spin);
    pthread_spin_init(&spin, PTHREAD_PROCESS_PRIVATE);
}

static void *second_phase(void *unused)
{
    pthread_barrier_wait(&barrier);
    b_a();
    sem_post(&semaphore);
    return unused;
}

static void in_phases(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, second_phase, NULL);
    a_b();
    pthread_barrier_wait(&barrier);
    sem_wait(&semaphore);
    a_b();
    pthread_join(thread, NULL);
}

static void joined(void)
{
    a_b();
    pthread_join(take_turn(b_a), NULL);
    pthread_join(take_turn(a_b), NULL);
}

static void one_thread(void)
{
    a_b();
    b_a();
}

static void start_afresh(void)
{
    a = b = c = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

static void harmless(void)
{
    in_turns(a_b, NULL, b_try_a);
    in_turns(read_a, NULL, a_read);
    in_turns(a_b, renew, b_a);
    in_turns(a_spin, renew, spin_a);
    in_turns(guarded_a_b, NULL, guarded_b_a);
    step *const others[] = {one_thread, joined, in_phases};
    for (int i = 0; i < 3; i++) {
        start_afresh();
        others[i]();
    }
}

static void keep(void)
{
    pthread_mutex_lock(&c); /* KEEPS */
}

static void faulty(void)
{
    for (int i = 0; i < 2; i++) {
        in_turns(a_b, NULL, b_a);
    }
    in_turns(read_a, NULL, a_write);
    pthread_join(take_turn(keep), NULL);
    pthread_mutex_unlock(&c); /* UNHELD */
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    pthread_spin_init(&spin, PTHREAD_PROCESS_PRIVATE);
    pthread_barrier_init(&barrier, NULL, 2);
    sem_init(&semaphore, 0, 0);
    if (pipe(baton) != 0) {
        return 1;
    }
    if (strcmp(argv[1], "harmless") == 0) {
        harmless();
    } else if (strcmp(argv[1], "circle") == 0) {
        in_turns(a_b, b_c, c_a);
    } else {
        faulty();
    }
    MPI_Finalize();
    return 0;
}
