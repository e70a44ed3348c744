hangar_engine_sources(pace.c probe.c)
