add_subdirectory(diagnosis)
add_subdirectory(player)
