hangar_engine_sources(
    self/self.c
    tcp/format.c tcp/listener.c tcp/tcp.c tcp/wire.c tcp/wire_input.c tcp/wire_output.c)
