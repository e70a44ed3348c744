title: What a rank and the launcher hold after MPI_Init and after a barrier
report: https://github.com/open-mpi/ompi/commit/6509f60929
program: memprobe.c
command: mpirun -np 4 -npernode 2 --mca btl self,openib
options: --mca mpi_memory_accounting 1
world: roce
expect:
  outcome: ok
  numbers:
    - {after: heap after init, at_least: 1000}
    - {after: launcher after init, at_least: 100}
    - {after: queue_pairs after barrier, at_least: 9}
cases:
  all-peers:
    options: --mca mpi_add_procs_cutoff 100000
    expect:
      outcome: ok
      numbers: {after: heap after init, at_least: 1.001, times: reported}
  all-peers-no-names:
    options: --mca mpi_add_procs_cutoff 100000 --mca orte_hostname_cutoff 0
    sim_only: a few bytes are less than the effect of a real schedule
    expect:
      outcome: ok
      numbers: {after: heap after init, at_most: 0.9999, times: all-peers}
  async-modex:
    options: --mca pmix_base_async_modex 1 --mca pmix_base_collect_data 0
    sim_only: it compares times
    expect:
      outcome: ok
      numbers: {after: microseconds in MPI_Init, at_most: 0.9, times: reported}
  per-peer-queues:
    options: -np 32 --mca btl_openib_receive_queues P,65536,256
    sim_only: its buffers would fill the guest
    expect:
      outcome: ok
      numbers: {after: registered after barrier, at_least: 2, times: reported}
