title: Sends that are still queued never leave a rank that is in MPI_Finalize
report: https://github.com/open-mpi/ompi/issues/1576
program: unwaited.c
command: mpirun -np 4 --mca pml ob1 --mca btl self,sm --mca btl_sm_fifo_size 512 ./unwaited
defects: ompi-1576-finalize-fence
expect:
  outcome: hang
  kind: deadlock
  cause: [already in MPI_Finalize, the sender is stuck where it makes no progress]
cases:
  large-fifo:
    options: --mca btl_sm_fifo_size 8192
