target_sources(hangar_sim PRIVATE
    channel.c flow.c host.c platform.c segment.c tcp.c tcp_connect.c tcp_port.c)
