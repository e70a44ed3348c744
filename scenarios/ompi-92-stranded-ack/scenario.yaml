title: An ACK that was queued for lack of fragments is never sent
report: https://github.com/open-mpi/ompi/issues/92
program: drained.c
command: >-
  mpirun -np 3 --mca btl self,sm --mca btl_sm_fifo_size 8 --mca btl_sm_free_list_max 8
  --mca btl_sm_flags 1 ./drained
defects: ompi-92-stranded-ack
expect: {outcome: hang, kind: deadlock, cause: "At rank 1, queue pckt_pending holds 1 item"}
cases:
  more-fragments:
    options: --mca btl_sm_free_list_max 512
