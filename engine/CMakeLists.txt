add_subdirectory(base)
add_subdirectory(runtime)
add_subdirectory(mpi)
add_subdirectory(coll)
add_subdirectory(pml)

hangar_engine_sources(device/device.c rcache/index.c rcache/rcache.c)
hangar_engine_sources(bml/bml.c btl/btl.c engine.c)
