hangar_engine_sources(cq.c fabric.c interface.c ofi.c probe.c wire.c wire_input.c wire_output.c)
