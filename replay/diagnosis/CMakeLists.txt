# In sim the watcher runs inside the simulation, so it uses no library.
add_library(hangar_watcher STATIC graph.c habits.c liveness.c snapshot.c watcher.c)
target_link_libraries(hangar_watcher PUBLIC hangar_base)
set_target_properties(hangar_watcher PROPERTIES C_VISIBILITY_PRESET hidden)
