# The protocol half, then the wire half.
hangar_engine_sources(buffers.c endpoint.c event_thread.c flow.c inspect.c openib.c receive.c send.c)
hangar_engine_sources(completions.c connection.c datagrams.c port.c rdmacm.c ring.c udcm.c wire.c)
hangar_engine_libraries(PkgConfig::VERBS PkgConfig::RDMACM)
