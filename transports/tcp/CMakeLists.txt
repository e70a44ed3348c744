hangar_engine_sources(format.c listener.c tcp.c wire.c wire_input.c wire_output.c)
