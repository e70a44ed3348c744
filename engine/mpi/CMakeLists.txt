configure_file(mpi.h ${HANGAR_INCLUDE_DIR}/mpi.h COPYONLY)

hangar_engine_sources(
    call.c collective.c comm.c context.c datatype.c environment.c errors.c gather_scatter.c group.c
    objects.c op.c point_to_point.c reduction.c request.c)
