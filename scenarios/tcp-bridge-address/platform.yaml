# libvirt gives its bridge the same address on every host.
interfaces:
  eth0: {addresses: 10.0.0.0/16}
  virbr0: {addresses: 192.168.122.1/24, network: none}
mca:
  btl_tcp_port_min_v4: 1024 # As Open MPI does, so that the hosts' ranks listen on the same ports.
  btl_tcp_port_range_v4: 2
