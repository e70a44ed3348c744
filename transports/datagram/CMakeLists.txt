hangar_engine_sources(datagram.c wire.c)
