configure_file(mpi.h ${HANGAR_INCLUDE_DIR}/mpi.h COPYONLY)

hangar_engine_sources(
    audit.c
    allocation.c attributes.c background.c call.c collective.c comm.c completion.c context.c
    datatype.c environment.c errhandler.c errors.c gather_scatter.c generalised.c grid.c group.c
    info.c intercomm.c names.c neighbourhood.c objects.c op.c pack.c point_to_point.c predefined.c
    probe.c reduction.c request.c shortcut.c side.c split.c status.c topology.c
    type_constructors.c type_queries.c typemap.c unsupported.c memory_usage.c)
