hangar_engine_sources(
    mpi_collectives.c mpi_communicators.c mpi_datatypes.c mpi_environment.c mpi_handles.c
    mpi_messages.c mpi_play.c)
