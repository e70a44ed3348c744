add_subdirectory(base)
add_subdirectory(runtime)
add_subdirectory(mpi)
add_subdirectory(coll)

hangar_engine_sources(
    base/notes.c base/pool.c bml/bml.c btl/btl.c engine.c
    pml/batch.c pml/comm.c pml/describe.c pml/headers.c pml/match.c pml/pending.c pml/pml.c
    pml/probe.c pml/rdma.c pml/recv.c pml/request.c pml/send.c pml/wait.c)
