hangar_engine_sources(
    arrivals.c format.c interfaces.c link.c listener.c pairing.c sending.c tcp.c trouble.c wire.c
    wire_input.c wire_output.c)
