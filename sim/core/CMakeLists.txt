target_sources(hangar_sim PRIVATE
    address_wait.c base.c buffer.c fault.c glibc.c image.c module.c pacing.c policy.c process.c
    random.c sanitizer.c scheduler.c stack.c thread.c timer.c watchdog.c)
