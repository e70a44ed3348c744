hangar_engine_sources(fifo.c loans.c vader.c wire.c)
