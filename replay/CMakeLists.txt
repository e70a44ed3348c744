add_subdirectory(diagnosis)
add_subdirectory(measure)
add_subdirectory(player)
add_subdirectory(search)

hangar_engine_sources(
    gate/cores.c gate/detour.c gate/faults.c
    gate/calls.c gate/failure.c gate/inbox.c gate/lock.c gate/log_reader.c gate/log_writer.c
    gate/mailbag.c gate/outcomes.c gate/park.c gate/rank.c gate/schedule.c gate/threads.c
    gate/turns.c gate/library.c gate/findings.c
    gate/causality.c gate/held.c gate/lock_order.c gate/recursion.c
    interpose/conditions.c interpose/locks.c interpose/memory.c interpose/random.c
    interpose/semaphores.c interpose/sync.c interpose/threads.c interpose/time.c
    player/buffers.c player/player.c player/posix_calls.c
    ../traces/records.c ../traces/stream.c)
