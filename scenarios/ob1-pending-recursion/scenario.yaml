title: Draining the pending sends recurses, once for each of them
report: https://github.com/open-mpi/ompi/pull/1758
program: backlog.c
command: mpirun -np 2 --mca pml ob1 --mca btl self,tcp ./backlog 1000
faults: empty-pool:rank=0,nth=2,for=200ms
defects: ob1-pending-recursion
expect:
  outcome: finding
  kind: recursion
  finding: pml_retry_pending
  numbers: [{result: engine_stack_bytes, at_least: 3, times: short-backlog}]
fixed:
  outcome: ok
  numbers: [{result: engine_stack_bytes, at_most: 1.1, times: short-backlog-fixed}]
cases:
  short-backlog:
    arguments: 100
    expect: {outcome: finding, kind: recursion}
  short-backlog-fixed:
    arguments: 100
    defects: []
