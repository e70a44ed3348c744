title: Sixteen threads race in the registration cache (a model)
report: https://github.com/ofi-cray/libfabric-cray/issues/1312
program: threads.c
command: mpirun -np 2 --mca btl self,ofi ./threads
options: --checked
defects: mr-cache-race
expect: {outcome: finding, kind: race, finding: [retire_stale, rcache_acquire], some_seeds: 10}
cases:
  cache-off:
    options: --mca mpi_leave_pinned 0
