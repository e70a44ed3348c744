title: Exhausted shared memory claims progress, and the network is never polled (a model)
report: https://github.com/pmodels/mpich/issues/7171
program: two_paths.c
command: mpirun --host a:2,b --mca btl_sm_fifo_size 8 --mca btl_sm_free_list_max 8 ./two_paths
options: --patience 1
defects: mpich-7171-network-starved
expect: {outcome: hang, kind: deadlock, cause: makes progress without ever taking it}
cases:
  tcp-only:
    options: --mca btl self,tcp
