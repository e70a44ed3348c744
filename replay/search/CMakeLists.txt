add_library(hangar_search STATIC
    emit.c emit_call.c emit_fold.c
    shrink.c shrink_bridges.c shrink_draft.c shrink_failure.c shrink_forms.c shrink_link.c
    shrink_polls.c shrink_read.c shrink_script.c shrink_select.c shrink_teams.c
    shrink_units.c shrink_write.c
    ../../traces/records.c ../../traces/stream.c)
target_link_libraries(hangar_search PUBLIC hangar_diagnosis hangar_trace)
