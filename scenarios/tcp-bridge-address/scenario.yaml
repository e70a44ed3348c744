title: A virtual bridge has the same address on every host, so a handshake reaches the wrong rank
report: https://github.com/open-mpi/ompi/issues/6240
program: shift.c
command: mpirun -np 4 --host h1:2,h2:2
platform: platform.yaml
sim_only: it needs two hosts that have the same address
expect:
  outcome: hang
  kind: deadlock
  output: [192.168.122.1, answered, "btl_tcp_if_exclude lo,virbr0"]
cases:
  exclude-bridge:
    options: --mca btl_tcp_if_exclude lo,virbr0
    expect: {outcome: ok, output: the sums add up to 24}
