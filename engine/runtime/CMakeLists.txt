add_library(hangar_runtime_server STATIC modex.c protocol.c server.c)
set_target_properties(hangar_runtime_server PROPERTIES C_VISIBILITY_PRESET hidden)
target_link_libraries(hangar_runtime_server PUBLIC hangar_base PkgConfig::LIBEVENT)

hangar_engine_sources(channel.c client.c modex.c protocol.c reactor.c service.c)
