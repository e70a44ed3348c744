hangar_engine_sources(
    batch.c cancel.c comm.c describe.c direct.c drought.c headers.c leftovers.c match.c pending.c pml.c probe.c
    rdma.c recv.c request.c send.c staging.c wait.c)
