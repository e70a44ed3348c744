target_sources(hangar_sim PRIVATE
    entropy.c environment.c exit.c getopt.c identity.c key.c locked_memory.c mutex.c once.c pthread.c rand.c
    rwlock.c semaphore.c signal.c syscall.c time.c unsupported.c)
