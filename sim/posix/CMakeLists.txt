target_sources(hangar_sim PRIVATE
    cancel.c entropy.c environment.c exit.c getopt.c identity.c key.c locked_memory.c mutex.c once.c
    processor.c pthread.c rand.c rwlock.c semaphore.c signal.c syscall.c time.c unsupported.c)
