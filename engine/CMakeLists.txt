add_subdirectory(base)
add_subdirectory(mpi)
add_subdirectory(coll)
