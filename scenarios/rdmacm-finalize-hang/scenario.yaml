title: Hello world never leaves a condition wait in MPI_Finalize, on some systems
report: https://github.com/open-mpi/ompi/issues/1829
program: hello.c
command: >
  mpirun -np 8 --mca btl_openib_cpc_include rdmacm -mca pml ob1 -mca btl self,openib
  --mca btl_openib_receive_queues
  P,65536,256,192,128:S,128,256,192,128:S,2048,1024,1008,64:S,12288,1024,1008,64:S,65536,1024,1008,64
  ./hello
# Open MPI makes endpoints for a node's own ranks in MPI_Init. Hangar does that below this cutoff.
options: --mca mpi_add_procs_cutoff 9
world: roce
defects: rdmacm-finalize-hang
faults: stale-memory:p=0.02
seed: 3
expect:
  outcome: hang
  kind: deadlock
  wait: [MPI_Finalize, the condition that rdmacm has disconnected]
  output: openib_event_thread_finalize
fixed:
  outcome: ok
  output: Hello from rank 7 of 8
cases:
  other-seeds:
    seed: 9
    expect: {outcome: ok, some_seeds: 10}
