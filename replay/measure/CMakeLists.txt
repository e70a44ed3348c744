hangar_engine_sources(follow.c pace.c probe.c)

# The launcher's side.
add_library(hangar_ledger STATIC coverage.c ledger.c messages.c resources.c series.c totals.c)
target_link_libraries(hangar_ledger PUBLIC hangar_base PkgConfig::JANSSON)
