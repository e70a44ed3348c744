hangar_engine_sources(cq.c fabric.c ofi.c wire.c wire_input.c wire_output.c)
