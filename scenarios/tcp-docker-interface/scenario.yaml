title: Traffic goes to docker0, which leads nowhere
report: https://github.com/bayesiancook/pbmpi/issues/1
program: workers.c
command: mpirun -np 4 --host h1:2,h2:2
platform: platform.yaml
sim_only: it needs two hosts with an interface that leads nowhere
expect:
  outcome: hang
  kind: deadlock
  output: [No route to host, "btl_tcp_if_exclude lo,docker0"]
cases:
  exclude-docker:
    options: --mca btl_tcp_if_exclude lo,docker0
    expect: {outcome: ok, output: the total is 90}
