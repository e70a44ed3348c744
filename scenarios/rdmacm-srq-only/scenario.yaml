title: rdmacm refuses the default queues, which are all shared, and no peer can be reached
report: https://github.com/open-mpi/ompi/issues/2853
program: ping.c
command: >
  mpirun -np 2 --mca btl_openib_cpc_include rdmacm  -mca btl_openib_warn_default_gid_prefix 0
  -mca pml ob1 -mca btl self,openib -mca btl_if_include mlx4_0:2
world: roce
expect:
  outcome: error
  kind: unreachable
  cause: [openib is not used, rdmacm, btl_openib_receive_queues]
  output: ignoring btl_if_include  # The report misspells it.
cases:
  leading-p:
    options: >
      --mca btl_openib_receive_queues
      P,65536,256,192,128:S,128,256,192,128:S,2048,1024,1008,64:S,12288,1024,1008,64:S,65536,1024,1008,64
    expect:
      outcome: ok
      output: [ignoring btl_if_include, rank 0 heard from rank 1, rank 1 heard from rank 0]
