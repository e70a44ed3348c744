hangar_engine_sources(
    allgather.c allreduce.c alltoall.c barrier.c bcast.c choose.c inter.c local.c neighbours.c
    reduce.c rooted.c schedule.c)
