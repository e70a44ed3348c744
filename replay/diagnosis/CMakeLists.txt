# In sim the watcher runs inside the simulation, so it uses no library.
add_library(hangar_watcher STATIC graph.c habits.c liveness.c snapshot.c watcher.c)
target_link_libraries(hangar_watcher PUBLIC hangar_base)
set_target_properties(hangar_watcher PROPERTIES C_VISIBILITY_PRESET hidden)

add_library(hangar_diagnosis STATIC
    blame.c cause.c clues.c collectives.c diagnosis.c field.c findings.c fold.c phrase.c
    phrase_resources.c phrase_waits.c print.c shortages.c stacks.c symbols.c text.c waits.c)
target_link_libraries(hangar_diagnosis PUBLIC hangar_watcher PkgConfig::JANSSON PkgConfig::LIBDW)
set_target_properties(hangar_diagnosis PROPERTIES C_VISIBILITY_PRESET hidden)
